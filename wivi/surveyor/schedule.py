"""When a scheduled refresh is due. The last one is noted in the database: robots are restarted."""

from wivi.survey.database import SurveyDatabase

_NOTE = "last scheduled refresh"


def take_turn(database: SurveyDatabase, every_h: float, now_s: float) -> bool:
    """True once in each period, the first time a whole period after the schedule was turned on."""
    last_s = database.note(_NOTE)
    if not every_h:
        if last_s is not None:
            database.set_note(_NOTE, None)
        return False
    is_due = last_s is not None and now_s - last_s >= 3600 * every_h
    if is_due or last_s is None or last_s > now_s:
        database.set_note(_NOTE, now_s)
    return is_due

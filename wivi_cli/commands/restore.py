"""`wivi restore`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    database: Annotated[Path, Argument(metavar="SITE.db", help="The survey database.")],
    survey: Annotated[list[int], Option(metavar="ID", help="By its number in `wivi info`.")],
) -> None:
    """Put a survey's retired samples back in use, as after a bad refresh."""
    from wivi.errors import WiviError
    from wivi.survey.database import SurveyDatabase
    from wivi.survey.records import State

    with SurveyDatabase.open(database) as site:
        retired = [label for label in site.labels(State.RETIRED) if label.visit_id in survey]
        if without := set(survey) - {label.visit_id for label in retired}:
            raise WiviError(
                f"{database} has no retired samples of survey {min(without)}. See `wivi info`."
            )
        site.set_state([label.id for label in retired], State.ACTIVE)
    print(f"Restored {len(retired)} samples.")

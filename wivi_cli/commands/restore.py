"""`wivi restore`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    database: Annotated[Path, Argument(metavar="SITE.db", help="The survey database.")],
    survey: Annotated[
        list[int], Option(metavar="ID", help="The survey to restore, by its number in `wivi info`.")
    ],
    aside: Annotated[
        bool,
        Option(
            "--aside",
            help="Restore the samples that were set aside, instead of the retired samples.",
        ),
    ] = False,
) -> None:
    """Put a survey's retired samples back in use. Use it after a bad refresh."""
    from wivi.errors import WiviError
    from wivi.survey.database import SurveyDatabase
    from wivi.survey.records import RESTORED, State

    state, words = (State.ASIDE, "set-aside") if aside else (State.RETIRED, "retired")
    with SurveyDatabase.open(database) as site:
        labels = [label for label in site.labels(state) if label.visit_id in survey]
        if without := set(survey) - {label.visit_id for label in labels}:
            raise WiviError(
                f"{database} has no {words} samples of survey {min(without)}. See `wivi info`."
            )
        site.set_state([label.id for label in labels], State.ACTIVE, RESTORED if aside else "")
    print(f"Restored {len(labels)} samples.")

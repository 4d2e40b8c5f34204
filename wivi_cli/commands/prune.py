"""`wivi prune`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    database: Annotated[Path, Argument(metavar="SITE.db", help="The survey database.")],
    aside: Annotated[
        bool, Option("--aside", help="Also the samples that were set aside as doubtful.")
    ] = False,
    survey: Annotated[
        list[int] | None,
        Option(metavar="ID", help="Instead, all of this survey, by its number in `wivi info`."),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Delete the retired samples for good, and free their space."""
    from wivi.errors import WiviError
    from wivi.survey.database import SurveyDatabase
    from wivi.survey.records import State

    with SurveyDatabase.open(database) as site:
        labels = site.labels()
        if unknown := set(survey or ()) - {label.visit_id for label in labels}:
            raise WiviError(f"{database} has no survey {min(unknown)}. `wivi info` lists them.")
        doomed = [
            label
            for label in labels
            if (label.visit_id in survey if survey else label.state is State.RETIRED)
            or (aside and label.state is State.ASIDE)
        ]
        if not dry_run:
            site.prune(doomed)
    verb = "Would delete" if dry_run else "Deleted"
    print(f"{verb} {len(doomed)} samples, leaving {len(labels) - len(doomed)}.")

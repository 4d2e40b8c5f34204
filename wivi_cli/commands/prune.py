"""`wivi prune`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    database: Annotated[Path, Argument(metavar="SITE.db", help="The survey database.")],
    aside: Annotated[
        bool, Option("--aside", help="Delete only samples that are retired or set aside.")
    ] = False,
    survey: Annotated[
        list[int] | None,
        Option(metavar="ID", help="Select this survey, by its number in `wivi info`."),
    ] = None,
    area: Annotated[
        tuple[float, float, float, float] | None,
        Option(metavar="X1 Y1 X2 Y2", help="Select the rectangle with these corners, in metres."),
    ] = None,
    floor: Annotated[str | None, Option(metavar="NAME", help="Select this floor.")] = None,
    since: Annotated[
        str | None,
        Option(
            metavar="DATE", help="Select samples taken at or after this ISO date or time (UTC)."
        ),
    ] = None,
    before: Annotated[
        str | None,
        Option(metavar="DATE", help="Select samples taken before this ISO date or time (UTC)."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Count the samples, and delete nothing.")
    ] = False,
) -> None:
    """Delete samples permanently. By default, only the retired samples are deleted."""
    from wivi.errors import WiviError
    from wivi.recordings.typed import date
    from wivi.survey.database import SurveyDatabase
    from wivi.survey.records import State
    from wivi.train.update import retired_in_use

    with SurveyDatabase.open(database) as site:
        doomed = labels = site.labels()
        if unknown := set(survey or ()) - {label.visit_id for label in labels}:
            raise WiviError(f"{database} has no survey {min(unknown)}. `wivi info` lists them.")
        if survey:
            doomed = [label for label in doomed if label.visit_id in survey]
        if area or floor is not None:
            name = site.one_floor(floor)
            doomed = [label for label in doomed if label.pose.floor == name]
        if area:
            (left, right), (bottom, top) = sorted(area[::2]), sorted(area[1::2])
            doomed = [
                one for one in doomed if left <= one.pose.x <= right and bottom <= one.pose.y <= top
            ]
        if since is not None:
            since_s = date(since, "--since")
            doomed = [label for label in doomed if label.date_s >= since_s]
        if before is not None:
            before_s = date(before, "--before")
            doomed = [label for label in doomed if label.date_s < before_s]
        kept = []
        if aside or doomed is labels:
            states = {State.RETIRED, State.ASIDE} if aside else {State.RETIRED}
            in_use = retired_in_use(site)
            kept = [label for label in doomed if label.id in in_use]
            doomed = [one for one in doomed if one.state in states and one.id not in in_use]
        if not dry_run:
            site.prune(doomed)
    verb = "Would delete" if dry_run else "Deleted"
    print(f"{verb} {len(doomed)} samples, leaving {len(labels) - len(doomed)}.")
    if kept:
        surveys = " ".join(f"--survey {n}" for n in sorted({label.visit_id for label in kept}))
        print(
            f"{len(kept)} retired samples are kept, because {in_use[kept[0].id]} was rolled back "
            "to a model that was trained on them. To put them back in use, run "
            f"`wivi restore {database} {surveys}`."
        )

"""From recordings into the survey database."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from wivi.errors import WiviError
from wivi.geometry.occupancy import OccupancyMap
from wivi.recordings.bags.options import BagOptions
from wivi.recordings.inputs import open_recording
from wivi.recordings.recording import Recording, log
from wivi.survey.database import SurveyDatabase
from wivi.survey.map_change import REPLACED_SHARE, moved_share, surveyed_occupancy

_HEADER_BYTES = 4096


@dataclass(frozen=True)
class Imported:
    path: Path
    added: int
    known: int
    """Samples that the database had already."""
    dropped: dict[str, int]
    relabelled: int = 0
    """Samples that replaced stored ones with another label."""

    def __str__(self) -> str:
        known = f"; {self.known} were in the database already" if self.known else ""
        mended = f"; {self.relabelled} got a new label" if self.relabelled else ""
        lines = [f"{self.path}: added {self.added} samples{mended}{known}."]
        if not (self.added or self.relabelled):
            lines.append("  To replace them, as with a new rig.yaml, `wivi prune --survey` first.")
        return "\n".join(lines + [f"  Dropped {n} {what}." for what, n in self.dropped.items()])


def import_recordings(
    database: str | PathLike[str],
    inputs: Iterable[str | PathLike[str]],
    options: BagOptions | None = None,
    floor: str = "",
) -> list[Imported]:
    """Adds each recording as one survey, making the database if need be. All are added, or none."""
    recordings = [open_recording(item, options, floor) for item in inputs]
    path = Path(database).expanduser()
    existed = path.exists()
    try:
        with SurveyDatabase.open(path, create=True) as site, site.transaction():
            return [_import(site, recording) for recording in recordings]
    except BaseException:
        if not existed:
            _remove_if_empty(path)
        raise


def _remove_if_empty(path: Path) -> None:
    """Another import may have begun to fill the new database meanwhile."""
    with suppress(WiviError, OSError):
        if path.stat().st_size > _HEADER_BYTES:
            with SurveyDatabase.open(path) as site, site.transaction():
                if site.visits():
                    return
        path.unlink()


def _import(site: SurveyDatabase, recording: Recording) -> Imported:
    _compare_floors(site, recording.floors, recording.path)
    _compare_maps(site, recording.maps, recording.path)
    name = "/".join(recording.path.resolve().parts[-2:])
    added = site.add_visit(name, recording.samples(), recording.maps, recording.timed)
    if "" in (floors := {label.pose.floor for label in site.labels()}) and len(floors) > 1:
        log.warning(
            "The earlier surveys in %s name no floor, so they count as a floor of their own. "
            "`wivi import NEW.db %s --floor NAME` makes a copy in which it has a name.",
            site.path,
            site.path,
        )
    dropped = dict(recording.dropped)
    return Imported(recording.path, added.new, added.known, dropped, added.relabelled)


def _compare_floors(site: SurveyDatabase, floors: Iterable[str], path: Path) -> None:
    surveyed = {label.pose.floor for label in site.labels()}
    if "" in floors and surveyed and "" not in surveyed:
        raise WiviError(
            f"{path} does not say which floor it is on. Name one with --floor. "
            f"{site.path} has the floors {', '.join(sorted(surveyed))}."
        )


def _compare_maps(site: SurveyDatabase, maps: Mapping[str, OccupancyMap], path: Path) -> None:
    for floor, occupancy in maps.items():
        surveyed = surveyed_occupancy(site, floor)
        if surveyed and (share := moved_share(surveyed, occupancy)) > REPLACED_SHARE:
            which = f" of floor {floor}" if floor else ""
            raise WiviError(
                f"{path} has another map{which} than the surveys in {site.path}: {share:.0%} of "
                "the walls differ. If it shows another floor, name that with --floor. If the map "
                "was redrawn, first move the surveys into it with `wivi realign`."
            )

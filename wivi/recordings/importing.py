"""From recordings into the survey database."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from wivi.errors import WiviError
from wivi.geometry.occupancy import OccupancyMap
from wivi.recordings.bags.options import BagOptions
from wivi.recordings.inputs import open_recording
from wivi.recordings.recording import Recording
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

    def __str__(self) -> str:
        known = f"; {self.known} were in the database already" if self.known else ""
        lines = [f"{self.path}: added {self.added} samples{known}."]
        if not self.added:
            lines.append("  To replace them, as with a new rig.yaml, `wivi prune --survey` first.")
        return "\n".join(lines + [f"  Dropped {n} {what}." for what, n in self.dropped.items()])


def import_recordings(
    database: str | PathLike[str],
    inputs: Iterable[str | PathLike[str]],
    options: BagOptions | None = None,
) -> list[Imported]:
    """Adds each recording as one survey, making the database if need be. All are added, or none."""
    recordings = [open_recording(item, options) for item in inputs]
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
    if recording.occupancy and site.visits():
        _compare_maps(site, recording.occupancy, recording.path)
    name = "/".join(recording.path.resolve().parts[-2:])
    added, known = site.add_visit(name, recording.samples(), recording.occupancy, recording.timed)
    return Imported(recording.path, added, known, dict(recording.dropped))


def _compare_maps(site: SurveyDatabase, occupancy: OccupancyMap, path: Path) -> None:
    surveyed = surveyed_occupancy(site)
    if surveyed and (share := moved_share(surveyed, occupancy)) > REPLACED_SHARE:
        raise WiviError(
            f"{path} has another map than the surveys in {site.path}: {share:.0%} of the walls "
            "differ. Poses in two maps must not be trained on together. Import it into a new "
            "database."
        )

"""From recordings into the survey database."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from wivi.errors import WiviError
from wivi.geometry.occupancy import OccupancyMap
from wivi.recordings.bags.options import BagOptions
from wivi.recordings.inputs import open_recording
from wivi.recordings.recording import Recording
from wivi.survey.check import REASONS, check_survey
from wivi.survey.database import SurveyDatabase
from wivi.survey.editing import merge
from wivi.survey.file import is_survey_database
from wivi.survey.map_change import other_frame, surveyed_occupancy
from wivi.survey.records import Added, State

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
    notes: tuple[str, ...] = ()
    """What the check of the survey found."""

    def __str__(self) -> str:
        known = f"; {self.known} were in the database already" if self.known else ""
        mended = f"; {self.relabelled} got a new label" if self.relabelled else ""
        lines = [f"{self.path}: added {self.added} samples{mended}{known}."]
        if not (self.added or self.relabelled):
            lines.append(
                "  To replace them, for example after a change to rig.yaml, run `wivi prune "
                "--survey` first."
            )
        lines += [f"  Dropped {count} {what}." for what, count in self.dropped.items()]
        return "\n".join(lines + [f"  {note}" for note in self.notes])


def import_recordings(
    database: str | PathLike[str],
    inputs: Iterable[str | PathLike[str]],
    options: BagOptions | None = None,
    floor: str = "",
) -> list[Imported]:
    """Adds each recording as one survey, and the surveys of each other database.

    It makes the database if need be. All inputs are added, or none.
    """
    path = Path(database).expanduser()
    paths = [Path(item).expanduser() for item in inputs]
    sources = [p if is_survey_database(p) else open_recording(p, options, floor) for p in paths]
    existed = path.exists()
    try:
        with SurveyDatabase.open(path, create=True) as site, site.transaction():
            return [
                _merge(site, one, floor.strip()) if isinstance(one, Path) else _import(site, one)
                for one in sources
            ]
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
    notes, dropped = _check(site, added, recording.maps, recording.path), dict(recording.dropped)
    return Imported(recording.path, added.new, added.known, dropped, added.relabelled, notes)


def _merge(site: SurveyDatabase, path: Path, floor: str) -> Imported:
    if path.samefile(site.path):
        raise WiviError(f"{path} cannot be merged into itself.")
    with SurveyDatabase.open(path, read_only=True) as other:
        floors = {label.pose.floor for label in other.labels()}
        if floor and floors and not floors & {"", floor}:
            raise WiviError(f"{path} names its own floors, so leave out --floor.")
        _compare_floors(site, {name or floor for name in floors}, path)
        found = {name or floor: surveyed_occupancy(other, name) for name in floors}
        maps = {name: occupancy for name, occupancy in found.items() if occupancy}
        _compare_maps(site, maps, path)
        added = merge(site, other, floor)
    return Imported(path, added.new, added.known, {}, notes=_check(site, added, maps, path))


def _check(
    site: SurveyDatabase, added: Added, maps: Mapping[str, OccupancyMap], path: Path
) -> tuple[str, ...]:
    """Sets aside the wrong labels of the surveys that an input went into, and says what it did."""
    everything = site.labels()
    labels = [
        label
        for label in everything
        if label.visit_id in added.visit_ids
        and (label.state is State.ACTIVE or label.reason in REASONS)
    ]
    survey = site.survey(labels)
    checked = check_survey(replace(survey, maps={**survey.maps, **maps}))
    if labels and len(checked.wrong_labels) == len(labels):
        reason = Counter(checked.wrong_labels.values()).most_common(1)[0][0]
        raise WiviError(f"{path} has no usable label: {reason}. Nothing was imported.")
    site.set_state([label.id for label in labels if label.state is State.ASIDE], State.ACTIVE)
    for index, reason in checked.wrong_labels.items():
        site.set_state([labels[index].id], State.ASIDE, reason)
    notes = [*checked.label_notes("Set aside"), *checked.camera_notes()]
    if "" in (floors := {label.pose.floor for label in everything}) and len(floors) > 1:
        notes.append(
            "The earlier surveys name no floor, so they count as a floor of their own. `wivi "
            f"import NEW.db {site.path} --floor NAME` makes a copy in which that floor has a name."
        )
    return tuple(notes)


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
        if surveyed and (why := other_frame(surveyed, occupancy)):
            which = f" of floor {floor}" if floor else ""
            raise WiviError(
                f"{path} has another map{which} than the surveys in {site.path}: {why}. "
                "If it shows another floor, name that with --floor. If the map "
                "was redrawn, first move the surveys into it with `wivi realign`."
            )

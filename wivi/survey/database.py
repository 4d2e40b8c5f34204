"""The survey database: every survey of one site, in one file."""

from __future__ import annotations

import json
import math
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from wivi.errors import WiviError
from wivi.geometry.occupancy import OccupancyMap
from wivi.geometry.pose import Pose
from wivi.survey.encoding import SignalRow, digest, encode, encode_label, identity
from wivi.survey.file import DatabaseFile
from wivi.survey.records import CALENDAR_FROM_S, Added, Label, State, Visit
from wivi.survey.reimport import Entry, Reimport
from wivi.survey.sample import Sample, Survey
from wivi.survey.schema import LABEL_COLUMNS
from wivi.survey.stored import StoredSamples, StoredSurvey

_PRUNE_BATCH = 32


class SurveyDatabase:
    """Each change is on disk when its method returns; `with transaction():` makes several one."""

    def __init__(self, file: DatabaseFile) -> None:
        self.file = file
        self.path = file.path
        self.transaction = file.transaction
        self.close = file.close

    @classmethod
    def open(
        cls, path: str | PathLike[str], create: bool = False, read_only: bool = False
    ) -> SurveyDatabase:
        return cls(DatabaseFile(Path(path).expanduser(), create, read_only))

    def __enter__(self) -> SurveyDatabase:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def survey(self, labels: Sequence[Label] | None = None) -> Survey:
        """The active samples as of now, or the given ones. It stays readable after `close`."""
        labels = list(self.labels(State.ACTIVE) if labels is None else labels)
        visits = self.visits()
        ranks = {visit.id: rank for rank, visit in enumerate(visits)}
        used = {label.visit_id for label in labels}
        identities = {visit.id: visit.identity for visit in visits if visit.id in used}
        maps, floors = self.maps(), {label.pose.floor for label in labels}
        return StoredSurvey(
            StoredSamples(self.file.for_reading(), labels, ranks),
            {floor: maps[floor] for floor in maps if floor in floors or not labels},
            tuple(identities.values()),
            identity(*((identities[one.visit_id], one.stamp_s, one.pose) for one in labels)),
        )

    def labels(self, state: State | None = None) -> list[Label]:
        """The samples in that state, or all, in order of capture."""
        rows = self.file.rows(
            f"SELECT checksum IS checksum({LABEL_COLUMNS}), s.id, visit, stamp_s, s.date_s, state,"
            " odometry, reason, x, y, yaw, z, floor FROM samples AS s"
            " JOIN visits AS v ON v.id = visit ORDER BY v.date_s, visit, s.id"
        )
        with self.file.reading():
            labels = [_label(*row) for row in rows]
        return [label for label in labels if state in (None, label.state)]

    def visits(self) -> list[Visit]:
        """The surveys, oldest first. `Sample.visit` is an index into this list."""
        rows = self.file.rows("SELECT id, name, date_s, identity FROM visits ORDER BY date_s, id")
        with self.file.reading():
            return [Visit(id_, name, float(date_s), key) for id_, name, date_s, key in rows]

    def one_floor(self, name: str | None) -> str:
        """The floor that a user means, who need not name the only one."""
        floors = sorted({label.pose.floor for label in self.labels()}) or [""]
        if name in floors or (name is None and len(floors) == 1):
            return floors[0] if name is None else name
        has = f"the floors {', '.join(map(repr, floors))}" if any(floors) else "no named floors"
        problem = "Name one with --floor" if name is None else f"It has no floor {name!r}"
        raise WiviError(f"{self.path} has {has}. {problem}.")

    def maps(self, visit_id: int | None = None) -> dict[str, OccupancyMap]:
        """By floor: the maps of one survey, or else of the latest survey that had one."""
        rows = self.file.rows(
            "SELECT floor, visit FROM maps JOIN visits ON id = visit"
            " WHERE id = coalesce(?, id) ORDER BY date_s, id",
            visit_id,
        )
        return {floor: self._map(latest_id, floor) for floor, latest_id in dict(rows).items()}

    def set_map(self, visit_id: int, floor: str, occupancy: OccupancyMap) -> None:
        cells = zlib.compress(occupancy.cells.astype(np.int8).tobytes())
        shape = occupancy.cells.shape[1], float(occupancy.resolution_m)
        row = visit_id, floor, *shape, *occupancy.origin.vector.tolist(), cells
        self.file.rows("REPLACE INTO maps VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)

    def add_visit(
        self,
        name: str,
        samples: Iterable[Sample],
        maps: Mapping[str, OccupancyMap] | None,
        timed: bool = True,
    ) -> Added:
        """Adds a whole survey, with its maps by floor. Samples that are stored already are not
        added again, and those that come with a mended label are replaced."""
        with self.transaction():
            reimport = Reimport(self.entries(), timed)
            visit_id, entries = self.begin_visit(name), []
            for sample in samples:
                rows = list(encode(sample.observation))
                entry = Entry(0, visit_id, digest(rows), sample.observation.stamp_s, sample.pose)
                only_scans = all(row.kind == "scan" for row in rows)
                entries.append(identity(entry.digest, *encode_label(sample).values()))
                if not reimport.is_known(entry, only_scans):
                    sample_id = self._insert(visit_id, sample, rows, State.ACTIVE)
                    reimport.added(entry._replace(id=sample_id), only_scans)
            pairs = reimport.pairs(name, self.visits())
            for new, old in pairs.relabelled:
                self._replace(old.id, new.id)
            self._delete(new.id for new, _ in pairs.unchanged + pairs.relabelled)
            for changed_id in {visit_id, *(old.visit_id for _, old in pairs.relabelled)}:
                for floor, occupancy in (maps or {}).items():
                    self.set_map(changed_id, floor, occupancy)
                self._delete_unused_maps(changed_id)
            added = self._finish_visit(visit_id, identity(*entries))
        known = [*reimport.known, *(old for _, old in pairs.unchanged)]
        visit_ids = {old.visit_id for old in [*known, *(old for _, old in pairs.relabelled)]}
        visit_ids |= {visit_id} if added else set()
        return Added(added, len(known), len(pairs.relabelled), frozenset(visit_ids))

    def begin_visit(self, name: str, occupancy: OccupancyMap | None = None, floor: str = "") -> int:
        """Starts a survey that is later than all others, and returns its id."""
        with self.transaction():
            date_s = max([time.time(), *(visit.date_s for visit in self.visits())])
            visit_id = self.file.insert(
                "visits", name=name, date_s=date_s, identity=uuid.uuid4().hex
            )
            if occupancy:
                self.set_map(visit_id, floor, occupancy)
        return visit_id

    def append(self, visit_id: int, sample: Sample, state: State = State.ACTIVE) -> int:
        """Adds one sample, and returns its id."""
        rows = list(encode(sample.observation))
        with self.transaction():
            return self._insert(visit_id, sample, rows, state)

    def set_state(self, sample_ids: Iterable[int], state: State, reason: str = "") -> None:
        rows = [(state.value, reason, int(sample_id)) for sample_id in sample_ids]
        self.file.for_each("UPDATE samples SET state = ?, reason = ? WHERE id = ?", rows)

    def prune(self, labels: Sequence[Label]) -> None:
        """Deletes samples for good, and with a survey's last one, its map.

        The survey stays listed, because models remember it. Samples go in small batches, so that
        each frees the disk space that the next needs.
        """
        for start in range(0, max(len(labels), 1), _PRUNE_BATCH):
            self.file.free_space(partial(self._erase, labels[start : start + _PRUNE_BATCH]))

    def note(self, key: str) -> Any:
        """What `set_note` stored under the key, or None."""
        rows = self.file.rows("SELECT value FROM notes WHERE key = ?", key)
        with self.file.reading():
            return json.loads(rows[0][0]) if rows else None

    def set_note(self, key: str, value: Any) -> None:
        """Keeps anything that suits JSON, such as the route of an unfinished survey."""
        self.file.rows("REPLACE INTO notes VALUES (?, ?)", key, json.dumps(value))

    def _map(self, visit_id: int, floor: str) -> OccupancyMap:
        rows = self.file.rows(
            "SELECT width, resolution_m, x, y, yaw, cells FROM maps WHERE visit = ? AND floor = ?",
            visit_id,
            floor,
        )
        with self.file.reading():
            ((width, resolution_m, *origin, cells),) = rows
            grid = np.frombuffer(zlib.decompress(cells), np.int8).reshape(-1, width).copy()
            return OccupancyMap(grid, float(resolution_m), _pose(*origin))

    def entries(self) -> Iterator[Entry]:
        """Every stored sample. Those of a migrated database get their digest here."""
        digests = dict(self.file.rows("SELECT id, digest FROM samples"))
        for label in self.labels():
            if (key := digests[label.id]) is None:
                key = digest(self._signal_rows(label.id))
                self.file.rows("UPDATE samples SET digest = ? WHERE id = ?", key, label.id)
            yield Entry(label.id, label.visit_id, key, label.stamp_s, label.pose)

    def _signal_rows(self, sample_id: int) -> list[SignalRow]:
        columns = ", ".join(SignalRow._fields)
        rows = self.file.rows(
            f"SELECT {columns} FROM signals WHERE sample = ? ORDER BY rowid", sample_id
        )
        return [SignalRow(*row) for row in rows]

    def _insert(self, visit_id: int, sample: Sample, rows: list[SignalRow], state: State) -> int:
        date_s = float(sample.observation.stamp_s)
        if date_s < CALENDAR_FROM_S:
            began = self.file.rows("SELECT date_s FROM visits WHERE id = ?", visit_id)
            date_s = max(time.time(), began[0][0])
        sample_id = self.file.insert(
            "samples",
            visit=visit_id,
            state=state.value,
            digest=digest(rows),
            date_s=date_s,
            **encode_label(sample),
        )
        for row in rows:
            self.file.insert("signals", sample=sample_id, **row._asdict())
        return sample_id

    def _replace(self, old_id: int, new_id: int) -> None:
        """The old sample keeps its place in its survey, and takes the new label and signals."""
        self.file.rows(
            f"UPDATE samples SET ({LABEL_COLUMNS}, checksum) ="
            f" (SELECT {LABEL_COLUMNS}, checksum FROM samples WHERE id = ?),"
            " state = replace(state, 'aside', 'active'), reason = '' WHERE id = ?",
            new_id,
            old_id,
        )
        self.file.rows("DELETE FROM signals WHERE sample = ?", old_id)
        self.file.rows("UPDATE signals SET sample = ? WHERE sample = ?", old_id, new_id)

    def _erase(self, labels: Sequence[Label]) -> None:
        """Names the file's own tables too, which copies hide if it could not be migrated."""
        ids = [(label.id,) for label in labels]
        with self.transaction():
            self.file.for_each("DELETE FROM main.signals WHERE sample = ?", ids)
            self.file.for_each("DELETE FROM main.samples WHERE id = ?", ids)
            self._delete(label.id for label in labels)
            for visit_id in {label.visit_id for label in labels}:
                self._delete_unused_maps(visit_id)

    def _delete(self, sample_ids: Iterable[int]) -> None:
        self.file.for_each("DELETE FROM samples WHERE id = ?", [(one,) for one in sample_ids])

    def _delete_unused_maps(self, visit_id: int) -> None:
        self.file.rows(
            "DELETE FROM maps WHERE visit = ?1"
            " AND floor NOT IN (SELECT floor FROM samples WHERE visit = ?1)",
            visit_id,
        )

    def _finish_visit(self, visit_id: int, key: str) -> int:
        """Dates and names an imported survey, or removes an empty one. Returns its size."""
        count, first_s = self.file.rows(
            "SELECT count(*), min(date_s) FROM samples WHERE visit = ?", visit_id
        )[0]
        if not count:
            self.file.rows("DELETE FROM visits WHERE id = ?", visit_id)
        while self.file.rows("SELECT 1 FROM visits WHERE identity = ?", key):
            key = identity(key)  # The same recording was imported and pruned before.
        self.file.rows(
            "UPDATE visits SET date_s = ?, identity = ? WHERE id = ?", first_s, key, visit_id
        )
        return count


def _label(
    intact: bool,
    sample_id: int,
    visit_id: int,
    stamp_s: float,
    date_s: float,
    state: str,
    odometry: str,
    reason: str,
    *pose: Any,
) -> Label:
    if not intact:
        raise ValueError(f"the label of sample {sample_id} fails its checksum")
    fields = json.loads(odometry)
    return Label(
        sample_id,
        visit_id,
        stamp_s,
        float(date_s),
        _pose(*pose),
        State(state),
        fields and Pose(*fields),
        reason,
    )


def _pose(x: float, y: float, yaw: float | None, z: float = 0.0, floor: str = "") -> Pose:
    """SQLite stores NaN as NULL."""
    return Pose(float(x), float(y), math.nan if yaw is None else float(yaw), float(z), floor)

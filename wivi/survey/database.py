"""The survey database: every survey of one site, in one file."""

from __future__ import annotations

import json
import math
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from wivi.geometry.occupancy import OccupancyMap
from wivi.geometry.pose import Pose
from wivi.survey.encoding import SignalRow, digest, encode, encode_pose
from wivi.survey.file import DatabaseFile
from wivi.survey.records import Label, State, Visit
from wivi.survey.sample import Sample, Survey
from wivi.survey.stored import StoredSamples, StoredSurvey

# A stamp before September 2001 is simulated time, a row number or a clock that was never set.
CALENDAR_FROM_S = 1e9


class SurveyDatabase:
    """Each change is on disk when its method returns; `with transaction():` makes several one."""

    def __init__(self, file: DatabaseFile) -> None:
        self._file = file
        self.path = file.path
        self.transaction = file.transaction
        self.close = file.close

    @classmethod
    def open(cls, path: str | PathLike[str], create: bool = False) -> SurveyDatabase:
        return cls(DatabaseFile(Path(path).expanduser(), create))

    def __enter__(self) -> SurveyDatabase:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def survey(self, labels: Sequence[Label] | None = None) -> Survey:
        """The active samples as of now, or the given ones. It stays readable after `close`."""
        labels = list(self.labels(State.ACTIVE) if labels is None else labels)
        ranks = {visit.id: rank for rank, visit in enumerate(self.visits())}
        samples = StoredSamples(DatabaseFile(self.path), labels, ranks)
        maps = {"": occupancy} if (occupancy := self.occupancy()) else {}
        return StoredSurvey(samples, maps, max((one.visit_id for one in labels), default=0))

    def labels(self, state: State | None = None) -> list[Label]:
        """The samples in that state, or all, in order of capture."""
        rows = self._file.rows(
            "SELECT s.id, visit, stamp_s, s.date_s, x, y, yaw, z, state FROM samples AS s"
            " JOIN visits AS v ON v.id = visit ORDER BY v.date_s, visit, s.id"
        )
        with self._file.reading():
            labels = [
                Label(id_, visit_id, float(stamp_s), float(date_s), _pose(*pose), State(word))
                for id_, visit_id, stamp_s, date_s, *pose, word in rows
            ]
        return [label for label in labels if state in (None, label.state)]

    def visits(self) -> list[Visit]:
        """The surveys, oldest first. `Sample.visit` is an index into this list."""
        rows = self._file.rows("SELECT * FROM visits ORDER BY date_s, id")
        with self._file.reading():
            return [Visit(id_, name, float(date_s)) for id_, name, date_s in rows]

    def occupancy(self, visit_id: int | None = None) -> OccupancyMap | None:
        """The map of one survey, or else of the latest survey that had one."""
        rows = self._file.rows(
            "SELECT width, resolution_m, x, y, yaw, cells FROM floors JOIN visits ON id = visit"
            " WHERE id = coalesce(?, id) ORDER BY date_s DESC, id DESC LIMIT 1",
            visit_id,
        )
        if not rows:
            return None
        width, resolution_m, *origin, cells = rows[0]
        with self._file.reading():
            grid = np.frombuffer(zlib.decompress(cells), np.int8).reshape(-1, width).copy()
            return OccupancyMap(grid, float(resolution_m), _pose(*origin))

    def add_visit(
        self,
        name: str,
        samples: Iterable[Sample],
        occupancy: OccupancyMap | None,
        timed: bool = True,
    ) -> tuple[int, int]:
        """Adds a whole survey. Returns how many samples were new, and how many known already."""
        repeats: Counter[bytes] = Counter()
        with self.transaction():
            visit_id = self.begin_visit(name, occupancy)
            for sample in samples:
                rows = list(encode(sample.observation))
                key = digest(sample, rows, timed)
                repeats[key] += 1
                key += repeats[key].to_bytes(4, "big")
                distinctive = timed or any(row.kind != "scan" for row in rows)
                if not (distinctive and self._file.rows(_HAS_DIGEST, key)):
                    self._insert(visit_id, sample, rows, State.ACTIVE, key)
            self._file.rows(_DELETE_REIMPORTED, visit_id)
            added, first_s = self._file.rows(
                "SELECT count(*), min(date_s) FROM samples WHERE visit = ?", visit_id
            )[0]
            if added:
                self._file.rows("UPDATE visits SET date_s = ? WHERE id = ?", first_s, visit_id)
            else:
                self._file.rows("DELETE FROM visits WHERE id = ?", visit_id)
        return added, repeats.total() - added

    def begin_visit(self, name: str, occupancy: OccupancyMap | None = None) -> int:
        """Starts a survey that is later than all others, and returns its id."""
        with self.transaction():
            date_s = max([time.time(), *(visit.date_s for visit in self.visits())])
            visit_id = self._file.insert("visits", name=name, date_s=date_s)
            if occupancy:
                cells = zlib.compress(occupancy.cells.astype(np.int8).tobytes())
                shape = occupancy.cells.shape[1], float(occupancy.resolution_m)
                row = visit_id, *shape, *occupancy.origin.vector.tolist(), cells
                self._file.rows("INSERT INTO floors VALUES (?, ?, ?, ?, ?, ?, ?)", *row)
        return visit_id

    def append(self, visit_id: int, sample: Sample, state: State = State.ACTIVE) -> int:
        """Adds one sample, and returns its id."""
        rows = list(encode(sample.observation))
        with self.transaction():
            return self._insert(visit_id, sample, rows, state, None)

    def set_state(self, sample_ids: Iterable[int], state: State) -> None:
        rows = [(state.value, int(sample_id)) for sample_id in sample_ids]
        self._file.for_each("UPDATE samples SET state = ? WHERE id = ?", rows)

    def prune(self, labels: Sequence[Label]) -> None:
        """Deletes samples for good, and with a survey's last one, its map.

        The survey stays listed, because models remember its id, which must not be used again.
        """
        with self.transaction():
            self._file.for_each("DELETE FROM samples WHERE id = ?", [(one.id,) for one in labels])
            self._file.for_each(
                "DELETE FROM floors WHERE visit = ? AND visit NOT IN (SELECT visit FROM samples)",
                list({(one.visit_id,) for one in labels}),
            )
        self._file.shrink()

    def note(self, key: str) -> Any:
        """What `set_note` stored under the key, or None."""
        rows = self._file.rows("SELECT value FROM notes WHERE key = ?", key)
        with self._file.reading():
            return json.loads(rows[0][0]) if rows else None

    def set_note(self, key: str, value: Any) -> None:
        """Keeps anything that suits JSON, such as the route of an unfinished survey."""
        self._file.rows("REPLACE INTO notes VALUES (?, ?)", key, json.dumps(value))

    def _insert(
        self, visit_id: int, sample: Sample, rows: list[SignalRow], state: State, key: bytes | None
    ) -> int:
        stamp_s, pose = float(sample.observation.stamp_s), sample.pose
        date_s = stamp_s
        if stamp_s < CALENDAR_FROM_S:
            began = self._file.rows("SELECT date_s FROM visits WHERE id = ?", visit_id)
            date_s = max(time.time(), began[0][0])
        sample_id = self._file.insert(
            "samples",
            visit=visit_id,
            state=state.value,
            digest=key,
            stamp_s=stamp_s,
            date_s=date_s,
            x=float(pose.x),
            y=float(pose.y),
            yaw=float(pose.yaw_rad),
            z=float(pose.z),
            odometry=json.dumps(encode_pose(sample.observation.odometry)),
        )
        for row in rows:
            self._file.insert("signals", sample=sample_id, **row._asdict())
        return sample_id


def _pose(x: float, y: float, yaw: float | None, z: float = 0.0) -> Pose:
    """SQLite stores NaN as NULL."""
    return Pose(float(x), float(y), math.nan if yaw is None else float(yaw), float(z))


_HAS_DIGEST = "SELECT 1 FROM samples WHERE digest = ?"

# Two tables of untimed scans share some rows by chance. They are the same table, perhaps edited or
# grown, only when nearly all of the smaller one is in the other.
_DELETE_REIMPORTED = """
WITH sizes AS (SELECT visit, count(*) AS size FROM samples GROUP BY visit),
shared AS (
    SELECT new.id, old.visit FROM samples AS new JOIN samples AS old USING (digest)
    WHERE new.visit = ?1 AND old.visit != ?1)
DELETE FROM samples WHERE id IN (SELECT id FROM shared WHERE visit IN (
    SELECT visit FROM shared JOIN sizes USING (visit) GROUP BY visit
    HAVING count(*) >= 0.9 * min(size, (SELECT size FROM sizes WHERE visit = ?1))))
"""

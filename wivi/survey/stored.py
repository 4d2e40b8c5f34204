"""A survey that stays on disk."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from wivi.errors import WiviError
from wivi.survey.encoding import decode, decode_trajectory, encode_pose
from wivi.survey.file import DatabaseFile
from wivi.survey.records import RESTORED, Label
from wivi.survey.sample import Sample, Survey


class StoredSamples(Sequence[Sample]):
    """Reads each sample when it is asked for.

    A sample's signals never change, so a fixed list of labels is a consistent snapshot, and no
    lock is held that would keep a surveyor waiting.
    """

    def __init__(self, file: DatabaseFile, labels: list[Label], ranks: Mapping[int, int]) -> None:
        self._file = file
        self._ranks = ranks
        self.labels = labels

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return StoredSamples(self._file, self.labels[index], self._ranks)
        label = self.labels[index]
        rows = self._file.rows(
            "SELECT trajectory, kind, source, signals.checksum, fields, data FROM samples"
            " LEFT JOIN signals ON sample = id WHERE id = ? ORDER BY signals.rowid",
            label.id,
        )
        if not rows:
            raise WiviError(f"{self._file.path} was pruned while it was being read. Try again.")
        with self._file.reading():
            signals = [row[1:] for row in rows if row[1] is not None]
            observation = decode(signals, label.stamp_s, label.odometry)
            trajectory = decode_trajectory(rows[0][0])
            return Sample(observation, label.pose, self._ranks[label.visit_id], trajectory)


class StoredSurvey(Survey):
    samples: StoredSamples

    @cached_property
    def poses(self) -> np.ndarray:
        """As for any survey, but with no image read."""
        return np.array([encode_pose(label.pose) for label in self.samples.labels]).reshape(-1, 4)

    @cached_property
    def floors(self) -> np.ndarray:
        return np.array([label.pose.floor for label in self.samples.labels], str)

    @cached_property
    def restored(self) -> frozenset[int]:
        labels = self.samples.labels
        return frozenset(index for index, label in enumerate(labels) if label.reason == RESTORED)

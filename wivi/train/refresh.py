"""Training again after part of the survey has changed: what is kept of the model in use."""

from __future__ import annotations

import hashlib
from collections.abc import Set
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.model.folder import Model
from wivi.model.landmarks import LandmarkMap
from wivi.model.writer import ModelWriter
from wivi.survey.sample import Sample, Survey
from wivi.train.layout import Layout

_CONTEXT_M = 1.5
"""Samples this near a change are mapped again with it, so that old and new images are matched."""
_MAX_STALE_SHARE = 0.4
_KEPT_DETAILS = (
    "interpolation",
    "fields_of_view",
    "noise",
    "confidence",
    "unsolved_share",
    "usual_share",
    "caution_nats",
)


def sample_key(sample: Sample) -> int:
    """Tells a sample from every other, and changes with its label or its cameras."""
    frames = [
        (frame.camera, frame.stamp_s, len(frame.image)) for frame in sample.observation.frames
    ]
    text = repr((sample.pose.vector.tolist(), sample.observation.stamp_s, frames))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


@dataclass(frozen=True, eq=False)
class Refresh:
    previous: Model
    renumbered: np.ndarray
    """(previous samples,) the present index of each; -1 if it is gone or stale."""
    stale: np.ndarray
    """The indices of the samples to map again."""
    poses: np.ndarray
    """(samples, 4) as the previous model adjusted them, and the labels of new samples."""

    @classmethod
    def of(
        cls,
        folder: Path | None,
        survey: Survey,
        keys: np.ndarray,
        cameras: Set[tuple[str, Camera | None]],
    ) -> Refresh | None:
        """None unless most of the survey, and every camera, is known to the model in `folder`."""
        try:
            previous = Model(folder) if folder else None
            if previous is None or "samples" not in previous:
                return None
            old_keys, panoramas = previous.arrays("samples")["keys"], previous.arrays("panoramas")
        except WiviError:  # A damaged model is replaced by a whole new one.
            return None
        if not cameras <= {(known.name, known.given) for known in previous.manifest.calibrations}:
            return None
        index = {key: number for number, key in enumerate(keys.tolist())}
        renumbered = np.array([index.get(key, -1) for key in old_keys.tolist()])
        present, poses = renumbered[panoramas["samples"]], survey.poses.copy()
        poses[present[present >= 0]] = panoramas["poses"][present >= 0]
        new = ~np.isin(np.arange(len(keys)), renumbered)
        changed = np.vstack([poses[new, :2], panoramas["poses"][present < 0, :2]])
        stale = KDTree(changed).query(poses[:, :2])[0] < _CONTEXT_M
        if not 0 < stale.mean() <= _MAX_STALE_SHARE:
            return None
        renumbered[stale[renumbered]] = -1
        return cls(previous, renumbered, np.flatnonzero(stale), poses)

    def merge(self, fresh: LandmarkMap, layout: Layout, model: ModelWriter) -> None:
        """Adds what is kept to a model that has described the stale samples alone."""
        previous, draft = self.previous, model.draft("")
        images, image_order = self._rows(previous.arrays("images"), draft.arrays("images"))
        old, new = previous.arrays("panoramas"), draft.arrays("panoramas")
        del old["image_panoramas"], new["image_panoramas"]
        panoramas, _ = self._rows(old, new)
        panoramas["points"] = layout.point[panoramas["samples"]]
        of_image = np.searchsorted(panoramas["samples"], images["samples"])
        model.arrays("images", **images)
        model.arrays("panoramas", **panoramas, image_panoramas=of_image)

        kept = LandmarkMap(**previous.arrays("landmarks"))
        kept = kept.only(np.flatnonzero(self.renumbered[kept.sample] >= 0))
        first_new = len(image_order) - len(draft.arrays("images")["samples"])
        kept = replace(kept, sample=self.renumbered[kept.sample], image=image_order[kept.image])
        fresh = replace(fresh, image=image_order[first_new + fresh.image])
        model.arrays("landmarks", **kept.joined(fresh).arrays())
        for name in ("fusion", "aliases"):
            model.arrays(name, **previous.arrays(name))
        model.details |= {name: previous.manifest.details[name] for name in _KEPT_DETAILS}

    def merge_trial(self, model: ModelWriter) -> None:
        """Keeps the previous held-out results for the places that were not tried again."""
        if "trial" not in self.previous:
            return
        old, draft = self.previous.arrays("trial"), model.draft("")
        kept = KDTree(self.poses[self.stale, :2]).query(old["xy"])[0] > _CONTEXT_M / 2
        new = draft.arrays("trial") if "trial" in draft else {n: v[:0] for n, v in old.items()}
        model.arrays("trial", **{n: np.concatenate([old[n][kept], new[n]]) for n in old})

    def _rows(
        self, old: dict[str, np.ndarray], new: dict[str, np.ndarray]
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Both tables in the order of the samples, and the new place of each old, then new, row."""
        old = old | {"samples": self.renumbered[old["samples"]]}
        samples = np.r_[old["samples"], new["samples"]]
        order = np.argsort(samples, kind="stable")[np.sum(samples < 0) :]
        places = np.full(len(samples), -1)
        places[order] = np.arange(len(order))
        return {name: np.concatenate([old[name], new[name]])[order] for name in new}, places

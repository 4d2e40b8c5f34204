"""Describing the survey's images, and fitting how they and WiFi rank its places."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.special import softmax

from wivi.geometry.pose import Pose
from wivi.locate.interpolation import (
    SAME_PLACE_SPACINGS,
    InterpolationNoise,
    doubt,
    interpolated_poses,
    view_spacing_m,
)
from wivi.model.manifest import Calibration
from wivi.model.writer import ModelWriter
from wivi.retrieval.fusion import Fusion
from wivi.retrieval.index import PanoramaIndex, packed
from wivi.retrieval.panorama import FieldOfView, panorama_of
from wivi.retrieval.ranking import Described, Ranker
from wivi.train.fields_of_view import find_fields_of_view
from wivi.train.images import ImageSurvey, SurveyImage
from wivi.train.layout import Layout

_QUERIES, _ENOUGH = 140, 12
_STIFFNESS = 20.0
"""Holds the fusion near a product of independent signals, unless the survey shows better."""
_ELLIPSE_90, _INTERVAL_90 = 4.605, 2.706
"""Quantiles of chi-squared, with two degrees of freedom and with one."""


@dataclass(frozen=True, eq=False)
class _HeldOut:
    sample: int
    wifi: np.ndarray | None
    images: list[Described]
    hidden: np.ndarray
    """(panoramas,) bool."""


class RetrievalFit:
    """The survey's images as an index of panoramas."""

    def __init__(
        self, survey: ImageSurvey, layout: Layout, calibrations: Sequence[Calibration]
    ) -> None:
        self._survey, self._layout = survey, layout
        self._calibrated = {(c.name, c.given): FieldOfView.of(c.found) for c in calibrations}
        by_sample, images = survey.by_sample, survey.images
        self._descriptors = np.array([survey.whitening.view(image.columns) for image in images])
        samples = np.array(list(by_sample))
        poses = layout.poses[samples]
        known = {image.camera: view for image in images if (view := self._known_field(image))}
        columns = [{images[i].camera: images[i].columns for i in own} for own in by_sample.values()]
        self._fields = find_fields_of_view(columns, poses, known)
        panoramas = [
            panorama_of([self._placed(images[i]) for i in own], 0.0 if math.isnan(yaw) else yaw)
            for own, yaw in zip(by_sample.values(), poses[:, 2], strict=True)
        ]
        of_image = np.searchsorted(samples, [image.sample for image in images])
        pairs = packed(np.array(panoramas).view(np.float32))
        self.index = PanoramaIndex(*pairs, poses, layout.point[samples], samples, of_image)

    def write(self, model: ModelWriter) -> None:
        images = self._survey.images
        model.network("backbone", self._survey.onnx)
        model.arrays("whitening", **asdict(self._survey.whitening))
        model.arrays("panoramas", **asdict(self.index))
        model.arrays(
            "images",
            samples=np.array([image.sample for image in images], np.int32),
            cameras=[image.camera for image in images],
            descriptors=self._descriptors.astype(np.float16),
        )
        model.details["fields_of_view"] = {name: astuple(f) for name, f in self._fields.items()}

    def fit(
        self, ranker: Ranker, wifi: Mapping[int, np.ndarray], random: np.random.Generator
    ) -> tuple[Fusion, InterpolationNoise]:
        """`wifi` holds each sample's held-out log ratios."""
        layout, apart_m = self._layout, view_spacing_m(self._layout.points)
        if not (queries := list(self._held_out(wifi, apart_m, random))):
            return ranker.fusion, InterpolationNoise()
        evidence, right = [], []
        for query in queries:
            ratios = ranker.ratios(query.wifi)
            match = ranker.match(ratios, query.images, query.hidden)
            assert match
            evidence.append(ranker.evidence(ratios, match))
            off_m = np.linalg.norm(layout.points[:, :2] - layout.poses[query.sample, :2], axis=1)
            right.append(off_m < SAME_PLACE_SPACINGS * apart_m)
        from_wifi, from_images = np.swapaxes(evidence, 0, 1)
        fusion = fit_fusion(from_wifi, from_images, np.array(right), not ranker.by_areas)
        return fusion, self._noise(replace(ranker, fusion=fusion), queries, apart_m)

    def _noise(self, ranker: Ranker, queries: list[_HeldOut], apart_m: float) -> InterpolationNoise:
        rows = []
        for query in queries:
            ranking = ranker.rank(query.wifi, query.images, query.hidden)
            found = interpolated_poses(ranking, self.index, apart_m)[0]
            truth = Pose(*self._layout.poses[query.sample])
            misses = found.pose.distance_to(truth), abs(found.pose.turn_to(truth))
            rows.append((*np.nan_to_num(misses) / doubt(found), found.explained, found.probability))
        if len(rows) < _ENOUGH:
            return InterpolationNoise()
        table = np.array(rows)
        surest = table[table[:, 3] >= min(0.98, np.quantile(table[:, 3], 0.75))]
        position, heading = np.quantile(surest[:, :2], 0.9, axis=0).tolist()
        return InterpolationNoise(
            max(position / math.sqrt(_ELLIPSE_90), 0.01),
            max(heading / math.sqrt(_INTERVAL_90), 0.003),
            float(np.median(surest[:, 2])),
        )

    def _held_out(
        self, wifi: Mapping[int, np.ndarray], apart_m: float, random: np.random.Generator
    ) -> Iterator[_HeldOut]:
        """Each sample as if its stay had not been surveyed, and as if its whole place had not.

        Real queries lie between the two. WiFi and cameras drop out at random, as on a robot.
        """
        layout, tree = self._layout, KDTree(self._layout.poses[:, :2])
        for sample in random.permutation(self.index.samples)[:_QUERIES].tolist():
            surrounded = layout.surrounded(sample, SAME_PLACE_SPACINGS * apart_m)
            place = [layout.same_place(sample)] if surrounded else []
            # Scans are rarer than images, so a sample without one borrows its neighbour's.
            near = tree.query_ball_point(layout.poses[sample, :2], 2 * apart_m)
            heard = (wifi.get(other) for other in (sample, *near))
            ratios = next((each for each in heard if each is not None), None)
            for held_out in (layout.same_stay(sample), *place):
                if (hidden := held_out[self.index.samples]).all():
                    continue
                own = random.permutation(self._survey.by_sample[sample])
                own = own[: random.integers(1, max(len(own), 2))] if random.random() < 0.25 else own
                images = [self._described(image) for image in own]
                yield _HeldOut(sample, ratios if random.random() < 0.7 else None, images, hidden)

    def _described(self, index: int) -> Described:
        image = self._survey.images[index]
        similarities = self._descriptors @ self._descriptors[index]
        return Described(image.camera, self._placed(image), similarities)

    def _known_field(self, image: SurveyImage) -> FieldOfView | None:
        found = self._calibrated.get((image.camera, image.calibration))
        return found or (FieldOfView.of(image.calibration) if image.calibration else None)

    def _placed(self, image: SurveyImage) -> tuple[FieldOfView, np.ndarray]:
        view = self._known_field(image) or self._fields[image.camera]
        return view.turned(image.turn_rad), image.columns


def fit_fusion(wifi: np.ndarray, images: np.ndarray, right: np.ndarray, interact: bool) -> Fusion:
    """From held-out (queries, places, 3) evidence, and which (queries, places) are right.

    Unless the signals may `interact`, only the weight of each is fitted.
    """
    start = np.array(list(vars(Fusion.independent()).values()))
    free = np.ones_like(start) if interact else np.zeros_like(start)
    free[0, 0, 1] = free[1, 1, 1] = 1

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        wifi_factors, image_factors = start + change.reshape(start.shape)
        from_wifi, from_images = wifi @ wifi_factors.T, images @ image_factors.T
        p = softmax((from_wifi * from_images).sum(axis=-1), axis=1)
        on_right = (p * right).sum(axis=1, keepdims=True) + 1e-9
        slope = (p - p * right / on_right)[..., None]
        gradient = [
            np.tensordot(slope * from_images, wifi, ((0, 1), (0, 1))),
            np.tensordot(slope * from_wifi, images, ((0, 1), (0, 1))),
        ]
        value = _STIFFNESS * change @ change - np.log(on_right).sum()
        return value, 2 * _STIFFNESS * change + (free * gradient).ravel()

    fit = minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options={"maxiter": 30})
    return Fusion(*(start + fit.x.reshape(start.shape)))

"""Which surveyed places, and which of their images, a query's images and WiFi suggest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from wivi.estimate import Area
from wivi.geometry.camera import Camera
from wivi.model.folder import Model
from wivi.retrieval.areas import Areas
from wivi.retrieval.backbone import backbone_features
from wivi.retrieval.fusion import Fusion, image_evidence, wifi_evidence
from wivi.retrieval.index import PanoramaIndex, PanoramaMatch
from wivi.retrieval.panorama import Columns, FieldOfView
from wivi.retrieval.whitening import Whitening
from wivi.signals.frame import Frame

_SHORTLIST_PER_NAT = 0.02
"""WiFi's say in the shortlist, which look-alike places would otherwise fill."""


@dataclass(frozen=True, eq=False)
class Described:
    """One image of a query."""

    camera: str
    columns: Columns | None
    """None if it is not known where the camera looks."""
    similarities: np.ndarray
    """(survey images,) from -1 to 1."""


@dataclass(frozen=True, eq=False)
class Ranking:
    point_probabilities: np.ndarray
    """(points,)."""
    areas: tuple[Area, ...] = ()
    """JVWL's, from WiFi alone, when the survey has RSSI."""
    similarities: Mapping[str, np.ndarray] = field(default_factory=dict)
    """For each camera, (survey images,) values."""
    match: PanoramaMatch | None = None
    wifi_agreement: float = 0.0
    """The log of WiFi's mean likelihood ratio over the places that the images suggest."""


class ImageRetrieval:
    """From a query's image to descriptors that the survey's can be compared with."""

    def __init__(self, model: Model) -> None:
        self._network = model.network("backbone")
        self._whitening = Whitening(**model.arrays("whitening"))
        images = model.arrays("images")
        self._descriptors = images["descriptors"].astype(np.float32)
        self.samples: np.ndarray = images["samples"]
        """(survey images,) the index of each one's sample."""
        self.cameras: np.ndarray = images["cameras"]
        """(survey images,) the name of each one's camera."""
        fields = model.manifest.details["fields_of_view"]
        self._fields = {name: FieldOfView(*values) for name, values in fields.items()}
        self._calibrated = model.manifest.corrected_cameras.keys()

    def describe(self, frame: Frame, calibration: Camera | None) -> Described:
        columns = self._whitening.of(backbone_features(self._network, frame.grey()))
        view = self._fields.get(frame.camera)
        if calibration and (view is None or frame.camera in self._calibrated):
            view = FieldOfView.of(calibration)
        placed = (view.turned(frame.offset.yaw_rad), columns) if view else None
        return Described(frame.camera, placed, self._descriptors @ self._whitening.view(columns))

    def source(self, image: int) -> tuple[int, str]:
        """A survey image's sample and camera."""
        return int(self.samples[image]), str(self.cameras[image])


@dataclass(frozen=True, eq=False)
class Ranker:
    points: np.ndarray
    """(points, 3)."""
    point_of_cell: np.ndarray | None
    """(cells,) for the cells of the WiFi maps."""
    index: PanoramaIndex | None
    areas: Areas | None
    fusion: Fusion
    by_areas: bool
    """Whether WiFi speaks only of areas, as in JVWL, and appearance alone chooses within them."""

    def rank(
        self, wifi: np.ndarray | None, images: Sequence[Described], hidden: np.ndarray | None = None
    ) -> Ranking:
        """From (cells,) log ratios and images. Training hides some (panoramas,) of the survey."""
        ratios, areas = self.ratios(wifi), tuple[Area, ...]()
        probabilities, agreement = ratios / ratios.sum(), 0.0
        if self.areas and wifi is not None:
            areas = self.areas.circles(probabilities, self.areas.likeliest(probabilities))
        if match := self.match(ratios, images, hidden):
            from_wifi, from_images = self.evidence(ratios, match)
            probabilities = softmax(self.fusion.logits(from_wifi, from_images))
            alone = self.fusion.logits(wifi_evidence(np.ones(1)), from_images)
            agreement = float(np.log(softmax(alone) @ ratios))
        similarities = {image.camera: image.similarities for image in images}
        return Ranking(probabilities, areas, similarities, match, agreement)

    def ratios(self, wifi: np.ndarray | None) -> np.ndarray:
        """(points,) WiFi's mean likelihood ratio around each."""
        if wifi is None or self.point_of_cell is None:
            return np.ones(len(self.points))
        sums = np.bincount(self.point_of_cell, np.exp(wifi.astype(float).clip(-50, 50)))
        return sums / np.bincount(self.point_of_cell)

    def match(
        self, ratios: np.ndarray, images: Sequence[Described], hidden: np.ndarray | None
    ) -> PanoramaMatch | None:
        placed = [image.columns for image in images if image.columns]
        if not placed or not self.index:
            return None
        bias = _SHORTLIST_PER_NAT * wifi_evidence(ratios)[self.index.points, 1]
        if hidden is not None:
            bias[hidden] = -np.inf
        return self.index.match(placed, np.array([image.similarities for image in images]), bias)

    def evidence(self, ratios: np.ndarray, match: PanoramaMatch) -> tuple[np.ndarray, np.ndarray]:
        """What fusion takes: (points, 3) from WiFi, and (points, 3) from appearance."""
        assert self.index
        by_panorama = match.scores.max(axis=1)
        scores = np.full(len(self.points), by_panorama.min())
        np.maximum.at(scores, self.index.points[match.panoramas], by_panorama)
        if self.by_areas and self.areas:
            of_areas, ratios = self.areas.probabilities(ratios), ratios.copy()
            np.maximum.at(ratios, self.areas.members, of_areas[:, None])
        return wifi_evidence(ratios), image_evidence(scores)

"""The default methods, `lrf-wivi` and `jvwl`: retrieve, solve and weigh."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from wivi.estimate import Estimate, Evidence, Hypothesis
from wivi.features.rig import RigFeatures, View
from wivi.locate.aliases import AliasedPlaces
from wivi.locate.camera_checks import check_cameras
from wivi.locate.confidence import ConfidenceModel, prior_model
from wivi.locate.interpolation import InterpolationNoise, interpolated_poses, view_spacing_m
from wivi.locate.localizer import Localizer
from wivi.locate.posterior import SURE, UNSURVEYED, missed_weight, status_of, weigh
from wivi.locate.refinement import NoiseModel
from wivi.locate.search import Landmarks, PoseSearch
from wivi.model.folder import Model
from wivi.model.landmarks import LandmarkMap
from wivi.retrieval.areas import Areas
from wivi.retrieval.fusion import Fusion
from wivi.retrieval.index import PanoramaIndex
from wivi.retrieval.keyframes import likely_keyframes
from wivi.retrieval.ranking import Described, ImageRetrieval, Ranker, Ranking
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation
from wivi.wifi.radio_map import RadioMap


@dataclass(frozen=True)
class Effort:
    cameras: int
    """How many go through the network. All of them verify what is found."""
    keyframes: int
    """How many are matched, over all cameras."""
    more_scales: bool = False


EFFORTS = (Effort(1, 8), Effort(4, 32), Effort(4, 48, more_scales=True))
"""Most queries are settled by the first."""
_USUAL_ENOUGH = 0.75
_AMPLE_AREA = 40
"""A candidate with inliers in so many parts of the view is not in doubt for lack of keypoints."""
_UNFAMILIAR = 0.1
"""How much less often the images are unfamiliar at a surveyed place than at another."""


@dataclass
class Query:
    """An observation, and what has been worked out from it so far."""

    frames: list[Frame]
    """Those that show anything, decoded."""
    wifi: np.ndarray | None
    """(cells,) log ratios."""
    observation: Observation
    hidden_samples: np.ndarray | None = None
    """(samples,) those that training hides from the retrieval."""
    hidden_keyframes: np.ndarray | None = None
    """(views, keyframes) likewise."""
    described: dict[str, Described] = field(default_factory=dict)
    ranking: Ranking | None = None
    search: PoseSearch | None = None


class StagedLocalizer(Localizer):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        _keep_freed_memory()
        details, points = model.manifest.details, self.building_points
        self.radio = RadioMap.read(model) if "wifi" in model else None
        self.images = ImageRetrieval(model) if "images" in model else None
        self.ranker = Ranker(
            points,
            self.radio.cells.points if self.radio else None,
            PanoramaIndex(**model.arrays("panoramas")) if self.images else None,
            Areas(**model.arrays("areas")) if "areas" in model else None,
            Fusion(**model.arrays("fusion")),
            by_areas=model.manifest.method == "jvwl",
        )
        self.interpolation = InterpolationNoise(**details["interpolation"])
        self.unsolved_share = details.get("unsolved_share", 1.0)
        self._usual_share: float = details.get("usual_share", 0.8)
        self._apart_m = view_spacing_m(points)
        self.landmarks: Landmarks | None = None
        if "landmarks" in model and self.images:
            weights = prior_model().to_dict() | details.get("confidence", {})
            self.landmarks = Landmarks(
                landmark_map := LandmarkMap(**model.arrays("landmarks")),
                AliasedPlaces(**model.arrays("aliases")),
                NoiseModel(**details["noise"]),
                ConfidenceModel.from_dict(weights, details.get("caution_nats", 0.0)),
            )
            self._point_of_keyframe = KDTree(points[:, :2]).query(landmark_map.centre[:, :2])[1]

    def answer(self, query: Query, near: Sequence[Hypothesis], search: bool) -> Estimate:
        """Does as little as gives a settled answer. `near` is in the building frame."""
        solver = query.search = self.solver(query)
        hypotheses: tuple[Hypothesis, ...] = ()
        if solver and near and not search:
            solver.near(near)
            hypotheses = weigh(solver.hypotheses(), self.unsolved_share)
        if solver and not hypotheses:
            solver.near(near if search else ())
            hypotheses = self._solve(query, solver)
        if not hypotheses:
            solved = solver.hypotheses() if solver else []
            coarse, unplaced = self._coarse_candidates(query, solved)
            hypotheses = weigh(solved + coarse, unplaced)
        status, reason = status_of(hypotheses)
        return self._with_details(Estimate(status, hypotheses, reason), query, bool(near))

    def query(self, observation: Observation) -> Query:
        frames = [replace(frame, image=frame.grey()) for frame in observation.frames]
        frames = [frame for frame in frames if self.images and not frame.is_blank()]
        return Query(frames, self.radio.log_ratio(observation) if self.radio else None, observation)

    def wifi_log_likelihood(self, observation: Observation, xy: np.ndarray) -> np.ndarray | None:
        ratios = self.radio.log_ratio(observation) if self.radio else None
        return None if ratios is None else self._wifi_at(ratios, xy)

    def _locate(
        self, observation: Observation, near: Sequence[Hypothesis], search: bool
    ) -> Estimate:
        return self.answer(self.query(observation), near, search)

    def solver(self, query: Query) -> PoseSearch | None:
        if not self.landmarks:
            return None
        calibrated = ((frame, self.calibration_of(frame)) for frame in query.frames)
        views = [View.of(frame, calibration) for frame, calibration in calibrated if calibration]
        wifi_at = partial(self._wifi_at, query.wifi)
        return PoseSearch(RigFeatures(views), self.landmarks, wifi_at) if views else None

    def _solve(self, query: Query, solver: PoseSearch) -> tuple[Hypothesis, ...]:
        """The candidates from landmarks, as soon as the robot is surely at one of them."""
        tried: dict[str, list[int]] = {}
        for effort in EFFORTS:
            if effort.more_scales:
                if solver.found and solver.found[0].candidate.area >= _AMPLE_AREA:
                    break
                solver.use_more_scales()
            solver.among(self.retrieve(query, solver, effort, tried))
            solver.among_aliases()
            hypotheses = weigh(solver.hypotheses(), self.unsolved_share)
            if sum(hypothesis.probability for hypothesis in hypotheses) > SURE:
                # A pose that explains far less than usual may be a look-alike of a better one.
                share = max(h.evidence.details.get("confirmed_share", 0) for h in hypotheses)
                if effort is not EFFORTS[0] or share > _USUAL_ENOUGH * self._usual_share:
                    return hypotheses
        return ()

    def retrieve(
        self, query: Query, solver: PoseSearch, effort: Effort, tried: dict[str, list[int]]
    ) -> list[np.ndarray]:
        """For each view, its likeliest keyframes that are not yet among the `tried`."""
        views, landmark_map = solver.features.views, solver.landmarks.map
        richest = sorted(views, key=lambda view: -view.richness)[: effort.cameras]
        ranking = self._rank(query, [view.frame for view in richest])
        probabilities = ranking.point_probabilities[self._point_of_keyframe]
        chosen = {}
        for view in richest:
            name, usable = view.frame.camera, landmark_map.counts > 0
            if query.hidden_keyframes is not None:
                usable &= ~query.hidden_keyframes[views.index(view)]
            similarities = ranking.similarities[name][landmark_map.image]
            ranked = likely_keyframes(landmark_map, similarities, probabilities, usable)
            old = tried.setdefault(name, [])
            # With more scales, the likeliest keyframes are worth a second try.
            ranked = ranked if effort.more_scales else ranked[~np.isin(ranked, old)]
            chosen[name] = ranked[: effort.keyframes // len(richest)]
            old += chosen[name].tolist()
        return [chosen.get(view.frame.camera, np.empty(0, int)) for view in views]

    def _rank(self, query: Query, frames: Sequence[Frame]) -> Ranking:
        """By WiFi and the `frames`, together with those that were described before."""
        new = [frame for frame in frames if frame.camera not in query.described]
        if query.ranking is None or new:
            hidden = None
            if self.images and self.ranker.index:
                for frame in new:
                    described = self.images.describe(frame, self.calibration_of(frame))
                    query.described[frame.camera] = described
                hidden = query.hidden_samples
                hidden = None if hidden is None else hidden[self.ranker.index.samples]
            query.ranking = self.ranker.rank(query.wifi, list(query.described.values()), hidden)
        return query.ranking

    def _coarse_candidates(
        self, query: Query, solved: Sequence[Hypothesis]
    ) -> tuple[list[Hypothesis], float]:
        """Shares out the weight of "no landmarks fit", and returns what is left of it too.

        Appearance takes as much as the images are familiar, and WiFi's modes take the rest.
        """
        if not query.frames and query.wifi is None:
            return [], 1.0
        ranking, found = self._rank(query, query.frames), []
        left = self.unsolved_share if query.search else 1.0
        best = max((each.evidence.geometry for each in solved), default=-math.inf)
        geometry = math.log(missed_weight(best))
        if ranking.match and self.ranker.index:
            poses = interpolated_poses(ranking, self.ranker.index, self._apart_m)
            familiar = left * self.interpolation.familiarity(poses[0])
            wifi = min(ranking.wifi_agreement, 0.0)
            for pose in poses:
                share = math.log(familiar * pose.probability + 1e-30)
                evidence = Evidence(geometry, share, wifi, {"explained": pose.explained})
                found.append(replace(self.interpolation.hypothesis(pose), evidence=evidence))
            left -= familiar * min(sum(pose.probability for pose in poses), 1 - 1e-6)
        if query.wifi is None or not self.radio:
            return found, left
        if ranking.match:
            # Where the two conflict, the robot may be at a look-alike within the WiFi's reach.
            conflict = -math.expm1(min(ranking.wifi_agreement, 0.0))
            left = max(left * _UNFAMILIAR, UNSURVEYED * conflict)
        for mode in self.radio.modes(query.wifi, query.observation):
            evidence = replace(mode.evidence, geometry=geometry, appearance=math.log(left))
            found.append(replace(mode, evidence=evidence))
        return found, 0.0

    def _wifi_at(self, ratios: np.ndarray | None, xy: np.ndarray) -> np.ndarray:
        return np.zeros(len(xy)) if ratios is None or not self.radio else self.radio.at(ratios, xy)

    def _with_details(self, estimate: Estimate, query: Query, tracked: bool) -> Estimate:
        """Adds what people and the tracker want to know beside the pose."""
        ranking, solver, pose = query.ranking, query.search, estimate.pose
        if ranking:
            best = {name: int(alike.argmax()) for name, alike in ranking.similarities.items()}
            estimate = replace(
                estimate,
                point_probabilities=ranking.point_probabilities,
                areas=ranking.areas,
                matches={name: self.images.source(i) for name, i in best.items() if self.images},
            )
        if not (solver and pose and self.images and estimate.hypotheses[0].from_landmarks):
            return estimate
        if not (examined := next(iter(solver.found_at(pose, 1e-6)), None)):
            return estimate
        images = solver.landmarks.map.image[examined.candidate.projection.keyframes[:, 0]]
        names = [view.frame.camera for view in solver.features.views]
        cameras, faults = check_cameras(solver.features, solver.landmarks, examined, tracked)
        return replace(
            estimate,
            matches=dict(zip(names, map(self.images.source, images), strict=True)),
            cameras=cameras,
            camera_faults=faults,
            reason=" ".join([estimate.reason, *faults.values()]),
        )


def _keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc's malloc keeps smaller ones for reuse.

    Otherwise each image's temporary arrays come from the system, and page faults double the time.
    """
    np.empty(16 << 20, np.uint8)

"""A picture of a query beside the survey images that it matched, and its evidence in words."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from wivi.errors import WiviError
from wivi.estimate import Estimate
from wivi.features.mercator import MercatorImage, bearings_of
from wivi.features.thumbnails import displayed
from wivi.locate.bad_frames import Locate
from wivi.locate.localizer import Localizer
from wivi.locate.pipeline import StagedLocalizer
from wivi.locate.search import PoseSearch
from wivi.model.landmarks import LandmarkMap
from wivi.signals.observation import Observation

_WIDTH_PX, _CAPTION_PX = 360, 22
_INLIER, _TEXT = (0, 230, 0), (255, 255, 255)


def explaining(locate: Locate, localizer: Localizer, folder: Path) -> Locate:
    """`locate`, which also writes NUMBER.txt and NUMBER.png into an empty folder for each query."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise WiviError(f"{folder} is not an empty folder. Name a new one for the explanations.")
    folder.mkdir(parents=True, exist_ok=True)
    numbers = count(1)

    def explained(observation: Observation) -> Estimate:
        estimate = locate(observation)
        picture = draw_matches(localizer, observation, estimate)
        stem = folder / f"{next(numbers):06d}"
        stem.with_suffix(".txt").write_text("\n".join(evidence_lines(estimate)) + "\n", "utf-8")
        if picture is not None:
            stem.with_suffix(".png").write_bytes(
                cv2.imencode(".png", picture[..., ::-1])[1].tobytes()
            )
        return estimate

    return explained


def draw_matches(
    localizer: Localizer, observation: Observation, estimate: Estimate
) -> np.ndarray | None:
    """An RGB image with a column for each camera: the query above, the survey's image below.

    Inliers are marked in both. None if no image shows anything, or the model has no landmarks.
    """
    if not isinstance(localizer, StagedLocalizer):
        return None
    solver = localizer.solver(localizer.query(Observation(observation.frames)))
    if solver is None or not localizer.images:
        return None
    if (best := next(iter(estimate.hypotheses), None)) and best.from_landmarks:
        solver.near([replace(best, pose=localizer.layout.to_building(best.pose))])
    sources = localizer.images.samples, localizer.images.cameras
    columns = []
    for index, view in enumerate(solver.features.views):
        sample, camera = estimate.matches.get(view.frame.camera, (-1, ""))
        matched = ((sources[0] == sample) & (sources[1] == camera))[solver.landmarks.map.image]
        keyframe = int(matched.argmax()) if matched.any() else None
        columns.append(list(_panels(solver, index, keyframe, f"sample {sample}, {camera}")))
    rows = [_side_by_side(list(panels)) for panels in zip(*columns, strict=True)]
    title = _caption(f"{estimate.status.value}: {estimate.reason}", rows[0].shape[1])
    return np.vstack([title, *rows])


def evidence_lines(estimate: Estimate) -> Iterator[str]:
    """The status, and then each candidate with its log-likelihood ratios and measurements."""
    yield f"{estimate.status.value}: {estimate.reason}"
    for each in estimate.hypotheses:
        pose, evidence = each.pose, each.evidence
        heading = f", yaw {pose.yaw_rad:.3f}" if pose.has_heading else ""
        floor = f", floor {pose.floor}" if pose.floor else ""
        yield f"{each.probability:7.2%}  x {pose.x:.3f}, y {pose.y:.3f}{heading}{floor}"
        yield (
            f"         geometry {evidence.geometry:+.1f}, appearance {evidence.appearance:+.1f}, "
            f"WiFi {evidence.wifi:+.1f}"
        )
        if evidence.details:
            yield " " * 9 + ", ".join(f"{name} {x:.2f}" for name, x in evidence.details.items())
    yield f"{estimate.elsewhere:7.2%}  none of these"
    for name, check in estimate.cameras.items():
        yield f"Camera '{name}' shows {check.confirmed} of {check.expected} expected landmarks."


def _panels(solver: PoseSearch, view: int, keyframe: int | None, name: str) -> Iterator[np.ndarray]:
    features, landmark_map = solver.features, solver.landmarks.map
    own, keypoints, points = features.views[view], np.empty(0, int), np.empty((0, 3))
    if solver.found:
        inliers = solver.found[0].candidate.inliers
        inliers = inliers[np.flatnonzero(inliers.view == view)]
        keypoints, points = inliers.keypoint - features.first[view], inliers.points
    image = own.levels[0].image
    caption = f"{own.frame.camera}: {len(keypoints)} inliers"
    yield _panel(
        replace(image, pixels=displayed(image)), own.keypoints.bearings[keypoints], caption
    )
    if keyframe is None:
        yield _caption("no survey image", _WIDTH_PX)
    else:
        bearings = bearings_of(points - landmark_map.centre[keyframe])
        yield _panel(_thumbnail(landmark_map, keyframe), bearings, f"survey {name}")


def _thumbnail(landmark_map: LandmarkMap, keyframe: int) -> MercatorImage:
    data = landmark_map.thumbnails[slice(*landmark_map.first_byte[keyframe : keyframe + 2])]
    pixels = cv2.imdecode(np.array(data), cv2.IMREAD_GRAYSCALE)
    scale = float(landmark_map.thumbnail_scale)
    return MercatorImage(pixels, np.ones_like(pixels), landmark_map.corner[keyframe], scale)


def _panel(image: MercatorImage, bearings: np.ndarray, caption: str) -> np.ndarray:
    zoom = _WIDTH_PX / image.pixels.shape[1]
    size = _WIDTH_PX, round(zoom * len(image.pixels))
    canvas = cv2.cvtColor(cv2.resize(image.pixels, size), cv2.COLOR_GRAY2RGB)
    for x, y in np.rint(image.pixels_at(bearings) * zoom).astype(int).tolist():
        cv2.circle(canvas, (x, y), 3, _INLIER, 1, cv2.LINE_AA)
    return np.vstack([_caption(caption, _WIDTH_PX), canvas])


def _caption(text: str, width_px: int) -> np.ndarray:
    strip = np.zeros((_CAPTION_PX, width_px, 3), np.uint8)
    plain = text.replace("°", " deg").encode("ascii", "replace").decode()
    cv2.putText(strip, plain, (4, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.42, _TEXT, 1, cv2.LINE_AA)
    return strip


def _side_by_side(panels: list[np.ndarray]) -> np.ndarray:
    height = max(map(len, panels))
    return np.hstack([np.pad(each, [(0, height - len(each)), (0, 4), (0, 0)]) for each in panels])

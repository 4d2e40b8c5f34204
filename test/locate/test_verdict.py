"""A room and its twin 10 m away, the same but for posters that are painted into the images."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from wivi import Pose, Status
from wivi.landmarks.reconstruction import Reconstruction
from wivi.landmarks.shots import take_shots
from wivi.landmarks.strip import unwarp
from wivi.locate.search import find_fits, views_near
from wivi.locate.sight import Sight
from wivi.locate.verdict import GeometryErrors, Verdict
from wivi.survey.sample import Sample

HERE, TO_TWIN = Pose(2.2, 2.0, 0.1), Pose(10.0)
POSTERS = [(4.2, 2.2), (0.3, 1.8)]


def with_posters(observation, pose, posters):
    """Each is a chequered square that faces along x."""
    frames = []
    for frame in observation.frames:
        image, camera = frame.rgb(), frame.calibration
        optical_from_map = np.linalg.inv(pose.matrix @ camera.base_from_optical)
        for x, y in posters:
            for across, up in np.ndindex(3, 3):
                square = 0.16 * (
                    np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) + np.array([across, up])
                )
                points = [optical_from_map @ (x, y + a, 1.1 + b, 1) for a, b in square]
                if min(point[2] for point in points) > 0.3:
                    outline = np.rint(camera.project(np.array(points)[:, :3]) * 16).astype(np.int32)
                    colour = [(20, 20, 90), (250, 220, 60)][(across + up) % 2]
                    cv2.fillConvexPoly(image, outline, colour, cv2.LINE_AA, shift=4)
        frames.append(replace(frame, image=image))
    return replace(observation, frames=frames)


@pytest.fixture(scope="module")
def decide(simulator, later_simulator):
    grid = [Pose(0.25 * (i - 1.5), 0.25 * (j - 1.5), 0.4 * (i - j)) for i, j in np.ndindex(4, 4)]
    plain = [Sample(simulator.observe(HERE @ step), HERE @ step) for step in grid]
    samples = [Sample(with_posters(s.observation, s.pose, POSTERS), s.pose) for s in plain]
    samples += [Sample(s.observation, TO_TWIN @ s.pose) for s in plain]
    poses = np.array([(*sample.pose.vector, 0) for sample in samples])
    atlas = Reconstruction(take_shots(samples, simulator.cameras), poses).atlas()

    def decide(posters, wifi=lambda xy: None, surveyed=(HERE, TO_TWIN @ HERE)):
        query = with_posters(later_simulator.observe(HERE), HERE, posters)
        sight = Sight([unwarp(frame, frame.calibration) for frame in query.frames])
        fits = find_fits(sight, atlas, views_near(atlas, sight, surveyed))
        return Verdict(atlas, GeometryErrors(100, 0.5, 1, 1)).decide(sight, fits, wifi)

    return decide


@pytest.mark.parametrize(("posters", "truth"), [(POSTERS, HERE), ([], TO_TWIN @ HERE)])
def test_posters_that_are_there_or_missing_decide(decide, posters, truth):
    answer = decide(posters)
    assert answer.status is Status.OK
    assert answer.pose.distance_to(truth) < 0.03


def test_evidence_for_both_is_ambiguous_and_never_averaged(decide):
    answer = decide(POSTERS[:1])
    assert answer.status is Status.AMBIGUOUS
    places = sorted(hypothesis.pose.x for hypothesis in answer.hypotheses)
    assert places == pytest.approx([HERE.x, HERE.x + 10], abs=0.03)


def test_wifi_settles_what_the_images_cannot(decide):
    answer = decide(POSTERS[:1], wifi=lambda xy: 2.0 * (xy[:, 0] - 12.2))
    assert answer.status is Status.OK
    assert answer.pose.distance_to(TO_TWIN @ HERE) < 0.03


def test_wifi_against_the_images_is_not_ok(decide):
    assert decide(POSTERS, wifi=lambda xy: 50.0 * (xy[:, 0] - 12.2)).status is Status.AMBIGUOUS


def test_a_place_that_wifi_rules_out_is_not_ok(decide):
    answer = decide(POSTERS, wifi=lambda xy: np.full(len(xy), -30.0))
    assert answer.status is Status.AMBIGUOUS
    assert "WiFi" in answer.reason


def test_a_look_alike_with_other_walls_is_not_ok_even_without_a_rival(decide):
    others = [(x, y) for x in (0.3, 4.2) for y in (0.4, 1.0, 1.6, 2.2, 2.8, 3.3)]
    answer = decide(others, surveyed=[TO_TWIN @ HERE])
    assert answer.status is Status.AMBIGUOUS
    assert "walls differ" in answer.reason

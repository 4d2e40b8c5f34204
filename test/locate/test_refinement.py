import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wivi.locate.refinement import Matches, NoiseModel, consensus, in_base, products_of, stepped

NOISE = NoiseModel(tilt_rad=1.0)
POSES = st.tuples(
    st.floats(-500, 500), st.floats(-500, 500), st.floats(-3, 3), *[st.floats(-0.02, 0.02)] * 2
).map(np.array)


def seen_from(pose, count=60):
    random = np.random.default_rng(0)
    around = random.uniform(0, 2 * np.pi, count)
    away = random.uniform(2, 6, (count, 1)) * np.c_[np.cos(around), np.sin(around)]
    points = np.c_[pose[:2] + away, random.uniform(0, 2.5, count)]
    centres, index = np.tile([0.1, 0, 0.7], (count, 1)), np.arange(count)
    rays = in_base(points, pose) - centres
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    return Matches(index, 0 * index, rays, centres, points, np.full(count, 0.003))


@given(POSES)
def test_a_few_steps_reach_the_true_pose(truth):
    matches, pose = seen_from(truth), truth + np.array([0.1, -0.1, 0.03, 0.01, -0.01])
    for _ in range(4):
        pose = stepped(pose, products_of(matches.linearised(pose), 100), NOISE)
    assert pose == pytest.approx(truth, abs=1e-4)


def test_a_moved_shelf_with_most_keypoints_does_not_outvote_the_room():
    truth = np.zeros(5)
    room = seen_from(truth)
    shelf = room[np.zeros(90, int)]
    shelf.points[:, 1] += 0.1
    both = Matches(
        *map(np.concatenate, zip(vars(room).values(), vars(shelf).values(), strict=True))
    )
    assert consensus(both, truth + 0.01, NoiseModel()) == pytest.approx(truth, abs=0.01)

import math

import numpy as np
import pytest

from wivi import Pose
from wivi.signals.odometry import Reading
from wivi.track.weights import COLUMNS, IMAGES, SCANS, Correlation, settle


def counted(kind, poses, cameras=4):
    """How often one nat of evidence counts, if it comes again at each pose."""
    correlation, weights, driven_m = Correlation(), np.zeros(COLUMNS), 0.0
    for index, pose in enumerate(poses):
        driven_m += pose.distance_to(poses[max(index - 1, 0)])
        settle(weights, correlation.advance(Reading(index, pose, driven_m), cameras))
        weights[kind] = 1.0
    return weights.sum()


@pytest.mark.parametrize("kind", [SCANS, IMAGES])
def test_evidence_from_one_spot_counts_once(kind):
    assert counted(kind, [Pose()] * 100) == 1


@pytest.mark.parametrize("rows", [60, 600])
def test_evidence_counts_by_the_distance_and_not_by_the_rate(rows):
    poses = [Pose(x) for x in np.linspace(0, 24, rows)]
    assert counted(IMAGES, poses) == pytest.approx(4, rel=0.05)


def test_a_turn_on_the_spot_shows_one_camera_something_new_only_once():
    def turns(count):
        return [Pose(yaw_rad=yaw) for yaw in np.arange(0, count * math.tau, 0.1)]

    assert counted(IMAGES, turns(1), cameras=1) > 3
    assert counted(IMAGES, turns(5), cameras=1) == counted(IMAGES, turns(1), cameras=1)
    assert counted(IMAGES, turns(1), cameras=4) == 1

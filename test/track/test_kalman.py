import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from wivi import Hypothesis, Pose
from wivi.estimate import sigma_m
from wivi.signals.odometry import Reading
from wivi.track.kalman import Kalman
from wivi.track.settings import TrackSettings


def fix_on_one_object(x, y, turn_rad, shift_m):
    """The pose may turn about the object, so its position and its heading are correlated."""
    turn = turn_rad * np.array([y, -x, 1])
    return Hypothesis(Pose(), np.outer(turn, turn) + np.diag([shift_m, shift_m, 0.002]) ** 2)


METRES = st.floats(-6, 6)
FIXES = st.builds(fix_on_one_object, METRES, METRES, st.floats(0, 0.1), st.floats(0.005, 0.15))


@given(FIXES, FIXES)
@example(fix_on_one_object(3, 0, 0.1, 0.15), fix_on_one_object(4, 0, 0.1, 0.01))
@example(fix_on_one_object(3, 0, 0.1, 0.01), fix_on_one_object(2, 0, 0.1, 0.01))
def test_a_tracks_precision_is_no_worse_than_that_of_its_worst_fix(first, second):
    kalman = Kalman.start(first, Reading(0.0, Pose()), TrackSettings())
    kalman = kalman.corrected(second, Reading(0.1, Pose()))
    assert np.linalg.eigvalsh(kalman.fix_covariance).min() > 0
    assert kalman.precision_m <= max(sigma_m(fix.covariance) for fix in (first, second)) + 1e-9

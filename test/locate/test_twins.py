import numpy as np

from wivi.locate.twins import Twins

# Near the origin, training found a half turn about (5, 0) twice, and a shift by 3.6 m once.
TWINS = Twins(
    xy=np.array([0, 1, 1j]),
    turn=np.array([-1, -1, 1], complex),
    shift=np.array([10, 10.01, 3.6], complex),
    likeness=np.array([90.0, 80.0, 50.0]),
)


def test_a_likeness_carries_over_to_poses_nearby():
    found = list(TWINS.of(np.array([0.5, 1.0, 0.2, 0, 0]), 40))
    expected = [[9.5, -1.0, 0.2 + np.pi, 0, 0], [4.1, 1.0, 0.2, 0, 0]]
    np.testing.assert_allclose(found, expected)


def test_a_distant_place_has_no_twins():
    assert not list(TWINS.of(np.array([20.0, 0, 0, 0, 0]), 40))

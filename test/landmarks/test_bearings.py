import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from wivi.landmarks.bearings import bearing_change, bearing_of, direction_of, in_map, wrapped

bearings = st.builds(complex, st.floats(-3, 3), st.floats(-0.8, 0.8)).map(np.array)
units = st.floats(-1, 1)


def bearing_of_direction(direction):
    return bearing_of(direction[0] + 1j * direction[1], direction[2])


@given(bearings)
def test_a_bearing_survives_its_direction(bearing):
    assert abs(bearing_of_direction(5 * direction_of(bearing)) - bearing) < 1e-6


@given(bearings, units, units, units)
def test_the_derivative_matches_a_small_move(bearing, dx, dy, dz):
    x, y, up = 2 * direction_of(bearing)
    across, moved, step = x + 1j * y, complex(dx, dy), 1e-6
    numeric = (bearing_of(across + step * moved, up + step * dz) - bearing_of(across, up)) / step
    assert abs(bearing_change(across, up, moved, dz) - numeric) < 1e-4


@given(bearings, st.floats(-3, 3), units, units)
def test_sway_is_a_small_rotation(bearing, yaw, roll, pitch):
    roll, pitch = 0.01 * roll, 0.01 * pitch
    turned = Rotation.from_euler("xyz", [roll, pitch, yaw]).apply(direction_of(bearing))
    approximate = in_map(bearing, np.array([0, 0, yaw, roll, pitch]))
    assert abs(wrapped(approximate - bearing_of_direction(turned))) < 5e-4

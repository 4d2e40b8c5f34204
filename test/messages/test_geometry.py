import numpy as np
import pytest
from bag_builder import CAMERAS, camera_info, message

from wivi import Pose, WiviError
from wivi.messages.geometry import camera_from_message, occupancy_from_message

FRONT = CAMERAS["front"]


def converted(rectified=False, **fields):
    info = camera_info(FRONT, "camera", **fields)
    return camera_from_message(info, FRONT.base_from_optical, rectified)


def test_a_header_may_name_the_cameras_link_or_its_optical_frame():
    link = camera_from_message(camera_info(FRONT, "camera"), Pose(0.1, 0, 0, 0.5).matrix)
    assert np.allclose(link.base_from_optical, FRONT.base_from_optical)
    assert np.allclose(converted().base_from_optical, FRONT.base_from_optical)


def test_a_rectified_image_has_the_projections_intrinsics_and_no_distortion():
    camera = converted(rectified=True, p=[18, 0, 16, 0, 0, 19, 12, 0, 0, 0, 1, 0])
    assert (camera.intrinsics, camera.distortion) == ((18, 19, 16, 12), ())


def test_a_region_and_binning_change_the_intrinsics():
    roi = {"x_offset": 8, "y_offset": 4, "width": 16, "height": 16}
    camera = converted(roi=roi, binning_x=2, binning_y=2)
    assert (camera.size, camera.intrinsics) == ((8, 8), (10, 10.5, 3.5, 3.5))


def test_an_equidistant_lens_is_a_fisheye_even_with_zero_coefficients():
    assert converted(distortion_model="equidistant", d=[0] * 4).fisheye


@pytest.mark.parametrize(
    ("fields", "cause"), [({"k": [0] * 9}, "no calibration"), ({"d": [1, 2]}, "2 coefficients")]
)
def test_an_unusable_calibration_is_named(fields, cause):
    with pytest.raises(WiviError, match=cause):
        converted(**fields)


def test_a_grid_of_probabilities_gets_three_states():
    info = {"resolution": 0.1, "width": 4, "height": 1}
    occupancy = occupancy_from_message(
        message("nav_msgs/OccupancyGrid", info=info, data=[-1, 10, 50, 90])
    )
    assert occupancy.cells.tolist() == [[-1, 0, -1, 100]]
    with pytest.raises(WiviError, match="with 1 values"):
        occupancy_from_message(message("nav_msgs/OccupancyGrid", info=info, data=[0]))

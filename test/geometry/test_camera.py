import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wivi.geometry.camera import Camera

SIZE, INTRINSICS = (640, 480), (400.0, 405.0, 322.0, 236.0)
lenses = st.sampled_from(
    [
        Camera(SIZE, INTRINSICS),
        Camera(SIZE, INTRINSICS, (-0.25, 0.08, 0.001, -0.002, 0.0)),
        Camera(SIZE, INTRINSICS, (0.3, 0.05, 0.0, 0.0, 0.0, 0.45, 0.03, 0.0)),
        Camera(SIZE, INTRINSICS, (-0.02, 0.01, 0.0, 0.0), fisheye=True),
    ]
)
pixels = st.tuples(st.floats(0, 639), st.floats(0, 479))


@given(lenses, pixels)
def test_a_pixels_ray_projects_back_onto_it(camera, pixel):
    np.testing.assert_allclose(camera.project(3 * camera.rays([pixel])), [pixel], atol=0.05)


@given(lenses, pixels)
def test_a_resized_camera_sees_the_same_ray(camera, pixel):
    halved = (np.array([pixel]) + 0.5) / 2 - 0.5
    rays = camera.resized((320, 240)).rays(halved)
    np.testing.assert_allclose(rays, camera.rays([pixel]), atol=2e-4)


def test_a_camera_turned_left_looks_along_the_bases_y_axis():
    rotation = Camera(SIZE, INTRINSICS, rpy=(0, 0, np.pi / 2)).base_from_optical[:3, :3]
    np.testing.assert_allclose(rotation @ (0, 0, 1), (0, 1, 0), atol=1e-12)
    np.testing.assert_allclose(rotation @ (0, 1, 0), (0, 0, -1), atol=1e-12)

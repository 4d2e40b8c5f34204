"""The simulated robot's cameras."""

import math

from wivi.geometry.camera import Camera

_QVGA = (320, 240)
_RADIUS_M, _HEIGHT_M = 0.12, 0.75


def four_cameras(size: tuple[int, int] = _QVGA) -> dict[str, Camera]:
    """Each sees about 85 degrees across, through a lens with mild barrel distortion."""
    headings = {"front": 0.0, "left": math.pi / 2, "back": math.pi, "right": -math.pi / 2}
    return {
        name: Camera(
            size=_QVGA,
            intrinsics=(182.0, 182.0, 161.0, 118.5),
            distortion=(-0.06, 0.01, 0.0, 0.0, 0.0),
            xyz=(_RADIUS_M * round(math.cos(yaw)), _RADIUS_M * round(math.sin(yaw)), _HEIGHT_M),
            rpy=(0.0, 0.0, yaw),
        ).resized(size)
        for name, yaw in headings.items()
    }

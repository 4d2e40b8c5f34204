"""Stamps, poses, transforms, calibrations and maps from their messages."""

import math
from typing import Any

import numpy as np
from transforms3d.euler import mat2euler

from wivi.errors import WiviError
from wivi.geometry.camera import DISTORTION_LENGTHS, LINK_FROM_OPTICAL, Camera
from wivi.geometry.history import Rigid
from wivi.geometry.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from wivi.geometry.pose import Pose
from wivi.geometry.transforms import TransformBuffer, to_matrix

# Nav2's map saver draws the same lines.
_FREE_UP_TO, _OCCUPIED_FROM = 25, 65


def stamp_of(message: Any) -> float:
    """The stamp in a message's header, in seconds."""
    return seconds_of(message.header.stamp)


def seconds_of(time: Any) -> float:
    """A Time or a Duration."""
    return time.sec + time.nanosec / 1e9


def rigid_from_message(message: Any) -> Rigid:
    """A Transform, a Pose, or whatever nests one as `pose`: PoseStamped, Odometry and the like."""
    while hasattr(message, "pose"):
        message = message.pose
    if hasattr(message, "position"):
        xyz, q = message.position, message.orientation
    else:
        xyz, q = message.translation, message.rotation
    return xyz.x, xyz.y, xyz.z, q.w, q.x, q.y, q.z


def pose_from_message(message: Any) -> Pose:
    """The planar part of anything that `rigid_from_message` takes."""
    return Pose.from_matrix(to_matrix(rigid_from_message(message)))


def add_transforms(buffer: TransformBuffer, message: Any, static: bool = False) -> None:
    """Adds a TFMessage, from /tf or from /tf_static."""
    for one in message.transforms:
        stamp_s = None if static else stamp_of(one)
        rigid = rigid_from_message(one.transform)
        buffer.add(one.header.frame_id, one.child_frame_id, stamp_s, rigid)


def is_calibrated(info: Any) -> bool:
    """An uncalibrated camera's CameraInfo has an all-zero K."""
    finite = np.isfinite([*info.k, *info.d]).all()
    return bool(finite and min(info.k[0], info.k[4], info.width, info.height) >= 1)


def camera_from_message(info: Any, base_from_frame: np.ndarray, rectified: bool = False) -> Camera:
    """A calibrated CameraInfo, and the (4, 4) place on the robot of the frame in its header.

    `rectified` is for the images of an `image_rect` topic.
    """
    fisheye = info.distortion_model in ("equidistant", "fisheye") and not rectified
    distortion = () if rectified else tuple(map(float, info.d))
    if fisheye and not any(distortion[4:]):
        distortion = (*distortion, 0.0, 0.0, 0.0, 0.0)[:4]
    elif not any(distortion):
        distortion = ()
    if not is_calibrated(info):
        raise WiviError("Its camera_info has no calibration. Run camera_calibration on the camera.")
    if len(distortion) not in ((4,) if fisheye else DISTORTION_LENGTHS):
        raise WiviError(
            f"Its distortion model, {info.distortion_model!r} with {len(distortion)} "
            "coefficients, is none of plumb_bob, rational_polynomial and equidistant."
        )
    rotation = base_from_frame[:3, :3]
    # Drivers often name the camera's link, whose z is upright, where the optical frame belongs.
    if "optical" in info.header.frame_id or abs(rotation[2, 2]) < math.sqrt(0.5):
        rotation = rotation @ LINK_FROM_OPTICAL.T
    matrix = np.reshape(info.k, (3, 3))
    if rectified and info.p[0] > 0:
        matrix = np.reshape(info.p, (3, 4))
        if np.any(info.r):
            unrectify = np.reshape(info.r, (3, 3)).T
            rotation = rotation @ LINK_FROM_OPTICAL @ unrectify @ LINK_FROM_OPTICAL.T
    (fx, _, cx), (_, fy, cy) = matrix[:2, :3].tolist()
    width, height = int(info.roi.width or info.width), int(info.roi.height or info.height)
    x, y, z = base_from_frame[:3, 3].tolist()
    intrinsics = fx, fy, cx - info.roi.x_offset, cy - info.roi.y_offset
    camera = Camera(
        (width, height), intrinsics, distortion, (x, y, z), mat2euler(rotation), fisheye
    )
    try:
        camera.checked()
    except WiviError as error:
        raise WiviError(f"Its camera_info or its transform is wrong: {error}") from error
    binned = max(width // max(info.binning_x, 1), 1), max(height // max(info.binning_y, 1), 1)
    return camera if binned == camera.size else camera.resized(binned)


def occupancy_from_message(grid: Any) -> OccupancyMap:
    """An OccupancyGrid. Cells that are neither clearly free nor clearly occupied are UNKNOWN."""
    info, values = grid.info, np.asarray(grid.data, np.int8)
    origin = pose_from_message(info.origin)
    sound = 0 < info.resolution < math.inf and np.isfinite(origin.vector).all()
    if not sound or not 0 < info.height * info.width == len(values):
        raise WiviError(
            f"A map of {info.width} x {info.height} cells, each {info.resolution:g} m, with "
            f"{len(values)} values and its origin at {origin.vector}, is not valid."
        )
    cells = np.full(len(values), UNKNOWN, np.int8)
    cells[(values >= 0) & (values <= _FREE_UP_TO)] = FREE
    cells[values >= _OCCUPIED_FROM] = OCCUPIED
    # The message holds 0.05 as a float32.
    resolution_m = float(f"{info.resolution:.7g}")
    return OccupancyMap(cells.reshape(info.height, info.width), resolution_m, origin)

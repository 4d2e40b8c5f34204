"""Stamps, poses, transforms and maps to messages."""

import math
from array import array

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs import msg
from nav_msgs.msg import MapMetaData, OccupancyGrid
from std_msgs.msg import Header

from wivi.estimate import Hypothesis
from wivi.geometry.occupancy import OccupancyMap
from wivi.geometry.pose import Pose
from wivi.messages.geometry import pose_from_message

_PLANAR = np.ix_((0, 1, 5), (0, 1, 5))
# A ground robot's height and tilt are known; robot_localization dislikes a variance of zero.
_OFF_PLANE_VARIANCE = 1e-4


def time_message(stamp_s: float) -> Time:
    sec, nanosec = divmod(round(max(float(stamp_s), 0.0) * 1e9), 10**9)
    return Time(sec=sec, nanosec=nanosec)


def header(stamp_s: float, frame_id: str) -> Header:
    return Header(stamp=time_message(stamp_s), frame_id=frame_id)


def point_message(x: float, y: float, z: float = 0.0) -> msg.Point:
    return msg.Point(x=float(x), y=float(y), z=float(z))


def pose_message(pose: Pose) -> msg.Pose:
    """An unknown heading becomes the identity."""
    half_rad = pose.yaw_rad / 2 if pose.has_heading else 0.0
    return msg.Pose(
        position=point_message(pose.x, pose.y, pose.z),
        orientation=msg.Quaternion(z=math.sin(half_rad), w=math.cos(half_rad)),
    )


def hypothesis_message(hypothesis: Hypothesis) -> msg.PoseWithCovariance:
    covariance = np.eye(6) * _OFF_PLANE_VARIANCE
    covariance[_PLANAR] = hypothesis.covariance
    return msg.PoseWithCovariance(pose=pose_message(hypothesis.pose), covariance=covariance.ravel())


def hypothesis_from_message(message: msg.PoseWithCovariance) -> Hypothesis:
    return Hypothesis(pose_from_message(message), np.reshape(message.covariance, (6, 6))[_PLANAR])


def transform_message(parent: str, child: str, stamp_s: float, pose: Pose) -> msg.TransformStamped:
    """`pose` is parent_from_child."""
    translation = msg.Vector3(x=float(pose.x), y=float(pose.y), z=float(pose.z))
    transform = msg.Transform(translation=translation, rotation=pose_message(pose).orientation)
    return msg.TransformStamped(
        header=header(stamp_s, parent), child_frame_id=child, transform=transform
    )


def occupancy_message(occupancy: OccupancyMap, stamp_s: float, frame_id: str) -> OccupancyGrid:
    rows, columns = occupancy.cells.shape
    info = MapMetaData(
        resolution=float(occupancy.resolution_m),
        width=columns,
        height=rows,
        origin=pose_message(occupancy.origin),
    )
    cells = array("b", occupancy.cells.astype(np.int8).tobytes())
    return OccupancyGrid(header=header(stamp_s, frame_id), info=info, data=cells)

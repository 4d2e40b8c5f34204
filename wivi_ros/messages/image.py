"""Frames and calibrations to messages."""

from array import array

import numpy as np
from geometry_msgs.msg import Quaternion, TransformStamped
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from transforms3d.quaternions import mat2quat

from wivi.geometry.camera import Camera
from wivi.geometry.pose import Pose
from wivi.signals.frame import Frame
from wivi_ros.messages.geometry import header, transform_message


def image_message(frame: Frame, frame_id: str) -> Image:
    pixels = frame.rgb()
    height, width, _ = pixels.shape
    message = Image(height=height, width=width, encoding="rgb8", step=3 * width)
    message.header = header(frame.stamp_s, frame_id)
    message.data = array("B", pixels.tobytes())  # Any other type is checked byte by byte.
    return message


def compressed_message(frame: Frame, frame_id: str) -> CompressedImage:
    data = array("B", frame.compressed())
    return CompressedImage(header=header(frame.stamp_s, frame_id), format="jpeg", data=data)


def camera_info_message(camera: Camera, stamp_s: float, frame_id: str) -> CameraInfo:
    pinhole = "rational_polynomial" if len(camera.distortion) > 5 else "plumb_bob"
    return CameraInfo(
        header=header(stamp_s, frame_id),
        width=camera.size[0],
        height=camera.size[1],
        distortion_model="equidistant" if camera.fisheye else pinhole,
        d=array("d", camera.distortion),
        k=camera.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=(camera.matrix @ np.eye(3, 4)).ravel(),
    )


def mount_message(camera: Camera, base_frame: str, optical_frame: str) -> TransformStamped:
    """The camera's entry in /tf_static."""
    x, y, z = camera.xyz
    message = transform_message(base_frame, optical_frame, 0.0, Pose(x, y, z=z))
    w, x, y, z = mat2quat(camera.base_from_optical[:3, :3]).tolist()
    message.transform.rotation = Quaternion(w=w, x=x, y=y, z=z)
    return message

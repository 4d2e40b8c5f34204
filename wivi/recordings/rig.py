"""rig.yaml: the cameras' calibration and their places on the robot."""

from collections.abc import Mapping
from pathlib import Path

import yaml

from wivi.errors import WiviError
from wivi.geometry.camera import DISTORTION_LENGTHS, Camera
from wivi.recordings.typed import mapping, numbers, radians, read_yaml

_KEYS = ("size", "intrinsics", "xyz", "rpy", "distortion", "distortion_model")
_REQUIRED = _KEYS[:4]
_LENSES = ("plumb_bob", "rational_polynomial", "equidistant")


def read_rig(path: Path) -> dict[str, Camera]:
    """The cameras by lower-case name."""
    cameras = mapping(read_yaml(path).get("cameras"), f"{path}: `cameras`")
    return {name: _camera(entry, f"{path}, camera '{name}'") for name, entry in cameras.items()}


def rig_yaml(cameras: Mapping[str, Camera]) -> str:
    """The text of a rig.yaml."""

    def entry(camera: Camera) -> dict[str, object]:
        lists = ("intrinsics", "distortion", "xyz", "rpy")
        values = {key: [round(float(x), 6) for x in getattr(camera, key)] for key in lists}
        lens = {"distortion_model": "equidistant"} if camera.fisheye else {}
        return {"size": list(camera.size), **{key: x for key, x in values.items() if x}, **lens}

    entries = {name: entry(camera) for name, camera in cameras.items()}
    return yaml.safe_dump({"cameras": entries}, sort_keys=False, default_flow_style=None)


def _camera(entry: object, where: str) -> Camera:
    fields = mapping(entry, where)
    if unknown := [key for key in fields if key not in _KEYS]:
        raise WiviError(f"{where} has `{unknown[0]}`, which is none of {', '.join(_KEYS)}.")
    if missing := [key for key in _REQUIRED if key not in fields]:
        raise WiviError(f"{where} lacks {' and '.join(missing)}.")
    lens = fields.get("distortion_model", _LENSES[0])
    if lens not in _LENSES:
        raise WiviError(f"{where}: distortion_model should be one of {', '.join(_LENSES)}.")
    fisheye = lens == "equidistant"
    width, height = numbers(fields["size"], f"{where}: size", 2)
    intrinsics = numbers(fields["intrinsics"], f"{where}: intrinsics (fx, fy, cx, cy)", 4)
    if min(width, height, *intrinsics[:2]) < 1:
        raise WiviError(
            f"{where}: the size and the focal lengths are in pixels, and must be at least 1."
        )
    counts = (0, 4) if fisheye else DISTORTION_LENGTHS
    rpy = numbers(fields["rpy"], f"{where}: rpy", 3)
    radians(max(rpy, key=abs), f"{where}: an angle in rpy")
    camera = Camera(
        size=(round(width), round(height)),
        intrinsics=intrinsics,
        distortion=numbers(fields.get("distortion") or [], f"{where}: distortion", *counts),
        xyz=numbers(fields["xyz"], f"{where}: xyz", 3),
        rpy=rpy,
        fisheye=fisheye,
    )
    try:
        return camera.checked()
    except WiviError as error:
        raise WiviError(f"{where}: {error}") from error

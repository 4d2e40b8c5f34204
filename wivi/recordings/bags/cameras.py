"""Which image topics are cameras, what each is called, and how it is calibrated."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.messages.geometry import camera_from_message, is_calibrated
from wivi.recordings.bags.motion import Motion
from wivi.recordings.bags.namespaces import Namespace
from wivi.recordings.bags.traffic import CAMERA_INFO, IMAGES, Stream

_IMAGE_SUFFIX = re.compile(r"(/image(_raw|_color|_mono|_rect\w*|_compressed)?)?(/compressed)?$")
_NOT_PICTURES = re.compile(r"depth|disparity|/wivi/", re.IGNORECASE)


def find_cameras(namespace: Namespace, named: Mapping[str, str]) -> dict[str, Stream]:
    """One topic for each camera. If some are `named`, the others count only on standard topics."""
    found = _all_cameras(namespace)
    if not named:
        return found
    cameras = {}
    for name, topic in named.items():
        full = topic if topic.startswith("/") else f"{namespace.name}/{topic}"
        streams = [s for s in namespace.streams(IMAGES) if full in (s.name, raw_topic(s))]
        if not streams:
            there = ", ".join(map(raw_topic, found.values())) or "none"
            raise WiviError(f"There are no images on {full}. The image topics are: {there}.")
        cameras[name] = max(streams, key=_preference(streams))
    taken = set(map(_folder, cameras.values()))
    others = {n: s for n, s in found.items() if is_standard(n, s) and _folder(s) not in taken}
    return others | cameras


def raw_topic(stream: Stream) -> str:
    return stream.name.removesuffix("/compressed")


def is_standard(name: str, stream: Stream) -> bool:
    """Whether the nodes find this camera without `camera_topics`."""
    return raw_topic(stream).endswith(f"/camera_{name}/image_raw")


def _preference(streams: list[Stream]) -> Callable[[Stream], tuple[bool, ...]]:
    """The nodes read image_raw, and a compressed image can be stored as it came."""
    most = max(stream.count for stream in streams)
    return lambda s: (s.count > most / 2, "image_raw" in s.name, s.topic.kind != "Image")


def _all_cameras(namespace: Namespace) -> dict[str, Stream]:
    """`camera_front/image_raw` is the camera `front`. Any other is named after its path."""
    versions = defaultdict(list)
    for stream in namespace.streams(IMAGES):
        if not _NOT_PICTURES.search(stream.name):
            versions[_folder(stream)].append(stream)
    names = {
        folder: match[1] for folder in versions if (match := re.search(r"/camera_(\w+)$", folder))
    }
    cameras = {}
    for folder, streams in versions.items():
        name = names.get(folder)
        if name is None or list(names.values()).count(name) > 1:
            name = folder.removeprefix(namespace.name).strip("/").replace("/", "_") or "camera"
        cameras[name] = max(streams, key=_preference(streams))
    return cameras


def find_calibration(images: Stream, namespace: Namespace, motion: Motion) -> Camera:
    """Raises WiviError with what is missing, and the cure."""
    name = f"{_folder(images)}/camera_info"
    stream = next((one for one in namespace.streams(CAMERA_INFO) if one.name == name), None)
    if stream is None:
        raise WiviError(f"There is no {name}. Publish and record it.")
    info = stream.newest()
    if not is_calibrated(info):
        raise WiviError(f"{name} holds no calibration. Run camera_calibration on the camera.")
    info.header.frame_id = info.header.frame_id or images.newest().header.frame_id
    mount = motion.mount(info.header.frame_id)
    if mount is None:
        raise WiviError(
            f"No transform joins {motion.base_frame} to its frame, '{info.header.frame_id}'. "
            "Publish and record /tf_static."
        )
    return camera_from_message(info, mount, rectified="image_rect" in images.name)


def _folder(stream: Stream) -> str:
    return _IMAGE_SUFFIX.sub("", stream.name, count=1)

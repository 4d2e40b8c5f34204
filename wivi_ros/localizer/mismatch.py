"""Signals that arrive, but are not those that the model was trained on."""

from collections.abc import Mapping

from wivi.model.folder import Model
from wivi.signals.observation import Observation
from wivi_ros.camera_input import CameraInput


def camera_mismatches(model: Model, cameras: Mapping[str, CameraInput], now_s: float) -> list[str]:
    known = model.manifest.cameras
    return [
        f"The model {model.folder} knows the cameras {', '.join(known)}, but not {name}. A camera "
        f"that was not surveyed needs a calibration on {camera.topics.info} and a transform to "
        "the base. If it is a surveyed camera under another name, set camera_topics."
        for name, camera in cameras.items()
        if name not in known and camera.health.is_alive(now_s) and camera.calibration is None
    ]


def wifi_mismatches(model: Model, observation: Observation) -> list[str]:
    manifest, sentences = model.manifest, []
    surveyed = {(link.antennas, link.streams, link.subcarriers) for link in manifest.csi_links}
    shapes = {window.values.shape[1:] for window in observation.csi}
    if shapes and not {shape[-1] for shape in shapes} & {shape[-1] for shape in surveyed}:
        sentences.append(
            f"The model {model.folder} was trained on CSI of {_spelt(surveyed)} antennas, streams "
            f"and subcarriers, but wifi/csi carries {_spelt(shapes)}. Check the chip and channel."
        )
    senders = {window.sender for window in observation.csi}
    known = {link.sender for link in manifest.csi_links}
    if senders and "" not in senders | known and not senders & known:
        sentences.append(
            f"The model {model.folder} knows none of the senders on wifi/csi, such as "
            f"{min(senders)}. It was trained on {', '.join(sorted(known))}."
        )
    receivers = {window.receiver for window in observation.csi}
    known = {link.receiver for link in manifest.csi_links}
    if receivers and known and not receivers & known:
        sentences.append(
            f"The model {model.folder} knows none of the receivers on wifi/csi, such as "
            f"{min(receivers)!r}. It was trained on {', '.join(map(repr, sorted(known)))}. "
            "Set the driver's `receiver`."
        )
    heard = {address for scan in observation.scans for address in scan.rssi_dbm}
    if heard and heard.isdisjoint(manifest.access_points):
        sentences.append(f"The model {model.folder} knows none of the access points on wifi/scan.")
    return sentences


def _spelt(shapes: set) -> str:
    return " or ".join("x".join(map(str, shape)) for shape in sorted(shapes))

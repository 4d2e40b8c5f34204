"""What a model says about itself."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.geometry.floors import FloorLayout

FILE_NAME = "manifest.json"
FORMAT_VERSION = 2


@dataclass(frozen=True)
class CsiLink:
    """The commonest shape of the CSI from one sender to one receiver."""

    sender: str
    receiver: str
    antennas: int
    streams: int
    subcarriers: int

    def __str__(self) -> str:
        shape = f"{self.antennas} antennas x {self.streams} streams x {self.subcarriers}"
        ends = [f"{w} {name}" for w, name in (("from", self.sender), ("to", self.receiver)) if name]
        return " ".join([shape, "subcarriers", *ends])


@dataclass(frozen=True)
class Calibration:
    """What training found of one camera. The robots of a fleet may use the same name."""

    name: str
    given: Camera | None
    found: Camera
    late_s: float = 0.0
    """What had to be added to its stamps in the survey."""

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Calibration:
        given, found = fields["given"], Camera.from_dict(fields["found"])
        return cls(fields["name"], given and Camera.from_dict(given), found, fields["late_s"])


@dataclass(frozen=True)
class Manifest:
    method: str
    samples: int
    """How many the survey had."""
    cameras: dict[str, Camera | None]
    """The surveyed cameras, each with its latest calibration, if it had one."""
    csi_links: tuple[CsiLink, ...]
    access_points: tuple[str, ...]
    has_heading: bool
    """Whether the survey had headings."""
    csi_window_s: float = 0.0
    """The longest time that one of the survey's CSI windows spans."""
    surveys: tuple[str, ...] = ()
    """`Visit.identity` of each survey that the model was trained on."""
    fingerprint: str = ""
    """`Survey.fingerprint`, which shows whether the database has changed since training."""
    newest_visit: int = 0
    """Only in format 1, which lacks the two above: the highest id among those surveys."""
    grid_m: float | None = None
    """The spacing of the reference points, if the user chose it."""
    calibrations: tuple[Calibration, ...] = ()
    floors: FloorLayout = field(default_factory=FloorLayout)
    details: dict[str, Any] = field(default_factory=dict)
    """The method's own settings and fitted constants."""
    notes: tuple[str, ...] = ()
    """What training reported, for people."""
    files: dict[str, str] = field(default_factory=dict)
    """From each part's name to the file that holds it."""
    format_version: int = FORMAT_VERSION

    @property
    def corrected_cameras(self) -> dict[str, Camera]:
        """The latest calibration of each name, as training found it."""
        given = {name: camera for name, camera in self.cameras.items() if camera}
        return given | {known.name: known.found for known in self.calibrations}

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        path = folder / FILE_NAME
        if not path.is_file():
            raise WiviError(f"No model at {folder}: it has no {FILE_NAME}. `wivi train` makes one.")
        try:
            fields = json.loads(path.read_bytes())
            if (version := fields["format_version"]) > FORMAT_VERSION:
                raise WiviError(
                    f"The model {folder} has format version {version}, and this WiVi reads up "
                    f"to {FORMAT_VERSION}. Upgrade WiVi, or train the model again."
                )
            cameras = fields["cameras"].items()
            fields["cameras"] = {name: c and Camera.from_dict(c) for name, c in cameras}
            fields["csi_links"] = tuple(CsiLink(**link) for link in fields["csi_links"])
            fields["access_points"] = tuple(fields["access_points"])
            fields["floors"] = FloorLayout(*map(tuple, fields.get("floors", {}).values()))
            fields["surveys"] = tuple(fields.get("surveys", ()))
            fields["calibrations"] = tuple(
                map(Calibration.from_dict, fields.get("calibrations", ()))
            )
            fields["notes"] = tuple(fields["notes"])
            return cls(**fields)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise WiviError(f"{path} is damaged ({error!r}). Train the model again.") from error

"""Indoor localization from WiFi and cameras: `load_model(folder).locate(observation)`."""

import os

# Both libraries send usage data by default. They read these variables when they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

from wivi.errors import WiviError
from wivi.estimate import Estimate, Hypothesis, Status
from wivi.geometry.camera import Camera
from wivi.geometry.pose import Pose
from wivi.locate.localizer import Localizer
from wivi.methods import load_model
from wivi.signals.csi import Csi
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation
from wivi.signals.scan import Scan

__all__ = [
    "Camera",
    "Csi",
    "Estimate",
    "Frame",
    "Hypothesis",
    "Localizer",
    "Observation",
    "Pose",
    "Scan",
    "Status",
    "WiviError",
    "load_model",
]

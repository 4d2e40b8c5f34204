"""An answer from what is left, when some cameras' images cannot be used."""

from collections.abc import Callable
from dataclasses import replace

from wivi.estimate import Estimate
from wivi.signals.frame import FrameError
from wivi.signals.observation import Observation

Locate = Callable[[Observation], Estimate]
"""`Localizer.locate` or `Tracker.update`."""


def locate_usable(
    locate: Locate, observation: Observation, on_fault: Callable[[FrameError], None]
) -> tuple[Estimate, Observation]:
    """The answer, and the observation without the images that `on_fault` was told of."""
    while True:
        try:
            return locate(observation), observation
        except FrameError as error:
            frames = tuple(frame for frame in observation.frames if frame.camera != error.camera)
            if len(frames) == len(observation.frames):
                raise
            on_fault(error)
            observation = replace(observation, frames=frames)

"""What the database says about its surveys and its samples."""

from dataclasses import dataclass
from enum import Enum

from wivi.geometry.pose import Pose


class State(str, Enum):
    ACTIVE = "active"
    """Trained on."""
    ASIDE = "aside"
    """Its label is in doubt."""
    RETIRED = "retired"
    """A later survey of its area took its place."""


@dataclass(frozen=True)
class Visit:
    """One survey: a recording, or a run of the surveyor."""

    id: int
    name: str
    date_s: float
    """When it began, in Unix time; or when it was added, if its clock was not the calendar's."""


@dataclass(frozen=True)
class Label:
    """A stored sample, without its signals."""

    id: int
    visit_id: int
    stamp_s: float
    date_s: float
    """Unix time, as for `Visit.date_s`: it gives the age of the data."""
    pose: Pose
    state: State

"""What the database says about its surveys and its samples."""

from dataclasses import dataclass
from enum import Enum

from wivi.geometry.pose import Pose

CALENDAR_FROM_S = 1e9
"""A stamp before September 2001 is simulated time, a row number or a clock that was never set."""
RESTORED = "restored"
"""The `Label.reason` of a sample that was set aside, and that a person has put back in use."""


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
    identity: str
    """The same in every copy or merge of the database, and different for any other survey."""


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
    odometry: Pose | None = None
    reason: str = ""
    """Why the sample was set aside, if that is known."""


@dataclass(frozen=True)
class Added:
    """What became of the samples of one recording."""

    new: int
    known: int
    """The database had these already."""
    relabelled: int
    """These replaced stored samples that had the same signals and another label."""
    visit_ids: frozenset[int]
    """The surveys that now hold the recording."""

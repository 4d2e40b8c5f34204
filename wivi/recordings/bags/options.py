"""What a user may say about a bag that does not explain itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from wivi.survey.thinning import Thinning


@dataclass(frozen=True)
class BagOptions:
    """Whatever is None is found in the bag."""

    namespace: str | None = None
    pose_topic: str | None = None
    map_frame: str | None = None
    base_frame: str | None = None
    thinning: Thinning = field(default_factory=Thinning)
    camera_topics: Sequence[str] = ()
    """NAME:=TOPIC pairs, as the nodes take them. Other cameras must then have standard topics."""

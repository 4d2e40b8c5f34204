"""What a bag's storage yields, whatever its format."""

from dataclasses import dataclass
from typing import NamedTuple

MAX_RECORD_BYTES = 256 << 20
"""Of one message, or one chunk of them. A larger length is taken for damage."""


@dataclass(frozen=True, eq=False)
class Topic:
    name: str
    type: str
    definition: str = ""
    """The text of its .msg files, which Humble's sqlite3 bags do not keep."""
    qos: str = ""
    """What its publishers offered, in rosbag2's YAML."""

    @property
    def kind(self) -> str:
        """The type's own name, such as `Image`."""
        return self.type.rpartition("/")[2]

    @property
    def namespace(self) -> str:
        """Without a slash at the end, so the root is empty."""
        return self.name.rpartition("/")[0]


class Record(NamedTuple):
    topic: Topic
    received_s: float
    """On the recorder's clock."""
    data: bytes
    """The message in CDR."""


class Damage(NamedTuple):
    """Stands where messages were lost."""

    description: str

"""The result of one check."""

from dataclasses import dataclass
from enum import Enum


class Level(str, Enum):
    OK = "ok"
    WARN = "warn"
    """It works, but worse than it could."""
    FAIL = "FAIL"


@dataclass(frozen=True)
class Finding:
    level: Level
    subject: str
    text: str
    """What was seen and, unless all is well, what to do."""

    def __str__(self) -> str:
        return f"{self.level.value:<5} {self.subject}: {self.text}"

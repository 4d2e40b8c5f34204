"""Progress bars, on standard error so that results stay alone on standard output."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Yields `items` under a bar; without a terminal, only the finished bar is printed."""
    return track(items, description, total=total, console=Console(stderr=True))

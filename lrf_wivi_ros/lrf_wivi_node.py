"""`lrf_wivi_node`: the pose from CSI and cameras, by low-rank fusion."""

from typing import Any

from wivi_ros.localizer.node import LocalizerNode
from wivi_ros.node import run


class LrfWiviNode(LocalizerNode):
    method = "lrf-wivi"

    def __init__(self, **options: Any) -> None:
        super().__init__("lrf_wivi_node", **options)


def main() -> None:
    run(LrfWiviNode)

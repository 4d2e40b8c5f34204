"""The options of every command that reads a bag."""

from typing import Annotated

from typer import Option

Namespace = Annotated[str | None, Option(help="The robot to take, where there are several.")]
PoseTopic = Annotated[str | None, Option(help="Take poses in the map from this topic, not TF.")]
MapFrame = Annotated[str | None, Option(help="By default, map.")]
BaseFrame = Annotated[str | None, Option(help="By default, base_link or base_footprint.")]
CameraTopics = Annotated[
    str, Option(metavar="NAME:=TOPIC,...", help="Name the cameras, as in the nodes' camera_topics.")
]


def camera_pairs(text: str) -> list[str]:
    return text.replace(",", " ").split()

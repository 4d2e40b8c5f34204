"""The options of every command that reads a bag."""

from typing import Annotated

from typer import Option

Namespace = Annotated[
    str | None, Option(help="The namespace of the robot, if there are several robots.")
]
PoseTopic = Annotated[
    str | None, Option(help="Read the robot's pose in the map from this topic, instead of TF.")
]
MapFrame = Annotated[str | None, Option(help="The TF frame of the map. By default, map.")]
BaseFrame = Annotated[
    str | None,
    Option(help="The TF frame of the robot's base. By default, base_link or base_footprint."),
]
CameraTopics = Annotated[
    str,
    Option(
        metavar="NAME:=TOPIC,...",
        help="A name and an image topic for each camera, as in the nodes' camera_topics.",
    ),
]


def camera_pairs(text: str) -> list[str]:
    return text.replace(",", " ").split()

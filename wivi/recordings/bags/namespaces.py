"""Telling one robot's topics from another's."""

from wivi.errors import WiviError
from wivi.recordings.bags.traffic import ODOMETRY, POSES, SIGNALS, TF, Stream, Traffic

BASE_FRAMES = ("base_link", "base_footprint")


class Namespace:
    """A robot is a namespace with its own TF, pose or odometry, and its own camera or WiFi."""

    def __init__(self, traffic: Traffic, name: str | None) -> None:
        self._traffic = traffic
        moving = {stream.topic.namespace for stream in traffic.of(TF + POSES + ODOMETRY)} | {
            "/" + frame.rpartition("/")[0]
            for timeline in traffic.tf.values()
            for frame in timeline.parents
            if frame.endswith(BASE_FRAMES)
        }
        signals = [stream.name for stream in traffic.of(SIGNALS)]
        robots = {one for one in moving - {"", "/"} if any(_within(s, one) for s in signals)}
        # A camera with its own odometry, within a robot's namespace, is no second robot.
        robots = {one for one in robots if not any(_within(one, other) for other in robots)}
        if name is None and len(robots) > 1:
            raise WiviError(
                f"There seem to be several robots: {', '.join(sorted(robots))}. Choose one with "
                "--namespace, or give `--namespace /` if all topics belong to one robot."
            )
        self.name = min(robots, default="") if name is None else f"/{name.strip('/')}".rstrip("/")
        if self.name and not any(_within(topic, self.name) for topic in traffic.streams):
            raise WiviError(f"There is no topic in the namespace {self.name}.")
        others = robots | (moving - {"", "/"} if name else set())
        self._others = {
            one
            for one in others
            if not _within(f"{one}/", self.name) and not _within(self.name, one)
        }

    def streams(self, types: tuple[str, ...]) -> list[Stream]:
        """The topics that are not another robot's; those in this namespace come first."""
        streams = [
            stream
            for stream in self._traffic.of(types)
            if not any(_within(stream.name, other) for other in self._others)
        ]
        return sorted(streams, key=lambda stream: not _within(stream.name, self.name))


def _within(name: str, namespace: str) -> bool:
    return name.startswith(f"{namespace}/")

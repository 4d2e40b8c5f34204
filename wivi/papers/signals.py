"""The signals that a published network is built around. Its layers fix them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from wivi.model.describe import describe
from wivi.model.manifest import CsiLink
from wivi.papers.lrf_wivi.csi_map import packets_of
from wivi.signals.observation import Observation
from wivi.survey.sample import Survey

Source = TypeVar("Source", bound=Hashable)


@dataclass(frozen=True)
class Signals:
    cameras: tuple[str, ...] = ()
    links: tuple[CsiLink, ...] = ()
    access_points: tuple[str, ...] = ()

    @classmethod
    def of(cls, survey: Survey) -> Signals:
        """Leaves out cameras and links that were seldom there, such as a passer-by's phone."""
        seen = describe(survey)
        cameras: Counter[str] = Counter()
        links: Counter[tuple[str, str]] = Counter()
        for sample in survey.samples:
            cameras.update(frame.camera for frame in sample.observation.frames)
            links.update({window.link for window in sample.observation.csi})
        return cls(
            tuple(sorted(_regular(cameras))),
            tuple(
                link for link in seen.csi_links if (link.sender, link.receiver) in _regular(links)
            ),
            seen.access_points,
        )

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Signals:
        """Reverses `dataclasses.asdict` after a trip through JSON."""
        links = tuple(CsiLink(**link) for link in fields["links"])
        return cls(tuple(fields["cameras"]), links, tuple(fields["access_points"]))

    def among(self, observations: Sequence[Observation]) -> Signals:
        """Those that at least one of the observations has."""
        came = {frame.camera for seen in observations for frame in seen.frames}
        heard = {name for seen in observations for scan in seen.scans for name in scan.rssi_dbm}
        return Signals(
            tuple(name for name in self.cameras if name in came),
            tuple(
                link for link in self.links if any(packets_of(link, o.csi) for o in observations)
            ),
            self.access_points if heard.intersection(self.access_points) else (),
        )

    def missing(self, observation: Observation) -> list[str]:
        """A phrase for each camera and CSI link that the observation lacks."""
        came = {frame.camera for frame in observation.frames}
        images = [f"an image from camera '{name}'" for name in self.cameras if name not in came]
        silent = [link for link in self.links if packets_of(link, observation.csi) is None]
        return images + [f"CSI of {link}" for link in silent]


def _regular(samples: Counter[Source]) -> set[Source]:
    return {source for source, count in samples.items() if 2 * count >= max(samples.values())}

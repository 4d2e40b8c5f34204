"""Publishes a WiFi chip's CSI on `wifi/csi`."""

import logging
import re
import threading
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from wivi_localization import msg

from wivi.errors import WiviError
from wivi.radio.address import ADDRESS
from wivi.radio.capture import DECODERS
from wivi.radio.live.feed import BURST_S, Replay
from wivi.radio.live.opening import LIKELY_CAUSES, SOURCES, open_feed
from wivi.signals.csi import Csi
from wivi_ros.messages.geometry import header
from wivi_ros.messages.wifi import csi_message
from wivi_ros.node import NodeSettings, WiviNode, run
from wivi_ros.parameters import parameter

log = logging.getLogger(__name__)

_DISCOVERY_S = 0.5
"""A subscriber may learn of the publisher a little after the publisher learns of it."""


@dataclass(frozen=True)
class DriverSettings(NodeSettings):
    source: str = parameter("netlink", f"Source of the CSI: {SOURCES}.")
    format: str = parameter(
        "auto",
        "Format of the CSI. auto detects the format of a capture file. It means esp32 for a "
        "serial port, and intel for other sources. A UDP source needs an explicit format.",
        choices=("auto", *DECODERS),
    )
    senders: tuple[str, ...] = parameter(
        (),
        "MAC addresses of the senders whose packets are published. If the list is empty, all "
        "packets are published.",
    )
    receiver: str = parameter(
        "", "Name of this receiver. It is needed only if several drivers publish on wifi/csi."
    )
    frame_id: str = parameter("base_link", "TF frame of the antennas.")
    baud: int = parameter(921_600, "Baud rate, if the source is a serial port.", 300, 12_000_000)
    command: str = parameter(
        "feitcsi --mode measure --frequency 2412 --channel-width 20 --format HT",
        "Command line that is sent to FeitCSI over UDP.",
    )
    take_over_wifi: bool = parameter(
        False,
        "Allow the driver to send commands to FeitCSI. FeitCSI then deletes every WiFi "
        "interface of the computer that it runs on.",
    )
    loop: bool = parameter(False, "If the source is a capture file, replay it in an endless loop.")
    silence_s: float = parameter(
        5.0, "Time without a CSI packet, in seconds, after which the driver warns.", 0.1, 3600.0
    )


class CsiDriver(WiviNode[DriverSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("csi_driver", DriverSettings, **options)

    def prepare(self) -> None:
        settings = self.settings
        self._senders = {sender.lower().replace("-", ":") for sender in settings.senders}
        for sender in self._senders:
            if not re.fullmatch(ADDRESS, sender):
                raise WiviError(
                    f"'{sender}' in `senders` is not an address like 00:16:ea:12:34:56."
                )
        self._feed = open_feed(
            settings.source,
            settings.format,
            baud=settings.baud,
            command=settings.command,
            loop=settings.loop,
            take_over_wifi=settings.take_over_wifi,
        )

    def start(self) -> None:
        self._publisher = self.create_publisher(msg.Csi, "wifi/csi", 100)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._counts = Counter(published=0, filtered=0)
        self._other_sender: str | None = None
        self._complaint = ""
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        log.info(", ".join(f"{count} {name}" for name, count in self._totals().items()) + ".")

    def _read(self) -> None:
        if isinstance(self._feed, Replay):
            log.info("Replaying %s once wifi/csi has a subscriber.", self.settings.source)
            while not (self._publisher.get_subscription_count() or self._stopping.wait(BURST_S)):
                pass
            self._stopping.wait(_DISCOVERY_S)
        self._published_s = reported_s = time.monotonic()
        self._bytes_then = self._feed.bytes_read
        with closing(self._feed.bursts()) as bursts:
            for burst in bursts:
                if self._stopping.is_set():
                    return
                for csi in burst:
                    self._publish(csi)
                if time.monotonic() - reported_s >= min(1.0, self.settings.silence_s):
                    reported_s = time.monotonic()
                    self._report()
        log.info("The capture has ended.")

    def _publish(self, csi: Csi) -> None:
        if self._senders and csi.sender not in self._senders:
            self._counts["filtered"] += len(csi)
            self._other_sender = csi.sender
            return
        stamps_s = csi.stamps_s + (self.now_s() - time.monotonic())
        csi = replace(csi, stamps_s=stamps_s, receiver=self.settings.receiver)
        self._publisher.publish(csi_message(csi, self.settings.frame_id, self._feed.format))
        self._counts["published"] += len(csi)
        self._published_s, self._bytes_then = time.monotonic(), self._feed.bytes_read
        self._other_sender = None

    def _report(self) -> None:
        silent = time.monotonic() - self._published_s > self.settings.silence_s
        complaint = self._why_silent() if silent else ""
        if complaint and not self._complaint:
            log.warning("No CSI from %s. %s", self.settings.source, complaint)
        self._complaint = complaint
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if complaint else DiagnosticStatus.OK,
            name=f"{self.get_fully_qualified_name()}: CSI",
            message=complaint or "Receiving.",
            hardware_id=self.settings.source,
            values=[KeyValue(key=name, value=str(count)) for name, count in self._totals().items()],
        )
        self._diagnostics.publish(DiagnosticArray(header=header(self.now_s(), ""), status=[status]))

    def _totals(self) -> dict[str, int]:
        return {**self._counts, "dropped": self._feed.dropped}

    def _why_silent(self) -> str:
        feed = self._feed
        if self._other_sender:
            return f"Packets come from {self._other_sender}, which `senders` does not list."
        if self._other_sender == "":
            return (
                "The packets name no sender. Clear `senders`, or load iwlwifi with "
                "connector_log=0x5."
            )
        if isinstance(feed, Replay):
            return "The capture has a gap."
        if feed.bytes_read > self._bytes_then:
            return (
                f"Bytes arrive, but no {feed.format} packets. Check `format`. "
                f"Other likely causes: {LIKELY_CAUSES[feed.format]}."
            )
        if "permi" in feed.problem.lower():
            return (
                f"{feed.problem}. Netlink needs CAP_NET_ADMIN, and a serial port needs the group "
                "dialout."
            )
        problem = f"{feed.problem}. " if feed.problem else ""
        return f"{problem}Likely causes: {LIKELY_CAUSES[feed.format]}."


def main() -> None:
    run(CsiDriver)

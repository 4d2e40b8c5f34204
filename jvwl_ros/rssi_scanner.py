"""Publishes WiFi scans on `wifi/scan`."""

import logging
import threading
from dataclasses import dataclass
from typing import Any

from wivi_localization.msg import WifiScan

from wivi.errors import WiviError
from wivi.messages.wifi import LONGEST_SWEEP_S
from wivi.radio.scans.scanner import Scanner
from wivi_ros.messages.wifi import readings_message
from wivi_ros.node import NodeSettings, WiviNode, run
from wivi_ros.parameters import parameter

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScannerSettings(NodeSettings):
    interface: str = parameter(
        "",
        "Name of the WiFi interface that scans. If it is empty, the first WiFi interface is used.",
    )
    tool: str = parameter(
        "auto",
        "Program that starts a scan. auto uses iw, or NetworkManager if iw lacks permission.",
        choices=("auto", "iw", "networkmanager"),
    )
    pause_s: float = parameter(
        2.0,
        "Pause between scans, in seconds. Each scan disturbs the robot's own WiFi connection.",
        0.0,
        3600.0,
    )
    frequencies_mhz: tuple[str, ...] = parameter(
        (),
        "Frequencies that iw scans, in MHz. If the list is empty, iw scans all channels, "
        "which takes much longer.",
    )
    max_age_s: float = parameter(
        LONGEST_SWEEP_S,
        "Age of an access point's reading, in seconds, above which the reading is dropped.",
        0.5,
        60.0,
    )
    frame_id: str = parameter("base_link", "TF frame of the antenna.")


class RssiScanner(WiviNode[ScannerSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("rssi_scanner", ScannerSettings, **options)

    def prepare(self) -> None:
        settings = self.settings
        for frequency in settings.frequencies_mhz:
            if not (frequency.isdecimal() and int(frequency) >= 700):
                raise WiviError(
                    f"'{frequency}' in `frequencies_mhz` is not a frequency in MHz, such as 2412 "
                    "or 5180."
                )
        self._scanner = Scanner(
            settings.tool, settings.interface, settings.frequencies_mhz, settings.max_age_s
        )

    def start(self) -> None:
        self._publisher = self.create_publisher(WifiScan, "wifi/scan", 10)
        self._scanner.stopping.clear()
        self._thread = threading.Thread(target=self._keep_scanning, daemon=True)
        self._thread.start()
        log.info("Scanning on %s.", self._scanner.interface)

    def stop(self) -> None:
        self._scanner.stopping.set()
        self._thread.join()

    def _keep_scanning(self) -> None:
        stopping, last_problem = self._scanner.stopping, ""
        while not stopping.is_set():
            problem = self._scan_once()
            if problem and problem != last_problem and not stopping.is_set():
                log.warning("%s Trying again.", problem)
            last_problem = problem
            stopping.wait(max(self.settings.pause_s, 1.0 if problem else 0.0))

    def _scan_once(self) -> str:
        """What went wrong, if anything."""
        try:
            readings = self._scanner.scan()
        except WiviError as error:
            return str(error)
        if not readings:
            return f"A scan on {self._scanner.interface} gave no new reading."
        self._publisher.publish(readings_message(readings, self.now_s(), self.settings.frame_id))
        return ""


def main() -> None:
    run(RssiScanner)

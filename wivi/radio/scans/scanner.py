"""Scanning for access points with the system's tools, which answer from a cache.

iw or NetworkManager starts a scan. Where iw is installed it reads the results whoever started
it, since reading needs no privilege and gives true dBm and ages.
"""

import logging
import math
import os
import shutil
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wivi.errors import WiviError
from wivi.radio.scans.iw import parse_iw
from wivi.radio.scans.network_manager import NMCLI_FIELDS, parse_last_seen, parse_nmcli
from wivi.radio.scans.reading import Reading
from wivi.radio.scans.tool import run_tool

log = logging.getLogger(__name__)

_ADMIN_FOLDERS = ("/usr/sbin", "/sbin")
"""Where iw is installed, which a user's PATH may lack."""
_BUSY_RETRIES, _BUSY_PAUSE_S = 5, 1.0
_AGE_ROUNDING_S = 0.02
_PERMISSION_ADVICE = (
    "Scanning needs permission. Either run `sudo setcap cap_net_admin+ep $(which iw)`, or let "
    "this user scan through NetworkManager, with a polkit rule (on Ubuntu 22.04, a .pkla file) "
    "for org.freedesktop.NetworkManager.wifi.scan."
)


class Scanner:
    """Gives each reading once."""

    def __init__(
        self, tool: str, interface: str, frequencies_mhz: Sequence[str], max_age_s: float
    ) -> None:
        """`tool` is "iw", "networkmanager" or "auto", which tries them in that order."""
        self.stopping = threading.Event()
        """Set from any thread to end a scan at once."""
        path = os.pathsep.join([*os.get_exec_path(), *_ADMIN_FOLDERS])
        self._iw, self._nmcli = shutil.which("iw", path=path), shutil.which("nmcli")
        self._scans_with_iw = bool(self._iw) and tool != "networkmanager"
        self._may_use_nmcli = bool(self._nmcli) and tool != "iw"
        if not (self._scans_with_iw or self._may_use_nmcli):
            package = "network-manager" if tool == "networkmanager" else "iw"
            raise WiviError(
                f"No program for WiFi scans is installed. Run `sudo apt install {package}`."
            )
        if not self._iw:
            log.warning(
                "Install iw. NetworkManager alone reports nothing over -40 dBm, and may rate the "
                "access point that the robot has joined on another scale."
            )
        wireless = sorted(path.parent.name for path in Path("/sys/class/net").glob("*/phy80211"))
        self.interface = interface or (wireless[0] if wireless else "wlan0")
        self._frequencies = ["freq", *frequencies_mhz] if frequencies_mhz else []
        self._max_age_s = max_age_s
        self._heard_by_s: dict[str, float] = {}
        self._ageless: set[Reading] | None = None

    def scan(self) -> list[Reading]:
        """Takes seconds. The ages count from its return. Raises WiviError with what to do."""
        if self._scans_with_iw:
            self._scan_with_iw()
        listed = "" if self._scans_with_iw else self._scan_with_nmcli()
        if not self._iw:
            return self._new_from_nmcli(parse_nmcli(listed))
        asked_s = _boot_time_s()
        readings = parse_iw(self._run(self._iw, "dev", self.interface, "scan", "dump"))
        return self._new(readings, asked_s, _boot_time_s())

    def _scan_with_iw(self) -> None:
        for retries_left in reversed(range(_BUSY_RETRIES + 1)):
            try:
                said = self._run(str(self._iw), "dev", self.interface, "scan", *self._frequencies)
                if said.startswith("scan aborted"):
                    raise WiviError(f"The scan on {self.interface} was aborted.")
                return
            except WiviError as error:
                if "(-1)" in str(error) and self._may_use_nmcli:
                    log.info("iw has no permission to scan, so NetworkManager starts the scans.")
                    self._scans_with_iw = False
                    return
                if "(-1)" in str(error):
                    raise WiviError(f"{error} {_PERMISSION_ADVICE}") from error
                if "(-16)" not in str(error) or not retries_left:
                    raise
            self.stopping.wait(_BUSY_PAUSE_S)

    def _scan_with_nmcli(self) -> str:
        nmcli = str(self._nmcli), "--terse"
        # Without the permission, nmcli lists its cache and says nothing.
        permissions = self._run(*nmcli, "general", "permissions")
        if "wifi.scan:no" in permissions or "wifi.scan:auth" in permissions:
            raise WiviError(f"NetworkManager refuses to scan. {_PERMISSION_ADVICE}")
        listing = "device", "wifi", "list", "ifname", self.interface, "--rescan", "yes"
        return self._run(*nmcli, "--fields", NMCLI_FIELDS, *listing)

    def _new_from_nmcli(self, readings: list[Reading]) -> list[Reading]:
        service = "org.freedesktop.NetworkManager", "/org/freedesktop"
        method = "org.freedesktop.DBus.ObjectManager", "GetManagedObjects"
        try:
            seen_s = parse_last_seen(self._run("busctl", "--json=short", "call", *service, *method))
        except (WiviError, ValueError, LookupError) as error:
            if self._ageless is None and not self.stopping.is_set():
                log.warning(
                    "D-Bus does not give the ages of the readings, so only readings that have "
                    "changed are published: %s",
                    error,
                )
            before, self._ageless = self._ageless or set(), set(readings)
            return [reading for reading in readings if reading not in before]
        now_s = _boot_time_s()
        aged = [
            replace(reading, age_s=max(now_s - seen_s[reading.address], 0.0))
            for reading in readings
            if reading.address in seen_s
        ]
        return self._new(aged, now_s, now_s)

    def _new(self, readings: list[Reading], asked_s: float, now_s: float) -> list[Reading]:
        """Those that are fresh, and surely later than the last of their access point.

        The tool measured their ages at some moment between `asked_s` and `now_s`.
        """
        new = []
        for reading in sorted(readings, key=lambda reading: reading.age_s):
            heard_after_s = asked_s - reading.age_s - _AGE_ROUNDING_S
            later = heard_after_s > self._heard_by_s.get(reading.address, -math.inf)
            if later and reading.age_s <= self._max_age_s:
                self._heard_by_s[reading.address] = now_s - reading.age_s
                new.append(reading)
        recent_s = now_s - 2 * self._max_age_s
        self._heard_by_s = {ap: at_s for ap, at_s in self._heard_by_s.items() if at_s > recent_s}
        return new

    def _run(self, *command: str) -> str:
        return run_tool(command, self.stopping)


def _boot_time_s() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)

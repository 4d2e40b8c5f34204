"""What NetworkManager says of access points: strengths through nmcli, and ages through D-Bus."""

import json
import math
import re

from wivi.radio.address import ADDRESS
from wivi.radio.scans.reading import Reading

NMCLI_FIELDS = "active,ssid,bssid,mode,chan,freq,signal"
_ACCESS_POINT = "org.freedesktop.NetworkManager.AccessPoint"


def parse_nmcli(text: str) -> list[Reading]:
    """Rows of `nmcli --terse` that begin with NMCLI_FIELDS. They tell no ages."""
    readings: dict[str, Reading] = {}
    for line in text.split("\n"):
        escaped = re.findall(r"((?:[^:\\]|\\.)*):", line.strip()[:1024] + ":")
        fields = [re.sub(r"\\(.)", r"\1", field) for field in escaped]
        if len(fields) < 7 or not re.fullmatch(ADDRESS, address := fields[2].lower()):
            continue
        frequency = re.match(r"[0-9]{1,6}", fields[5])
        if frequency and re.fullmatch(r"[0-9]{1,3}", fields[6]):
            rssi_dbm = percent_to_dbm(int(fields[6]))
            reading = Reading(address, rssi_dbm, 0.0, float(frequency[0]), fields[1].encode())
            readings.setdefault(address, reading)
    return list(readings.values())


def percent_to_dbm(percent: int) -> float:
    """Exactly undoes NetworkManager's scale, which spans -100 to -40 dBm and rounds up."""
    return -40.0 - math.ceil((100 - min(percent, 100)) * 60 / 100)


def parse_last_seen(managed_objects: str) -> dict[str, int]:
    """busctl's JSON of NetworkManager's objects to the seconds from boot to each last sighting."""
    last_seen: dict[str, int] = {}
    for interfaces in json.loads(managed_objects)["data"][0].values():
        if (found := interfaces.get(_ACCESS_POINT)) and found["LastSeen"]["data"] >= 0:
            address, seen_s = found["HwAddress"]["data"].lower(), found["LastSeen"]["data"]
            last_seen[address] = max(seen_s, last_seen.get(address, 0))
    return last_seen

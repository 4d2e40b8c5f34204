"""What a WiFi card reports of the channel, with the faults of real ones."""

from dataclasses import dataclass

import numpy as np

from wivi.geometry.pose import Pose
from wivi.signals.csi import Csi
from wivi.signals.scan import Scan
from wivi.sim.building import Building
from wivi.sim.propagation import Propagation

_LIGHT_M_S = 299_792_458.0
_CARRIER_HZ = 2.437e9
_ANTENNA_HEIGHT_M = 0.5
_NOISE_DBM, _SENSITIVITY_DBM = -92.0, -86.0
_RANGE_M, _RANGE_KEPT_PER_FLOOR = 25.0, 0.6


@dataclass(frozen=True)
class Card:
    """The shape of the CSI; by default an Intel 5300's."""

    antennas: int = 3
    streams: int = 2
    subcarriers: tuple[int, ...] = (*range(-28, 0, 2), -1, *range(1, 28, 2), 28)
    spacing_hz: float = 312_500.0


class Radio:
    """Every access point shows in scans, and every third one sends packets that give CSI."""

    def __init__(self, building: Building, card: Card) -> None:
        self._propagations = {floor: Propagation(building, floor) for floor in building.floors}
        self._site, self._card = building.site, card
        site = building.site
        count = len(self._propagations[site.floor_names[0]].access_points)
        self._power_today_db = site.random("power", site.day).normal(0, 1, count)
        # The receive chains lock to other phases at each power-up.
        self._chains = 1j ** site.random("chains", site.day).integers(4, size=card.antennas)

    def scan(self, pose: Pose, stamp_s: float = 0.0) -> Scan:
        rssi_dbm, noise = {}, self._site.noise("scan", pose, stamp_s)
        for index in self._in_range(pose):
            faded = np.mean(np.abs(self._channel(index, pose)) ** 2)
            level = float(np.round(10 * np.log10(faded) + noise.normal(0, 1.5)))
            if level > _SENSITIVITY_DBM:
                rssi_dbm[_address(index)] = level
        return Scan(rssi_dbm, stamp_s)

    def csi(self, pose: Pose, stamps_s: np.ndarray) -> list[Csi]:
        """A window from each sender that is heard, with a packet at each of the stamps."""
        senders = [index for index in self._in_range(pose) if index % 3 == 0]
        windows = [self._received(index, pose, stamps_s) for index in senders]
        return [window for window in windows if window.power_dbm.mean() > _SENSITIVITY_DBM]

    def _in_range(self, pose: Pose) -> list[int]:
        xy, propagation = self._site.to_plan(pose).xy, self._propagations[pose.floor]
        distances_m = np.linalg.norm(propagation.access_points[:, :2] - xy, axis=1)
        ranges_m = _RANGE_M * _RANGE_KEPT_PER_FLOOR ** abs(propagation.floors_up)
        return np.flatnonzero(distances_m < ranges_m).tolist()

    def _channel(self, index: int, pose: Pose) -> np.ndarray:
        """(antennas, streams, subcarriers), for antennas in rows half a wavelength apart."""
        card, propagation = self._card, self._propagations[pose.floor]
        pose = self._site.to_plan(pose)
        paths = propagation.paths(index, np.append(pose.xy, _ANTENNA_HEIGHT_M))
        frequencies_hz = _CARRIER_HZ + np.array(card.subcarriers) * card.spacing_hz
        delays = np.exp(-2j * np.pi * np.outer(paths.lengths_m / _LIGHT_M_S, frequencies_hz))
        sideways = paths.arrivals @ pose.matrix[:3, 1]
        receive = np.exp(1j * np.pi * np.outer(sideways, range(card.antennas)))
        send = np.exp(1j * np.pi * np.outer(paths.departures[:, 0], range(card.streams)))
        gains = paths.gains * 10 ** (self._power_today_db[index] / 20)
        return np.einsum("p,pa,ps,pk->ask", gains, receive, send, delays)

    def _received(self, index: int, pose: Pose, stamps_s: np.ndarray) -> Csi:
        """Adds noise, each packet's own phase and timing offset, and automatic gain control."""
        noise = self._site.noise(_address(index), pose, stamps_s[0])
        channel = self._channel(index, pose)
        subcarriers = np.array(self._card.subcarriers, np.int16)
        each_packet = (len(stamps_s), 1, 1, 1)
        power_mw = np.mean(np.abs(channel) ** 2)
        hiss = noise.standard_normal((len(stamps_s), *channel.shape, 2)) @ [1, 1j]
        values = channel + hiss * np.sqrt((10 ** (_NOISE_DBM / 10) + 0.002 * power_mw) / 2)
        phase = noise.uniform(0, 2 * np.pi, each_packet)
        slope = 2 * np.pi * self._card.spacing_hz * noise.normal(0, 25e-9, each_packet)
        gain = 25 * 10 ** (noise.integers(-2, 3, each_packet) / 20) / np.sqrt(power_mw)
        values *= gain * np.exp(1j * (phase + slope * subcarriers)) * self._chains[:, None, None]
        power_dbm = np.round(10 * np.log10(power_mw) + noise.normal(0, 0.7, len(stamps_s)))
        return Csi(
            values=values.astype(np.complex64),
            subcarriers=subcarriers,
            stamps_s=np.asarray(stamps_s, float),
            power_dbm=power_dbm.astype(np.float32),
            antennas=tuple(range(self._card.antennas)),
            sender=_address(index),
            spacing_hz=self._card.spacing_hz,
            frequency_mhz=_CARRIER_HZ / 1e6,
        )


def _address(index: int) -> str:
    return "02:00:00:00:{:02x}:{:02x}".format(*divmod(index + 1, 256))

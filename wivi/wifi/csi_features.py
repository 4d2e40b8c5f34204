"""What stays the same in CSI through gain control, clock offsets and phase jumps."""

from functools import lru_cache

import numpy as np

from wivi.signals.csi import Csi

ROOM_KINDS = 4
"""The last kinds describe a room, and survive a restart of the card. The rest tell spots apart."""

_MAX_PACKETS, _BANDS = 32, 30
_LAGS = np.array([1, 2, 4, 8, 14]) / 30
"""As shares of the bandwidth."""
_ECHO_STEPS = np.arange(-8, 20, 2)
_DB_PER_NEPER = 8.686
_MOTION_PACKETS = 8
_STILL_VARIANCE = 0.02
"""The relative variance of amplitudes that noise and passing people cause at a still receiver."""


def csi_features(window: Csi, antennas: tuple[int, ...], streams: int) -> list[np.ndarray] | None:
    """Several kinds of feature, each flat, for a card with these antennas and streams.

    What the window lacks is NaN. Which kinds hold from day to day depends on the chip and the
    building, so training weighs them. None if no packet carries a signal.
    """
    window = window[:: (len(window) - 1) // _MAX_PACKETS + 1 or 1]
    rows = [row for row, antenna in enumerate(window.antennas) if antenna in antennas]
    values = window.values[:, rows, :streams]
    if not values.size:
        return None
    gain = np.sqrt(np.mean(np.abs(values) ** 2, axis=(1, 2, 3), keepdims=True))
    usable = (np.isfinite(gain) & (gain > 0)).ravel()
    if not usable.any():
        return None
    values = values[usable] / gain[usable]
    subcarriers = values.shape[-1]
    chains = np.full((len(values), len(antennas), streams, subcarriers), np.nan, np.complex64)
    chains[:, [antennas.index(window.antennas[row]) for row in rows], : values.shape[2]] = values

    amplitude = np.abs(chains)
    log_amplitude = _bands(np.log(np.sort(amplitude, axis=0)[len(chains) // 2] + 0.05))
    power_dbm = window.power_dbm[np.isfinite(window.power_dbm)]
    level = np.log(np.mean(amplitude**2, axis=(0, 3)) + 1e-4) / 2
    # The clocks turn all chains of a packet alike, so only phases between chains mean anything.
    phase = chains * (1 / (amplitude + 1e-9))
    between_antennas = phase[:, 1:] * phase[:, :-1].conj()
    between_streams = phase[:, :, 1:] * phase[:, :, :1].conj()
    common = np.nansum(between_streams, axis=(1, 3), keepdims=True)
    without_common = between_streams * (common.conj() * (1 / (np.abs(common) + 1e-9)))
    first, second = np.nonzero(np.arange(len(antennas))[:, None] < np.arange(len(antennas)))
    arrival = np.mean(chains[:, first] * chains[:, second].conj(), axis=3)
    lags = np.ceil(_LAGS * (subcarriers - 1)).astype(int)
    spectra = values.reshape(len(values), -1, subcarriers)
    conjugates = spectra.conj()
    coherence = [
        np.abs((spectra[..., lag:] * conjugates[..., : subcarriers - lag]).sum(axis=(1, 2))).sum()
        / spectra[..., lag:].size
        for lag in lags
    ]
    complete = values.shape[1:3] == (len(antennas), streams)
    by_antenna = values.reshape(len(values), len(rows), -1)
    strengths = np.linalg.eigvalsh(by_antenna @ by_antenna.conj().swapaxes(1, 2)).mean(axis=0)
    kinds = [
        log_amplitude,
        log_amplitude - log_amplitude.mean(axis=-1, keepdims=True),
        level + (power_dbm.mean() if len(power_dbm) else np.nan) / _DB_PER_NEPER,
        # A sender's streams may come up half a turn apart after each restart.
        _bands(np.mean([np.square(between_streams), without_common], axis=1)),
        arrival.mean(axis=0),
        # A fourth power is blind to the quarter turns by which some chips' antennas jump.
        _bands(np.mean(np.square(np.square(between_antennas)), axis=0)),
        np.mean(np.square(np.square(arrival)) * (np.abs(arrival) + 1e-3) ** -3, axis=0),
        np.log(1.02 - np.minimum(coherence, 1)),  # Grows with the delay spread.
        _echoes(spectra, window.subcarriers),
        # Paths from many directions make the antennas differ, and a line of sight does not.
        np.log(strengths / strengths.sum() + 1e-4) if complete else np.full(len(antennas), np.nan),
        np.abs(arrival.mean(axis=0)),
    ]
    return [_flat(kind) for kind in kinds]


def shows_motion(window: Csi) -> bool:
    """Whether the fading changes within the window, as it does after a few centimetres."""
    values = window.values[:: (len(window) - 1) // _MOTION_PACKETS + 1]
    amplitude = np.nan_to_num(np.abs(values)).reshape(len(values), -1)
    amplitude /= np.linalg.norm(amplitude, axis=1, keepdims=True) + 1e-30
    change = np.square(amplitude - amplitude.mean(axis=0)).sum(axis=1)
    return bool(np.sort(change)[len(change) // 2] > _STILL_VARIANCE)


def _echoes(spectra: np.ndarray, subcarriers: np.ndarray) -> np.ndarray:
    """Log power by delay about the strongest path, from (packets, chains, subcarriers)."""
    every = len(subcarriers) // 64 + 1
    power = np.square(
        np.abs(spectra[..., ::every] @ _to_delays(tuple(subcarriers[::every].tolist())))
    ).sum(axis=1)
    delays = (power.argmax(axis=1)[:, None] + _ECHO_STEPS) % power.shape[1]
    profile = np.take_along_axis(power, delays, axis=1).mean(axis=0) + 1e-9
    return np.log(profile / profile.sum())


@lru_cache(maxsize=16)
def _to_delays(subcarriers: tuple[int, ...]) -> np.ndarray:
    """A windowed inverse Fourier transform, in half steps of what the band resolves."""
    steps = max(2 * len(subcarriers), 2)
    gap = max(np.ptp(subcarriers), 1) / max(len(subcarriers) - 1, 1)
    waves = np.exp(2j * np.pi * np.outer(subcarriers, np.arange(steps)) / (steps * round(gap)))
    return (np.hanning(len(subcarriers) + 2)[1:-1, None] * waves).astype(np.complex64)


def _bands(values: np.ndarray) -> np.ndarray:
    """Averages the last axis down to at most _BANDS."""
    if values.shape[-1] <= _BANDS:
        return values
    edges = np.linspace(0, values.shape[-1], _BANDS + 1).astype(int)
    return np.add.reduceat(values, edges[:-1], axis=-1) * (1 / np.diff(edges))


def _flat(values: np.ndarray) -> np.ndarray:
    parts = [values.real, values.imag] if np.iscomplexobj(values) else [values]
    return np.ravel(parts).astype(np.float32)

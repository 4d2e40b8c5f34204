"""What stays the same in CSI through gain control, clock offsets and phase jumps."""

import numpy as np

from wivi.signals.csi import Csi

_MAX_PACKETS, _BANDS = 64, 30
_LAGS = np.array([1, 2, 4, 8, 14]) / 30
"""As shares of the bandwidth."""
_DB_PER_NEPER = 8.686


def csi_features(window: Csi, antennas: tuple[int, ...], streams: int) -> list[np.ndarray] | None:
    """Several kinds of feature, each flat, for a card with these antennas and streams.

    What the window lacks is NaN. Which kinds hold from day to day depends on the chip and the
    building, so training weighs them. None if no packet carries a signal.
    """
    window = window[:: len(window) // _MAX_PACKETS + 1]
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
    log_amplitude = _bands(np.median(np.log(amplitude + 0.05), axis=0))
    power_dbm = window.power_dbm[np.isfinite(window.power_dbm)]
    level = np.log(np.mean(amplitude**2, axis=(0, 3)) + 1e-4) / 2
    # The clocks turn all chains of a packet alike, so only phases between chains mean anything.
    phase = chains * (1 / (amplitude + 1e-9))
    between_antennas = phase[:, 1:] * phase[:, :-1].conj()
    between_streams = phase[:, :, 1:] * phase[:, :, :1].conj()
    common = np.nansum(between_streams, axis=(1, 3), keepdims=True)
    without_common = between_streams * np.exp(-1j * np.angle(common))
    first, second = np.triu_indices(len(antennas), 1)
    arrival = np.mean(chains[:, first] * chains[:, second].conj(), axis=3)
    lags = np.unique(np.ceil(_LAGS * (subcarriers - 1)).astype(int))
    coherence = [
        np.abs(np.mean(values[..., lag:] * values[..., : subcarriers - lag].conj(), (1, 2, 3)))
        for lag in lags
    ]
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
        np.log(1.02 - np.minimum(np.mean(coherence, axis=1), 1)),  # Grows with the delay spread.
    ]
    return [_flat(kind) for kind in kinds]


def _bands(values: np.ndarray) -> np.ndarray:
    """Averages the last axis down to at most _BANDS."""
    edges = np.linspace(0, values.shape[-1], min(_BANDS, values.shape[-1]) + 1).astype(int)
    return np.add.reduceat(values, edges[:-1], axis=-1) * (1 / np.diff(edges))


def _flat(values: np.ndarray) -> np.ndarray:
    parts = [values.real, values.imag] if np.iscomplexobj(values) else [values]
    return np.ravel(parts).astype(np.float32)

"""The CSI time-frequency characteristic map (equations 1 and 2)."""

from collections.abc import Callable, Sequence

import numpy as np

from wivi.model.manifest import CsiLink
from wivi.signals.csi import Csi
from wivi.signals.windows import join_windows

PACKETS = SUBCARRIERS = 30
"""The paper's M and N."""

Picture = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""(packets, antennas, streams, subcarriers) CSI and the subcarriers' indices, to
(branches, channels, packets, subcarriers): what a CNN sees, before scaling."""


def calibrated_phase(values: np.ndarray, subcarriers: np.ndarray) -> np.ndarray:
    """(..., subcarriers) phase, unwrapped, less the line through its ends and less its mean."""
    phase = np.unwrap(np.angle(values))
    index = subcarriers.astype(float)
    slope = (phase[..., -1:] - phase[..., :1]) / max(index[-1] - index[0], 1)
    level = phase - slope * index
    return level - level.mean(axis=-1, keepdims=True)


def as_channels(matrices: np.ndarray) -> np.ndarray:
    """(packets, antennas, streams, subcarriers) to (T links, packets, subcarriers)."""
    return matrices.reshape(len(matrices), -1, matrices.shape[-1]).swapaxes(0, 1)


def amplitude_and_phase(values: np.ndarray, subcarriers: np.ndarray) -> np.ndarray:
    """The paper's `Picture`: T amplitude matrices, then T phase matrices."""
    return np.stack([as_channels(abs(values)), as_channels(calibrated_phase(values, subcarriers))])


def packets_of(link: CsiLink, windows: Sequence[Csi]) -> Csi | None:
    """The link's usable packets, oldest first. An unnamed sender or receiver matches any."""
    shape = (link.antennas, link.streams, link.subcarriers)
    fitting = [window for window in windows if len(window) and window.values.shape[1:] == shape]
    named = (link.sender, link.receiver)
    fitting = [w for w in fitting if w.link == named] or [
        w
        for w in fitting
        if all(a == b or not (a and b) for a, b in zip(w.link, named, strict=True))
    ]
    if not fitting:
        return None
    joined = join_windows(sorted(fitting, key=lambda window: window.stamp_s))[0]
    usable = np.isfinite(joined.values).all(axis=(1, 2, 3)) & joined.values.any(axis=(1, 2, 3))
    return joined[usable] if usable.any() else None


def csi_map(
    links: Sequence[CsiLink],
    windows: Sequence[Csi],
    take: int = 0,
    picture: Picture = amplitude_and_phase,
) -> np.ndarray:
    """(branches, channels, 30, 30) float32 in [0, 1]; the channels of a silent link are zero.

    Take 0 holds the newest 30 packets, take 1 those before, and so on. Too few are repeated.
    """
    maps = []
    for link in links:
        if csi := packets_of(link, windows):
            packets = (np.arange(PACKETS) - (take + 1) * PACKETS) % len(csi)
            matrices = picture(csi.values[packets], csi.subcarriers)
        else:
            silence = np.zeros((PACKETS, link.antennas, link.streams, link.subcarriers))
            matrices = picture(silence, np.arange(link.subcarriers))
        columns = np.linspace(0, link.subcarriers - 1, SUBCARRIERS).round().astype(int)
        maps.append(_min_max(matrices[..., columns]))
    return np.concatenate(maps, axis=1, dtype=np.float32)


def _min_max(matrices: np.ndarray) -> np.ndarray:
    raised = matrices - matrices.min(axis=(-2, -1), keepdims=True)
    span = raised.max(axis=(-2, -1), keepdims=True)
    return raised / np.where(span > 0, span, 1)

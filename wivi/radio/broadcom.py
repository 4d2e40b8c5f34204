"""The FFT bins of Broadcom's chips, as Nexmon and WiROS pass them on."""

import numpy as np

from wivi.radio.tones import LEGACY

BINS = (64, 128, 256)
"""At 20, 40 and 80 MHz."""
_BLOCK = 64
_FILLED_ABOVE = 0.01
"""In the sample captures, filled blocks are within 14 dB of the strongest, empty ones 25 below."""


def unpack_integers(data: bytes) -> np.ndarray:
    """(bins,) complex64 from the 4339 and the 43455c0."""
    return np.frombuffer(data, "<i2").astype(np.float32).view(np.complex64)


def unpack_floats(data: bytes, exponent_bits: int, magnitude_bits: int) -> np.ndarray:
    """(bins,) complex64 from the 4358 and the 4366c0, whose two parts share an exponent."""
    words = np.frombuffer(data, "<i4")[:, None]
    exponent = words << 32 - exponent_bits >> 32 - exponent_bits
    parts = words >> np.array([exponent_bits + magnitude_bits + 1, exponent_bits], np.int32)
    signed = (parts & (1 << magnitude_bits) - 1) * (1 - 2 * (parts >> magnitude_bits & 1))
    return np.ldexp(signed.astype(np.float32), exponent).view(np.complex64)[:, 0]


def filled_subcarriers(bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ascending (antennas, streams, bins) to the values and indices that the frame filled.

    The chip does not say what kind of frame it heard. So this keeps, in each 20 MHz, the 48
    subcarriers that carry data in every kind; the firmware overwrites none of those. A frame
    narrower than the channel leaves noise in the other blocks.
    """
    count = bins.shape[-1] // _BLOCK
    blocks = bins.reshape(*bins.shape[:2], count, _BLOCK)[..., LEGACY.data + _BLOCK // 2]
    # Neighbouring subcarriers agree in a channel, and cancel in noise.
    power = abs((blocks[..., 1:] * blocks[..., :-1].conj()).sum(axis=-1)).sum(axis=(0, 1))
    filled = np.flatnonzero(power >= _FILLED_ABOVE * power.max())
    width = next(width for width in (1, 2, 4) if filled[0] // width == filled[-1] // width)
    kept = np.arange(width) + filled[0] // width * width
    centres = _BLOCK * kept - _BLOCK * (count - 1) // 2
    return blocks[:, :, kept].reshape(*bins.shape[:2], -1), (centres[:, None] + LEGACY.data).ravel()

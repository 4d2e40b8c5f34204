"""CSI written as each tool writes it, from the formats' descriptions and not from the decoders."""

import struct

import numpy as np

from wivi.signals.csi import Csi

SENDER = "02:00:00:00:00:01"


def _mirrored(last, *without):
    return tuple(k for k in range(-last, last + 1) if k and abs(k) not in without)


SHAPES = {
    "intel": (3, 2, (*range(-28, 0, 2), -1, *range(1, 28, 2), 28)),
    "nexmon": (2, 2, _mirrored(26, 7, 21)),
    "esp32": (1, 1, tuple(k for k in _mirrored(26) if k != 1)),
    "feitcsi": (2, 1, _mirrored(28, 7, 21)),
    "atheros": (3, 2, _mirrored(28)),
    "picoscenes": (3, 2, _mirrored(28)),
}
"""Antennas, streams and the subcarriers that come out again."""


def channel(format, packets=6, sender=SENDER, seed=0, subcarriers=None):
    """Whole numbers that every format can hold, a packet every 10 ms."""
    antennas, streams, usual = SHAPES[format]
    subcarriers = np.array(subcarriers or usual, np.int16)
    rng = np.random.default_rng(seed)
    gains = rng.uniform(40, 100, (packets, antennas, streams, 1))
    phases = rng.uniform(0, 6, gains.shape) + rng.uniform(-0.3, 0.3, gains.shape) * subcarriers
    return Csi(
        np.round(gains * np.exp(1j * phases)).astype(np.complex64),
        subcarriers,
        np.arange(packets) / 100,
        rng.integers(-70, -40, packets).astype(np.float32),
        tuple(range(antennas)),
        sender,
    )


def records(format, csi, **options):
    """The bytes of each packet."""
    write = globals()[f"{format}_record"]
    return [write(csi[index : index + 1], **options) for index in range(len(csi))]


def capture(format, csi, **options):
    return (pcap_header() if format == "nexmon" else b"") + b"".join(
        records(format, csi, **options)
    )


def intel_record(csi, order=(1, 2, 0), noise_dbm=-90, rate=0x101, frame=True):
    """`order` holds the index, along the receive axis, of each chain's antenna."""
    values = csi.values[0][list(order)]
    chains, streams, _ = values.shape
    parts = _parts(values.transpose(2, 0, 1), "i1").reshape(30, -1).view(np.uint8)
    bits = np.pad(np.unpackbits(parts, axis=1, bitorder="little"), [(0, 0), (3, 0)])
    payload = np.packbits(bits.ravel(), bitorder="little").tobytes()
    antennas = sum(csi.antennas[index] << 2 * chain for chain, index in enumerate(order))
    agc = 40 - 44 - round(float(csi.power_dbm[0]))
    fields = chains, streams, 40, 0, 0, noise_dbm, agc, antennas, len(payload), rate
    bodies = [b"\xbb" + struct.pack("<I4x5BbBB2H", _clock_us(csi), *fields) + payload]
    if frame:
        bodies.insert(0, b"\xc1" + _frame(csi))
    return b"".join(struct.pack(">H", len(body)) + body for body in bodies)


def nexmon_datagrams(csi, chip=b"\x65\x00", bins=64, sequence=0):
    """Garbage fills the null bins, as on the real chips."""
    chanspec = 36 | {64: 2, 128: 3, 256: 4}[bins] << 11
    for core, stream in np.ndindex(csi.values.shape[1:3]):
        values = np.ones(bins, np.complex64)
        values[[0, 1, 2] if bins > 64 else [0, 28, 29, 30]] = 200 - 250j
        values[csi.subcarriers] = csi.values[0, core, stream]
        parts = _parts(values, "<i2")
        if bits := {b"\xad\xde": (5, 9), b"\x6a\x00": (6, 12)}.get(chip):
            # Twice the magnitude, and an exponent of -1.
            real, imaginary = (2 * abs(parts.astype(int)) | (parts < 0) << bits[1] - 1).T
            parts = ((real << bits[1] | imaginary) << bits[0] | (1 << bits[0]) - 1).astype("<u4")
        fields = int(csi.power_dbm[0]), 0x88, _address(csi), sequence, core | stream << 3, chanspec
        yield b"\x11\x11" + struct.pack("<bB6s3H", *fields) + chip + parts.tobytes()


def pcap_header(order="<", nanoseconds=False, link=1):
    magic = 0xA1B23C4D if nanoseconds else 0xA1B2C3D4
    return struct.pack(order + "I2H8x2I", magic, 2, 4, 65535, link)


def nexmon_record(csi, order="<", nanoseconds=False, link_header=14, **options):
    seconds, ticks = divmod(_clock_us(csi), 1_000_000)
    written = b""
    for datagram in nexmon_datagrams(csi, **options):
        udp = struct.pack(">4H", 5500, 5500, 8 + len(datagram), 0) + datagram
        frame = bytes(link_header) + b"\x45" + bytes(19) + udp
        stamp = 1_700_000_000 + seconds, ticks * (1000 if nanoseconds else 1)
        written += struct.pack(order + "4I", *stamp, len(frame), len(frame)) + frame
    return written


def esp32_record(csi, columns=26, secondary_channel=0):
    bins = np.zeros(128 if columns == 15 else 64, np.complex64)
    ascending = columns == 15 or secondary_channel
    bins[csi.subcarriers + (len(bins) // 2 if ascending else 0)] = csi.values[0, 0, 0]
    bins[:2] = 67 + 48j
    numbers = [str(number) for number in _parts(bins, int)[:, ::-1].ravel()]
    start = f"CSI_DATA,7,{csi.sender.upper()},{int(csi.power_dbm[0])},11"
    if columns == 15:
        return f'{start},-96,32,4,6,{_clock_us(csi)},47,0,256,0,"[{",".join(numbers)}]"\n'.encode()
    start += f",1,4,0,1,1,1,1,0,0,-97,2,6,{secondary_channel},{_clock_us(csi)},0,1554,0"
    if columns == 25:
        return f'{start},128,1,"[{",".join(numbers)}]"\r\n'.encode()
    return f"{start},0,2.6,384,[{' '.join(numbers)} ]\n".encode()


def feitcsi_record(csi):
    values = np.zeros((*csi.values.shape[1:3], 57), np.complex64)
    values[..., csi.subcarriers + 28] = csi.values[0]
    payload = _parts(np.delete(values, 28, axis=2), "<i2").tobytes()
    header = bytearray(272)
    struct.pack_into("<I", header, 0, len(payload))
    struct.pack_into("<2B4xI", header, 46, *values.shape[:2], 56)
    struct.pack_into("<2I6s", header, 60, -int(csi.power_dbm[0]), 0, _address(csi))
    struct.pack_into("<2I", header, 88, _clock_us(csi), 2 << 8)
    return bytes(header) + payload


def atheros_record(csi, order="<"):
    antennas, streams, tones = csi.values.shape[1:]
    payload, frame = _ten_bits(csi.values[0].transpose(2, 0, 1)), _frame(csi)
    fields = len(payload), 2437, tones, antennas, streams, int(csi.power_dbm[0]) + 95, len(frame)
    body = struct.pack(order + "Q2H4x4B3xH", _clock_us(csi), *fields) + payload + frame
    return struct.pack(order + "H", len(body)) + body


def picoscenes_record(csi, version=2):
    """As from an Atheros 9300."""

    def segment(name, version, content):
        body = bytes([len(name)]) + name + struct.pack("<H", version) + content
        return struct.pack("<I", len(body)) + body

    antennas, streams, tones = csi.values.shape[1:]
    payload = _ten_bits(csi.values[0].T)
    basic = struct.pack("<HQ11x2b3x", 0x9300, _clock_us(csi), -95, int(csi.power_dbm[0]) + 95)
    band = 1, 20, 2_437_000_000, 20_000_000, 312_500
    fields = 0x9300, *band, tones, streams, antennas, 0, 0, 0, len(payload)
    body = b"\x15\x03\x15\x20\x01\x00\x02" + segment(b"RxSBasic", 1, basic)
    body += segment(b"CSI", version, struct.pack("<HbH2QIH4BhI", *fields) + payload) + _frame(csi)
    return struct.pack("<I", len(body)) + body


def _ten_bits(values):
    numbers = _parts(values, int)[..., ::-1].reshape(-1, 1)
    return np.packbits(numbers >> np.arange(10) & 1, bitorder="little").tobytes()


def _parts(values, dtype):
    return np.stack([values.real, values.imag], axis=-1).round().astype(dtype)


def _clock_us(csi):
    """Half a second before the counter overflows, at stamp 0."""
    return (round(csi.stamps_s[0] * 1e6) - 500_000) % 2**32


def _address(csi):
    return bytes.fromhex(csi.sender.replace(":", ""))


def _frame(csi):
    return b"\x88\x01\x00\x00" + b"\xff" * 6 + _address(csi) + bytes(14)

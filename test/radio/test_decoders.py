"""Every decoder on written packets: whole, in pieces, and damaged."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from radio import writers

from wivi.radio import feitcsi, tones
from wivi.radio.capture import DECODERS, decode, read_capture
from wivi.radio.nexmon import pcap_record
from wivi.signals.windows import join_windows

every_format = pytest.mark.parametrize("format", DECODERS)
RECORDS = {format: writers.records(format, writers.channel(format)) for format in DECODERS}


def assert_same(found, written, scaled=False):
    values = found.values
    if scaled:
        values = values * abs(written.values[:, :1, :1, :1] / values[:, :1, :1, :1])
    np.testing.assert_allclose(values, written.values, atol=1e-3)
    np.testing.assert_array_equal(found.subcarriers, written.subcarriers)
    np.testing.assert_allclose(found.power_dbm, written.power_dbm, atol=1e-4)
    assert (found.sender, found.antennas) == (written.sender, written.antennas)
    assert (found.values.dtype, found.subcarriers.dtype) == (np.complex64, np.int16)


@pytest.mark.parametrize(
    ("format", "options"),
    [
        *[(format, {}) for format in DECODERS],
        ("nexmon", {"chip": b"\x01\x00"}),
        ("nexmon", {"chip": b"\xad\xde"}),
        ("nexmon", {"chip": b"\x6a\x00"}),
        ("esp32", {"columns": 25}),
        ("esp32", {"columns": 25, "secondary_channel": 2}),
        ("atheros", {"order": ">"}),
    ],
)
def test_written_packets_are_recognised_and_read_back(tmp_path, format, options):
    csi = writers.channel(format)
    (tmp_path / "capture").write_bytes(writers.capture(format, csi, **options))
    capture = read_capture(tmp_path / "capture")
    assert (capture.format, capture.packets, capture.dropped) == (format, 6, 0)
    assert_same(capture.windows[0], csi, scaled=format == "intel")
    np.testing.assert_allclose(capture.windows[0].stamps_s, csi.stamps_s, atol=1e-9)


@every_format
def test_each_sender_gets_a_window_of_its_own(format):
    other = writers.records(format, writers.channel(format, 2, "02:00:00:00:00:02"))
    windows = decode(format, b"".join(RECORDS[format][:3] + other + RECORDS[format][3:])).windows
    assert [(csi.sender[-1], len(csi)) for csi in windows] == [("1", 6), ("2", 2)]


@pytest.mark.parametrize("format", ["intel", "esp32", "feitcsi"])
def test_time_runs_on_when_the_chips_clock_overflows_or_resets(format):
    csi = replace(writers.channel(format, 5), stamps_s=np.array([0, 0.4, 0.8, 0.6, 0.7]))
    (found,) = decode(format, writers.capture(format, csi)).windows
    np.testing.assert_allclose(found.stamps_s, [0, 0.4, 0.8, 0.8, 0.9])


@every_format
@given(sizes=st.lists(st.integers(1, 700), max_size=12))
def test_the_way_that_bytes_are_split_does_not_matter(format, sizes):
    data = (writers.pcap_header() if format == "nexmon" else b"") + b"".join(RECORDS[format])
    decoder, ends = DECODERS[format](), np.cumsum([0, *sizes, len(data)])
    bursts = [csi for a, b in pairwise(ends) for csi in decoder.feed(data[a:b])]
    (found,) = join_windows(bursts + decoder.finish())
    (whole,) = decode(format, data).windows
    assert_same(found, whole)
    np.testing.assert_array_equal(found.stamps_s, whole.stamps_s)
    assert decoder.dropped == 0


@every_format
@given(garbage=st.binary(min_size=2, max_size=300), at=st.integers(0, 6))
def test_garbage_between_packets_loses_none(format, garbage, at):
    records = RECORDS[format]
    capture = decode(format, b"".join([*records[:at], garbage, *records[at:]]))
    assert capture.packets == 6
    assert capture.dropped == 1 or format == "esp32"  # There, other lines are the board's log.


@every_format
@given(lost=st.integers(4, 150), at=st.integers(0, 5))
@example(lost=27, at=1)  # Just the length of the next Intel packet's frame.
def test_a_cut_packet_is_dropped_and_counted(format, lost, at):
    records = list(RECORDS[format])
    records[at] = records[at][:-lost]
    capture = decode(format, b"".join(records))
    assert capture.packets == 5 and capture.dropped >= 1
    (whole,) = decode(format, b"".join(RECORDS[format])).windows
    assert_same(capture.windows[0], whole[np.arange(6) != at])


@every_format
@given(
    edits=st.lists(st.tuples(st.integers(0, 900), st.integers(0, 255)), max_size=20),
    pieces=st.permutations(range(8)),
    tail=st.binary(max_size=400),
)
def test_shuffled_and_altered_bytes_give_only_sound_windows(format, edits, pieces, tail):
    data = np.frombuffer(b"".join(RECORDS[format]), np.uint8).copy()
    for at, value in edits:
        data[at] = value
    parts = np.array_split(data, 8)
    shuffled = b"".join(parts[index].tobytes() for index in pieces)
    for csi in decode(format, data.tobytes() + shuffled + tail).windows:
        assert csi.values.shape == (len(csi.stamps_s), len(csi.antennas), *csi.values.shape[2:])
        assert len(csi) and np.isfinite(csi.values).all() and (np.diff(csi.subcarriers) > 0).all()


@every_format
def test_endless_garbage_is_not_kept(format):
    decoder = DECODERS[format]()
    for _ in range(8):
        assert decoder.feed(b"CSI_DATA," + bytes(100_000)) == []
    assert len(decoder._pending) < 300_000


def test_two_intel_chains_may_be_antennas_a_and_c():
    csi = writers.channel("intel")
    csi = replace(csi, values=csi.values[:, :2], antennas=(0, 2))
    (found,) = decode("intel", writers.capture("intel", csi, order=(1, 0))).windows
    assert_same(found, csi, scaled=True)


def test_an_intel_packet_at_40_mhz_has_its_own_window():
    csi = writers.channel("intel")
    data = writers.capture("intel", csi, frame=False) + writers.intel_record(csi, rate=0x901)
    windows = decode("intel", data).windows
    assert [(len(csi), csi.subcarriers[-1]) for csi in windows] == [(6, 28), (1, 58)]


def test_a_big_endian_pcap_of_any_interface_in_nanoseconds_is_read():
    csi, options = writers.channel("nexmon"), {"order": ">", "nanoseconds": True}
    records = writers.records("nexmon", csi, link_header=20, **options)
    (found,) = decode(
        "nexmon", writers.pcap_header(link=276, **options) + b"".join(records)
    ).windows
    assert_same(found, csi)
    np.testing.assert_allclose(found.stamps_s, csi.stamps_s)


def test_a_nexmon_packet_that_lost_a_datagram_is_dropped():
    csi = writers.channel("nexmon")
    datagrams = [d for n in range(3) for d in writers.nexmon_datagrams(csi[n:], sequence=n)]
    del datagrams[5]
    capture = decode("nexmon", b"".join(pcap_record(datagram, 0) for datagram in datagrams))
    assert capture.dropped == 1
    assert_same(capture.windows[0], csi[np.array([0, 2])])


@pytest.mark.parametrize("centres", [(-96, -32, 32, 96), (32, 96), (-32,)])
def test_nexmon_finds_the_part_of_80_mhz_that_a_frame_fills(centres):
    filled = [centre + k for centre in centres for k in writers.SHAPES["nexmon"][2]]
    csi = writers.channel("nexmon", subcarriers=filled)
    assert_same(decode("nexmon", writers.capture("nexmon", csi, bins=256)).windows[0], csi)


def test_the_esp32_c5_gives_every_second_subcarrier_with_12_bits():
    head = "CSI_DATA,7,aa:bb:cc:dd:ee:01,-48,11,-96,20,30,36,123456,83,0"
    array = ",".join(str(value) for value in range(-2000, 2160, 80))
    lines = [f'{head},{length},0,"[{array}]"\n' for length in (52, 106)]
    capture = decode("esp32", "".join(lines).encode())
    (csi,) = capture.windows
    assert csi.subcarriers.tolist() == [k for k in range(-26, 27, 2) if k]
    assert (csi.values[0, 0, 0, 0], csi.frequency_mhz) == (-1920 - 2000j, 5180)
    assert (len(csi), capture.dropped) == (1, 1)  # The second line has lost values.


def test_the_esp32_c6_dialect_is_read():
    csi = writers.channel("esp32", subcarriers=[k for k in range(-58, 59) if abs(k) > 1])
    assert_same(decode("esp32", writers.capture("esp32", csi, columns=15)).windows[0], csi)


@pytest.mark.parametrize(("whole", "damaged"), [(b" 0 0 ", b" "), (b",11,1,", b",111,")])
def test_an_esp32_line_that_lost_a_pair_of_values_or_a_column_is_dropped(whole, damaged):
    line = RECORDS["esp32"][0]
    capture = decode("esp32", b"I (612) wifi: connected\n" + line.replace(whole, damaged, 1) + line)
    assert (capture.packets, capture.dropped) == (1, 1)


def test_the_padding_and_the_turned_tones_of_160_mhz_are_undone():
    half = np.r_[-np.ones(58), np.ones(184)]
    real = np.r_[half, np.full(14, 999), half]
    payload = np.column_stack([real, 0 * real]).astype("<i2").tobytes()
    values, subcarriers = feitcsi.unpack(payload, 1, 1, tones.SPACING_HZ)
    assert values.shape == (1, 1, 468) and (values == 1).all()
    assert (subcarriers[0], subcarriers[233], subcarriers[234]) == (-250, -6, 6)

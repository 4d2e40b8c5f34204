"""Real captures: their packets, and their values beside csiread's."""

import json
import os

import numpy as np
import pytest
from radio import writers
from typer.testing import CliRunner

from wivi import WiviError
from wivi.radio import intel
from wivi.radio.capture import read_capture
from wivi.radio.esp32 import split_line
from wivi_cli.main import app

PACKETS = {
    "intel/d06_p01_l03.dat": 678,
    "intel/example.dat": 26,
    "intel/log.all_csi.6.7.6.dat": 29,
    "intel/los_100.dat": 1377,
    "intel/sample_0x5_64_3000.dat": 2998,
    "nexmon/example_43455c0.pcap": 566,
    "nexmon/example_4358.pcap": 1,
    "nexmon/example_4366c0.pcap": 293,
    "nexmon/test_265_1_100.pcap": 100,
    "esp32/espcsi_15_columns.csv": 1,
    "esp32/espcsi_25_columns.csv": 14,
    "esp32/example_data.csv": 60,
    "esp32/example_100hz_pitraffic.csv": 833,
    "feitcsi/HESU160_5500.csi": 26,
    "feitcsi/HESU20_5500.csi": 28,
    "feitcsi/HT20_2452.csi": 48,
    "feitcsi/HT40_2452.csi": 34,
    "feitcsi/VHT80_5500.csi": 40,
    "atheros/ath_csi_1.dat": 401,
    "picoscenes/picoscenes_ax200_example.csi": 885,
    "picoscenes/picoscenes_iwl5300_example.csi": 112,
}


def names(format):
    return [name for name in PACKETS if name.startswith(format)]


@pytest.fixture
def captures(data):
    return data / "captures"


@pytest.fixture
def csiread():
    return pytest.importorskip("csiread")


@pytest.mark.parametrize("name", PACKETS)
def test_a_capture_is_recognised_counted_and_clean(captures, name):
    capture = read_capture(captures / name)
    assert (capture.format, capture.packets) == (name.split("/")[0], PACKETS[name])
    assert capture.dropped == ("d06" in name or "100hz" in name)
    for csi in capture.windows:
        assert (np.diff(csi.subcarriers) > 0).all() and 0 not in csi.subcarriers
        assert (np.diff(csi.stamps_s) >= 0).all()
    amplitude = abs(capture.windows[0].values).mean(axis=(0, 1, 2))
    assert (
        amplitude.min() / np.median(amplitude) > 0.02 and amplitude.max() < 3.5 * amplitude.mean()
    )


@pytest.mark.parametrize("name", names("intel"))
def test_intel_logs_decode_as_csiread_decodes_them(captures, csiread, name):
    oracle = csiread.Intel(str(captures / name), 3, 3, if_report=False)
    oracle.read()
    log = np.fromfile(captures / name, np.uint8)
    starts, headers = intel.find_records(log)
    power_dbm = oracle.get_total_rss().copy()
    oracle = csiread.Intel(str(captures / name), 3, 3, if_report=False)  # It sums into a buffer.
    oracle.read()
    scaled = oracle.get_scaled_csi()
    antennas = [tuple(sorted(order[:n])) for order, n in zip(oracle.perm, oracle.Nrx, strict=True)]
    for csi in read_capture(captures / name).windows:
        chains, streams = csi.values.shape[1:3]
        rows = np.array([each == csi.antennas for each in antennas]) & (oracle.Ntx == streams)

        def ours(values, rows=rows, csi=csi, streams=streams):
            return values[rows][:, :, csi.antennas, :streams].transpose(0, 2, 3, 1)

        payloads = starts[rows] + intel.HEADER.itemsize
        raw = intel.unpack(log, payloads, headers["order"][rows], chains, streams) @ [1, 1j]
        np.testing.assert_array_equal(raw, ours(oracle.csi))
        np.testing.assert_allclose(csi.values, ours(scaled), rtol=1e-5)
        np.testing.assert_allclose(csi.power_dbm, power_dbm[rows], rtol=1e-6)
        assert csi.sender == (bytes(oracle.addr_src[0].tolist()).hex(":") if "0x5" in name else "")


@pytest.mark.parametrize("name", names("nexmon"))
def test_nexmon_captures_decode_as_csiread_decodes_them(captures, csiread, name):
    chip, width_mhz = ("43455c0", 20) if "265" in name else (name[15:-5], 80)
    oracle = csiread.Nexmon(str(captures / name), chip, width_mhz, if_report=False)
    oracle.read()
    (csi,) = read_capture(captures / name).windows
    ours, theirs = csi.values.reshape(oracle.count, -1), oracle.csi[:, csi.subcarriers]
    if chip == "43455c0":
        np.testing.assert_array_equal(ours, theirs)
    else:  # csiread scales each row by a power of two, and truncates.
        scale = 2 ** np.round(np.log2(abs(theirs).sum(axis=1) / abs(ours).sum(axis=1)))
        for part in (np.real, np.imag):
            np.testing.assert_array_equal(np.trunc(part(ours) * scale[:, None]), part(theirs))


def test_a_narrow_nexmon_frame_keeps_only_its_part_of_the_band(captures):
    spans = [read_capture(captures / name).windows[0].subcarriers for name in names("nexmon")]
    assert [(k[0], k[-1]) for k in spans] == [(-122, -6), (-122, 122), (-122, -70), (-26, 26)]


def test_esp32_lines_decode_as_csiread_decodes_them(captures, csiread, tmp_path):
    lines = (captures / "esp32/example_data.csv").read_bytes().splitlines(keepends=True)[1:]
    (tmp_path / "lines.csv").write_bytes(b"".join(lines))
    oracle = csiread.ESP32(str(tmp_path / "lines.csv"), if_report=False)
    oracle.read()
    np.testing.assert_array_equal([split_line(line).bins for line in lines], oracle.csi[:, :64])
    (csi,) = read_capture(tmp_path / "lines.csv").windows
    np.testing.assert_array_equal(csi.values[:, 0, 0], oracle.csi[:, csi.subcarriers % 64])


def test_atheros_logs_decode_as_csiread_decodes_them(captures, csiread):
    oracle = csiread.Atheros(str(captures / "atheros/ath_csi_1.dat"), 3, 2, if_report=False)
    oracle.read()
    (csi,) = read_capture(captures / "atheros/ath_csi_1.dat").windows
    np.testing.assert_array_equal(csi.values, oracle.csi.transpose(0, 2, 3, 1))


def test_picoscenes_frames_of_an_intel_5300_decode_as_csiread_decodes_them(captures, csiread):
    path = captures / "picoscenes/picoscenes_iwl5300_example.csi"
    oracle = csiread.Picoscenes(str(path), {"CSI": (30, 2, 2)}, if_report=False)
    oracle.read()
    info = oracle.raw["CSI"]["Info"]
    rows = (info["NumTx"] == 2) & (info["ANTSEL"] == 0b010010)
    csi = read_capture(path).windows[1]
    assert csi.antennas == (0, 2)
    by_chain = oracle.raw["CSI"]["CSI"][rows].transpose(0, 2, 3, 1)
    np.testing.assert_array_equal(csi.values, by_chain[:, ::-1])
    np.testing.assert_array_equal(csi.power_dbm, oracle.raw["RxSBasic"]["RSSI"][rows])


def test_picoscenes_frames_of_an_ax200_match_csiread_where_it_skips_the_right_bins(
    captures, csiread
):
    path = captures / "picoscenes/picoscenes_ax200_example.csi"
    oracle = csiread.Picoscenes(str(path), {"CSI": (56, 2, 1)}, if_report=False)
    oracle.read()
    csi = read_capture(path).windows[0]
    theirs = oracle.raw["CSI"][oracle.raw["StandardHeader"]["Addr2"][:, 2] == 0xEA]
    _, here, there = np.intersect1d(csi.subcarriers, theirs["SubcarrierIndex"][0], True, True)
    assert len(set(here)) >= 49
    first = there < 52  # It pads the indices with the last one.
    np.testing.assert_array_equal(
        csi.values[:, 0, 0, here[first]], theirs["CSI"][:, there[first], 0, 0]
    )
    # csiread leaves pilots in the second antenna, where they show as dips.
    assert abs(np.diff(np.log(abs(csi.values[:, 1, 0]).mean(axis=0)))).max() < 0.2


@pytest.mark.parametrize("name", names("feitcsi"))
def test_feitcsi_phase_runs_smoothly_across_the_subcarriers(captures, name):
    (csi,) = read_capture(captures / name).windows
    steps = np.angle((csi.values[..., 1:] * csi.values[..., :-1].conj()).sum(axis=(0, 1, 2)))
    steps = steps[np.diff(csi.subcarriers) == 1]
    assert abs(steps - np.median(steps)).max() < 0.5


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "0 bytes"),
        (b"x,y\n1,2\n", "any known format"),
        (b"CSI_DATA,-30,[1 2]\n", "no whole ESP32 line"),
        (b"\x0a\x0d\x0d\x0a" + bytes(100), "editcap"),
        (writers.capture("picoscenes", writers.channel("picoscenes"), version=9), "version 4"),
    ],
    ids=["empty", "table", "columns", "pcapng", "newer"],
)
def test_a_file_without_csi_is_named(tmp_path, content, complaint):
    (tmp_path / "odd.dat").write_bytes(content)
    with pytest.raises(WiviError, match=f"odd.dat.*{complaint}"):
        read_capture(tmp_path / "odd.dat")


def test_missing_endless_and_absurdly_large_files_are_refused(tmp_path):
    with (tmp_path / "huge.dat").open("wb") as file:
        file.truncate(10**10)
    os.mkfifo(tmp_path / "pipe")
    for name, complaint in [("huge.dat", "limit"), ("pipe", "not a file"), ("gone", "No such")]:
        with pytest.raises(WiviError, match=complaint):
            read_capture(tmp_path / name)


def test_the_command_prints_json_or_a_table_and_draws_a_plot(tmp_path):
    path = tmp_path / "capture.pcap"
    path.write_bytes(writers.capture("nexmon", writers.channel("nexmon")))
    summary = json.loads(CliRunner().invoke(app, ["csi", str(path), "--json"]).stdout)
    assert (summary["format"], summary["packets"]) == ("nexmon", 6)
    assert summary["windows"][0]["frequency_mhz"] == 5180
    table = CliRunner().invoke(app, ["csi", str(path), "--plot", str(tmp_path / "csi.png")]).stdout
    assert table.startswith("nexmon: 6 packets in 0.05 s") and writers.SENDER in table
    assert (tmp_path / "csi.png").read_bytes().startswith(b"\x89PNG")

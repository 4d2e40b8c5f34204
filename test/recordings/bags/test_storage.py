from contextlib import suppress

import pytest
import zstandard
from bag_builder import STORE, Drive, write_db3, write_mcap
from hypothesis import given
from hypothesis import strategies as st
from rosbags.rosbag2 import StoragePlugin, Writer

from wivi import WiviError
from wivi.doctor.examination import examine
from wivi.recordings.inputs import open_recording

EVENTS = Drive(seconds=2).events()
WRITERS = {".mcap": write_mcap, ".db3": write_db3}


def content(path):
    recording = open_recording(path)
    samples = [
        (s.pose, [f.compressed() for f in s.observation.frames]) for s in recording.samples()
    ]
    return len(recording.traffic), samples


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    return {suffix: write(folder / f"run{suffix}", EVENTS) for suffix, write in WRITERS.items()}


@pytest.fixture(scope="module")
def expected(plain):
    count, samples = content(plain[".mcap"])
    assert count == len(EVENTS) and len(samples) > 3
    return count, samples


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("compression", ["none", "message", "file"])
def test_twelve_splits_without_metadata_read_as_one(tmp_path, expected, suffix, compression):
    size = len(EVENTS) // 12 + 1
    for index in range(12):
        events = EVENTS[index * size :][:size]
        path = tmp_path / f"run_{index}{suffix}"
        WRITERS[suffix](path, events, squeeze=compression == "message")
        if compression == "file":
            path.with_name(f"{path.name}.zstd").write_bytes(zstandard.compress(path.read_bytes()))
            if index < 11:  # The recorder was killed while it compressed the last.
                path.unlink()
    assert content(tmp_path) == expected


@pytest.mark.parametrize("chunks", ["ZSTD", "LZ4"])
def test_compressed_chunks(tmp_path, expected, chunks):
    assert content(write_mcap(tmp_path / "run.mcap", EVENTS, chunks=chunks)) == expected


@pytest.mark.parametrize("plugin", StoragePlugin)
def test_bags_from_another_writer(tmp_path, expected, plugin):
    with Writer(tmp_path / "run", version=9, storage_plugin=plugin) as writer:
        kinds = {topic: item.__msgtype__ for _, topic, item in EVENTS}
        topics = {t: writer.add_connection(t, kind, typestore=STORE) for t, kind in kinds.items()}
        for time_s, topic, item in EVENTS:
            writer.write(
                topics[topic], round(time_s * 1e9), STORE.serialize_cdr(item, kinds[topic])
            )
    assert content(tmp_path / "run") == expected


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_file_cut_by_a_kill_gives_what_is_whole(tmp_path, plain, expected, suffix, caplog):
    data = plain[suffix].read_bytes()
    (tmp_path / f"run_0{suffix}").write_bytes(data[: len(data) * 2 // 3])
    (tmp_path / f"run_1{suffix}").touch()
    count, samples = content(tmp_path)
    assert expected[0] / 2 < count < expected[0] and samples[:2] == expected[1][:2]
    assert "cut short" in caplog.text


def test_a_damaged_chunk_is_skipped(tmp_path, plain, expected, caplog):
    data = bytearray(plain[".mcap"].read_bytes())
    data[data.index(b"\x00\xc8" + bytes([45, 0, 200]) * 8)] ^= 1
    (tmp_path / "run.mcap").write_bytes(data)
    assert expected[0] - 40 < content(tmp_path / "run.mcap")[0] < expected[0]
    assert "damaged chunk" in caplog.text


@pytest.mark.parametrize("name", ["run.mcap", "run.db3", "run.db3.zstd"])
def test_other_files_are_refused_by_name(tmp_path, name):
    (tmp_path / name).write_text("This is no bag at all.")
    with pytest.raises(WiviError, match=name):
        open_recording(tmp_path / name)


@given(
    st.sampled_from(list(WRITERS)),
    st.lists(st.tuples(st.floats(0, 1), st.binary(min_size=1, max_size=9)), max_size=30),
    st.floats(0, 2),
)
def test_mangled_bytes_give_samples_or_a_message(tmp_path_factory, plain, suffix, edits, keep):
    data = bytearray(plain[suffix].read_bytes())
    for share, patch in edits:
        start = int(share * len(data))
        data[start : start + len(patch)] = patch
    path = tmp_path_factory.getbasetemp() / f"mangled{suffix}"
    path.write_bytes(data[: int(keep * len(data))])
    with suppress(WiviError):
        recording = open_recording(path)
        assert examine(recording)
        assert all(sample.observation for sample in recording.samples())

import fcntl
import os

import pytest

from wivi import WiviError
from wivi.model.folder import Model, file_name
from wivi.model.manifest import FILE_NAME, Manifest
from wivi.model.storage import copy_model, remove_model
from wivi.model.writer import ModelWriter


def save(folder, network):
    writer = ModelWriter()
    writer.network("backbone", network)
    writer.save(folder, Manifest("jvwl", 3, {}, (), (), True))


def test_a_file_that_is_only_named_like_a_part_is_never_deleted(tmp_path):
    detector = tmp_path / "detector.20250101.onnx"
    save(tmp_path, b"first")
    detector.write_bytes(b"mine")
    save(tmp_path, b"second")
    assert len(list(tmp_path.glob("backbone.*"))) == 1
    remove_model(tmp_path)
    assert list(tmp_path.iterdir()) == [detector]
    with pytest.raises(WiviError, match="is not a model"):
        save(tmp_path, b"third")
    assert detector.read_bytes() == b"mine"


def test_another_programs_manifest_is_not_overwritten(tmp_path):
    (tmp_path / FILE_NAME).write_text(text := '{"format_version": 2, "files": {}}')
    with pytest.raises(WiviError, match="is not a model"):
        save(tmp_path, b"first")
    remove_model(tmp_path)
    assert (tmp_path / FILE_NAME).read_text() == text


def test_the_remains_of_an_interrupted_write_are_cleared(tmp_path):
    (tmp_path / file_name("backbone.onnx", b"left")).write_bytes(b"left")
    save(tmp_path, b"first")
    assert [path.read_bytes() for path in tmp_path.glob("backbone.*")] == [b"first"]


def test_a_damaged_model_is_not_copied_over_a_whole_one(tmp_path):
    save(tmp_path / "source", b"first")
    save(tmp_path / "in use", b"second")
    next((tmp_path / "source").glob("backbone.*")).write_bytes(b"fir")
    with pytest.raises(WiviError, match="damaged"):
        copy_model(tmp_path / "source", tmp_path / "in use")
    assert Model(tmp_path / "in use").read("backbone.onnx") == b"second"


def test_locks_are_taken_on_descriptors_that_may_write_as_nfs_requires(tmp_path, monkeypatch):
    modes = []
    monkeypatch.setattr(
        fcntl,
        "flock",
        lambda file, _: modes.append(fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE),
    )
    save(tmp_path, b"first")
    assert modes == [os.O_RDWR]

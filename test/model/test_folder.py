import json
import resource

import numpy as np
import pytest

from wivi import Camera, WiviError
from wivi.model.folder import Model
from wivi.model.manifest import CsiLink, Manifest
from wivi.model.storage import check_destination
from wivi.model.writer import ModelWriter

MANIFEST = Manifest(
    method="jvwl",
    samples=3,
    cameras={"front": Camera((4, 3), (1.0, 1.0, 2.0, 1.5)), "back": None},
    csi_links=(CsiLink("", "", 3, 1, 30),),
    access_points=("a",),
    has_heading=True,
)


def save(folder, values):
    writer = ModelWriter()
    writer.arrays("points", xyz=values)
    writer.save(folder, MANIFEST)


def test_a_model_replaces_the_last_and_spares_the_users_files(tmp_path):
    save(tmp_path, [1])
    (tmp_path / "notes.txt").write_text("mine")
    save(tmp_path, [2])
    model = Model(tmp_path)
    assert model.arrays("points")["xyz"].tolist() == [2]
    assert model.manifest.cameras == MANIFEST.cameras
    assert sorted(path.suffix for path in tmp_path.glob("[!.]*")) == [".json", ".npz", ".txt"]


def test_a_write_that_fails_leaves_the_last_model(tmp_path):
    save(tmp_path, [1])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000_000, limits[1]))
    try:
        with pytest.raises(WiviError, match="Cannot write the model"):
            save(tmp_path, np.zeros(51_000_000, np.uint8))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Model(tmp_path).arrays("points")["xyz"].tolist() == [1]
    assert sum(path.stat().st_size > 0 for path in tmp_path.iterdir()) == 2


def test_a_folder_of_other_files_is_not_written_to(tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "a web app"}')
    with pytest.raises(WiviError, match="is not a model"):
        save(tmp_path, [1])


def test_a_place_that_cannot_be_written_is_refused_before_training(tmp_path):
    (tmp_path / "site.db").touch()
    with pytest.raises(WiviError, match=r"site\.db is not a folder"):
        check_destination(tmp_path / "site.db" / "models" / "new")


@pytest.mark.parametrize("pattern", ["points.*", "manifest.json"])
def test_a_cut_file_is_named(tmp_path, pattern):
    save(tmp_path, [1])
    (path,) = tmp_path.glob(pattern)
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(WiviError, match="damaged") as error:
        Model(tmp_path).arrays("points")
    assert path.name in str(error.value)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(WiviError, match="format version 99"):
        Model(tmp_path)


def test_a_model_keeps_its_map_when_its_folder_is_retrained(tmp_path):
    writer = ModelWriter()
    writer.arrays("map_0", cells=np.zeros((2, 3), np.int8), resolution_m=0.05, origin=np.zeros(3))
    writer.save(tmp_path, MANIFEST)
    model = Model(tmp_path)
    model.maps.get("")
    save(tmp_path, [1])
    assert model.maps.get("").cells.shape == (2, 3)

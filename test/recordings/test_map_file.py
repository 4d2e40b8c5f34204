import cv2
import numpy as np
import pytest

from wivi import Pose, WiviError
from wivi.geometry.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from wivi.recordings.map_file import read_map, write_map

FIELDS = {"resolution": 0.5, "origin": [1, 2, 0], "occupied_thresh": 0.65, "free_thresh": 0.25}


@pytest.fixture
def saved(tmp_path):
    def save(pixels, dtype=np.uint8, **fields):
        cv2.imwrite(str(tmp_path / "map.png"), np.array(pixels, dtype))
        fields = {"image": "map.png"} | FIELDS | fields
        (tmp_path / "map.yaml").write_text("".join(f"{k}: {v}\n" for k, v in fields.items()))
        return read_map(tmp_path / "map.yaml")

    return save


def test_the_images_top_row_is_the_maps_far_side(saved):
    occupancy = saved([[0], [255]])
    assert occupancy.at(np.array([[1.2, 2.2], [1.2, 2.7]])).tolist() == [FREE, OCCUPIED]


@pytest.mark.parametrize(
    ("pixels", "fields"),
    [
        ([[80, 150, 200]], {}),
        ([[0, 205, 254]], {}),
        ([[175, 105, 55]], {"negate": "true"}),
        ([[100, 255, 0]], {"mode": "raw"}),
        ([[[0, 0, 240], [150] * 3, [255] * 3]], {}),
        ([[[0, 0, 0, 255], [255, 255, 255, 0], [255] * 4]], {"mode": "scale"}),
        ([[0, 30000, 65535]], {"dtype": np.uint16}),
        ([[0, 150, 255]], {"image": r"C:\maps\MAP.PNG", "resolution": "0,5"}),
    ],
)
def test_shades_become_states(saved, pixels, fields):
    assert saved(pixels, **fields).cells.tolist() == [[OCCUPIED, UNKNOWN, FREE]]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"origin": [0, 0, 90]}, "degrees"),
        ({"resolution": 0}, "metres per cell"),
        ({"free_thresh": 25}, "free_thresh <= occupied_thresh"),
        ({"image": "other.pgm"}, "'other.pgm', which is not in"),
        ({"image": "map.yaml"}, "not a readable"),
    ],
)
def test_a_mistake_is_named(saved, fields, cause):
    with pytest.raises(WiviError, match=cause):
        saved([[0]], **fields)


def test_a_header_that_claims_an_absurd_size_is_refused(saved, tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 900000 900000 255\n\0")
    with pytest.raises(WiviError, match="not a readable"):
        saved([[0]], image="huge.pgm")


def test_a_written_map_reads_back(tmp_path):
    cells = np.array([[FREE, OCCUPIED], [UNKNOWN, FREE], [FREE, FREE]], np.int8)
    write_map(OccupancyMap(cells, 0.05, Pose(1, -2, 3.14)), tmp_path / "map.yaml")
    occupancy = read_map(tmp_path / "map.yaml")
    assert (occupancy.cells == cells).all() and occupancy.origin == Pose(1, -2, 3.14)


def test_the_picture_in_place_of_the_yaml_file_is_named(saved, tmp_path):
    saved([[0]])
    with pytest.raises(WiviError, match="Name the YAML file"):
        read_map(tmp_path / "map.png")

import pytest

from wivi import Camera, WiviError
from wivi.recordings.rig import read_rig

RIG = """\
Cameras:
  Front:
    size: [640, 480]
    intrinsics: [300, 301, 320, 240]
    distortion_model: equidistant
    distortion: [1e-3, 0, 0, 0]
    XYZ: [0.1, 0, 0.7]
    rpy: [0, 0, 1.57]
"""


def test_a_rig_reads_in_any_letter_case(tmp_path):
    (tmp_path / "rig.yaml").write_text(RIG, encoding="utf-8-sig")
    camera = Camera(
        (640, 480), (300, 301, 320, 240), (0.001, 0, 0, 0), (0.1, 0, 0.7), (0, 0, 1.57), True
    )
    assert read_rig(tmp_path / "rig.yaml") == {"front": camera}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1.57", "90", "degrees"),
        ("0.1, 0, 0.7", "0,1, 0, 0,7", "xyz should be a list of 3 numbers with decimal points"),
        ("rpy", "ypr", "`ypr`, which is none of"),
        ("    size: [640, 480]\n", "", "lacks size"),
        ("300,", "0,", "at least 1"),
        ("equidistant", "[omni]", "distortion_model should be"),
        ("  Front", "\tFront", "not valid YAML"),
        ("Cameras", "lenses", "`cameras` should hold"),
        ("1.57]", "{a: " * 400, "not valid YAML"),
    ],
    ids=lambda text: text[:12],
)
def test_a_mistake_is_named(tmp_path, old, new, cause):
    (tmp_path / "rig.yaml").write_text(RIG.replace(old, new))
    with pytest.raises(WiviError, match=cause):
        read_rig(tmp_path / "rig.yaml")


@pytest.mark.parametrize("focal", ["3.6", "1e30"])
def test_an_absurd_focal_length_is_an_error(tmp_path, focal):
    entry = (
        f"size: [640, 480], intrinsics: [{focal}, {focal}, 320, 240], xyz: [0,0,1], rpy: [0,0,0]"
    )
    (tmp_path / "rig.yaml").write_text(f"cameras: {{front: {{{entry}}}}}")
    with pytest.raises(WiviError, match="camera 'front': its focal lengths"):
        read_rig(tmp_path / "rig.yaml")

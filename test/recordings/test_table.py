import math
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wivi import Pose, WiviError
from wivi.recordings import table_rows
from wivi.recordings.inputs import open_recording

CLEAN = (
    "time,x,y,yaw,image:front,rssi:aa:bb,rssi:cc\n"
    "10.5,1.25,-2,0.5,shots/a.png,-60,\n"
    "11.5,3,4,-1.5,shots/b.png,,-70.5\n"
)
RIG = "cameras: {front: {size: [8, 6], intrinsics: [9, 9, 3.5, 2.5], xyz: [0,0,1], rpy: [0,0,0]}}"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    (folder / "shots").mkdir()
    (folder / "rig.yaml").write_text(RIG)
    (folder / "shots" / "cut.png").write_bytes(b"\x89PNG")
    for name, shape in {"a": (6, 8), "b": (12, 16), "square": (8, 8)}.items():
        cv2.imwrite(str(folder / "shots" / f"{name}.png"), np.zeros(shape, np.uint8))

    def opened(text):
        (folder / "survey.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return open_recording(folder / "survey.csv")

    return opened


def content(recording):
    return [
        (s.pose, s.observation.scans, [(f.camera, f.image) for f in s.observation.frames])
        for s in recording.samples()
    ]


def test_a_row_becomes_a_calibrated_sample(table):
    first, second = table(CLEAN).samples()
    assert first.pose == Pose(1.25, -2, 0.5) and first.observation.stamp_s == 10.5
    assert first.observation.scans[0].rssi_dbm == {"aa:bb": -60}
    assert first.observation.frames[0].calibration.intrinsics == (9, 9, 3.5, 2.5)
    assert second.observation.frames[0].calibration.intrinsics == (18, 18, 7.5, 5.5)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25"),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.upper(),
        CLEAN.replace(",", " , ").replace("image:", "image: "),
        CLEAN.replace("\n", "\n\n,,,,,,\n"),
        "Survey of floor 2; x, y in metres\n\n" + CLEAN,
        "# " + CLEAN + "# the end\n",
        CLEAN.replace("\n", "\ns,m,m,(rad),,dBm,dBm\n", 1),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("shots/", "C:\\Users\\me\\site\\Shots\\"),
        CLEAN.replace("-60,", "-60,100").replace(",,-70", ",-200,-70"),
        CLEAN.replace("-60,", "-60 dBm,NaN").replace("x,y,yaw", "X (m),Y [m],Yaw (rad)"),
        "".join(CLEAN.splitlines(keepends=True)[index] for index in (0, 2, 0, 1)),
    ],
)
def test_tables_as_people_save_them_read_as_the_clean_one(table, text):
    assert content(table(text)) == content(table(CLEAN))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("-1.5", "270"), "line 3: yaw is 270.*degrees"),
        (CLEAN.replace("yaw", "Heading (deg)"), "in degrees"),
        ("odom_x,odom_y,odom_yaw,rssi:a\n0,0,0,-5\n0,0,45,-5", "line 3.*degrees"),
        ("x,y,rssi:a\n", "no usable row"),
        ("x,y,rssi:a\n1,2,100\n,,-50\n", "no usable row.*1 rows with no signal, 1 rows with no x"),
        ("x,y\n1,2\n", "no header with a signal"),
        ("x,rssi:a\n1,-2\n", "has the column x, but not y"),
        ("x,y,rssi:A,rssi:a\n1,2,-3,-4\n", "twice"),
        ("x,y,rssi:a\n1,5,2,5,-50\n", "decimal commas"),
        ('x,y,rssi:a\n"1,234",2,-50\n', "ambiguous"),
        ("x,y,rssi:a\n1,two,-50\n", "line 2: y is 'two'"),
        ("x,y,rssi:a\n1,2,67\n", "not a percentage"),
        (CLEAN.replace("10.5", "1700000000000000000"), r"as in `time \(ms\)`"),
        (CLEAN.replace("10.5", "#DIV/0!"), "line 2: time is '#DIV/0!'"),
        (CLEAN.replace("10.5", ""), "line 2 has no time"),
        (CLEAN.replace("b.png", "gone.png"), "line 3 names the file 'shots/gone.png'"),
        (CLEAN.replace("x,", "x (px),"), "unit of x is 'px'"),
        (CLEAN.replace("10.5", "01/02/2027"), "line 2: time is '01/02/2027'.*ISO 8601"),
        ("time,x,y,rssi:a\n46401.41667,1,2,-50\n46401.41668,1,3,-50", "count of days"),
        (CLEAN.replace("10.5", "2027-13-01"), "not an ISO 8601 date"),
        (
            CLEAN.replace("b.png", "square.png").replace("a.png", "square.png"),
            "8 x 8, but it was calibrated at 8 x 6",
        ),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_what_cannot_be_understood_is_named(table, text, cause):
    with pytest.raises(WiviError, match=cause):
        content(table(text))


@pytest.mark.parametrize(
    "text",
    [
        "time (ms),x (cm),y [mm],Yaw (deg),rssi:a\n1700000000500,125,-2000,270,-50",
        "time_ns,x_cm,y_m,yaw_deg,rssi:a\n1700000000500000000,125,-2,270,-50",
        "time,x,y,yaw,rssi:a\nms,cm,m,°,dBm\n1700000000500,125,-2,270,-50",
        "time,x,y,yaw°,rssi:a\n2023-11-14T22:13:20.5Z,1.25,-2,270,-50",
        "time (UTC),x,y,yaw (°),rssi:a\n2023-11-14 22:13:20.500,1.25,-2,270,-50",
        "time,x,y,yaw,rssi:a\n2023/11/14 22:13:20.5,125 cm,-2m,270°,-50",
        "time;x;y;yaw [deg];rssi:a\n2023-11-15T00:13:20,5+02:00;1,25;-2;270;-50",
    ],
)
def test_units_and_dates_are_read(table, text):
    (sample,) = table(text).samples()
    assert sample.observation.stamp_s == pytest.approx(1_700_000_000.5, abs=1e-3)
    assert sample.pose.vector == pytest.approx([1.25, -2, 1.5 * math.pi])


def test_one_image_of_another_shape_costs_only_that_image(table):
    samples = table(CLEAN.replace("a.png", "square.png")).samples()
    assert [len(sample.observation.frames) for sample in samples] == [0, 1]


def test_an_absurd_size_is_refused(table, monkeypatch):
    monkeypatch.setattr(table_rows, "MAX_TABLE_BYTES", 50)
    with pytest.raises(WiviError, match="the limit"):
        table(CLEAN)


def test_without_yaw_and_time_headings_are_unknown_and_stamps_count_rows(table):
    samples = list(table("x,y,rssi:a\n1,2,-50\n1,2,-50\n").samples())
    assert [sample.observation.stamp_s for sample in samples] == [0, 1]
    assert math.isnan(samples[0].pose.yaw_rad)


def test_an_unreadable_image_is_dropped_from_a_survey(table):
    recording = table(CLEAN.replace("b.png", "cut.png"))
    assert [len(sample.observation.frames) for sample in recording.samples()] == [1, 0]
    assert recording.dropped == {"unreadable images": 1}


def test_every_row_is_a_query_even_with_no_pose_or_file(table):
    text = "odom_x,odom_y,odom_yaw,image:front\n1,2,6,shots/a.png\n1,2,7,gone.png\n"
    (first, pose), (second, _) = table(text).queries()
    assert pose is None and first.frames[0].calibration
    assert not second and second.odometry == Pose(1, 2, 7)


def test_a_query_that_heard_nothing_keeps_its_place(table):
    queries = table("rssi:a,rssi:b\n-50,\n,\n\n,-60\n").queries()
    assert [bool(observation) for observation, _ in queries] == [True, False, True]


def test_captures_are_stamped_with_their_rows_time(data):
    observation = next(open_recording(data / "real/polyu-csi/survey.csv").samples()).observation
    assert observation.csi[0].stamp_s == observation.stamp_s == 1600172800


@given(st.lists(st.sampled_from(CLEAN.split(",")) | st.text(',;"\n\0.:\\/#e-19', max_size=9)))
def test_shuffled_text_gives_samples_or_a_message(table, cells):
    with suppress(WiviError):
        assert content(table(CLEAN[:44] + ",".join(cells)))


def test_an_empty_cell_in_a_table_of_one_column_is_a_query_and_a_blank_line_is_not(table):
    queries = table('rssi:aa\n-50\n""\n-60\n\n').queries()  # As pandas and csv write it.
    assert [bool(observation) for observation, _ in queries] == [True, False, True]

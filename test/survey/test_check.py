from dataclasses import replace

import numpy as np
import pytest

from wivi import Frame, Observation, Pose, Scan, WiviError, load_model
from wivi.geometry.occupancy import FREE, OCCUPIED, OccupancyMap
from wivi.recordings.importing import import_recordings
from wivi.recordings.map_file import write_map
from wivi.survey.check import check_survey
from wivi.survey.sample import Sample, Survey
from wivi.train.training import train

COUNT = 200
RING_M = 8.0


def drive(seed=0, noise=(0.02, 0.01)):
    """Laps of a ring in steps of 0.4 m. The odometry is 3% long, and drifts in heading."""
    rng, odometry, last, samples = np.random.default_rng(seed), Pose(), None, []
    for index in range(COUNT):
        angle = 0.4 * index / RING_M
        true = Pose(yaw_rad=angle) @ Pose(0, -RING_M)
        if last:
            step = last.inverse() @ true
            odometry @= Pose(1.03 * step.x, step.y, step.yaw_rad + rng.normal(0.001, 0.005))
        last, label = true, true @ Pose(*rng.normal(0, (noise[0], *noise)))
        frames = [Frame(name, rng.integers(0, 255, (12, 16), np.uint8)) for name in "ab"]
        scan = Scan({"x": -60 + 2 * true.x, "y": -60 + 2 * true.y}, index)
        samples.append(Sample(Observation(frames, (), [scan], index, odometry), label))
    return samples


def ring_map():
    grid = OccupancyMap(np.zeros((200, 200), np.int8), 0.1, Pose(-10, -10))
    radii_m = np.hypot(*grid.to_map(np.argwhere(grid.cells == 0)).T).reshape(200, 200)
    return replace(
        grid, cells=np.where(abs(radii_m - RING_M) < 0.8, FREE, OCCUPIED).astype(np.int8)
    )


def mislabelled(samples, indices, error):
    return [replace(s, pose=error @ s.pose) if i in indices else s for i, s in enumerate(samples)]


def sensing(sample, **changes):
    return replace(sample, observation=replace(sample.observation, **changes))


def wrong(samples, occupancy=None):
    checked = check_survey(Survey(samples, {"": occupancy} if occupancy else {}))
    assert not check_survey(checked.survey).wrong_labels  # Training checks again after import.
    return sorted(checked.wrong_labels)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("noise", [(0.02, 0.01), (0.11, 0.17)])
def test_a_clean_survey_loses_under_one_percent_however_noisy_or_shuffled(seed, noise):
    samples = drive(seed, noise)
    assert len(wrong(samples, ring_map())) < COUNT / 100
    order = np.random.default_rng(seed).permutation(COUNT)
    assert not wrong([sensing(samples[old], stamp_s=new) for new, old in enumerate(order)])


@pytest.mark.parametrize("stretch", [range(30), range(60, 130), range(170, 200), [50], [9, 11, 90]])
@pytest.mark.parametrize("error", [Pose(1.9), Pose(-20, 5, 2.0)])
def test_a_stretch_that_odometry_contradicts_is_left_out(stretch, error):
    assert wrong(mislabelled(drive(), stretch, error)) == list(stretch)


def test_the_map_says_which_side_of_a_jump_is_wrong():
    assert wrong(mislabelled(drive(), range(150), Pose(3)), ring_map()) == list(range(150))


def test_a_drift_that_slam_corrects_costs_the_drift_and_not_what_follows():
    samples = drive()
    for index in range(130, 150):
        samples = mislabelled(samples, [index], Pose(0.1 * (index - 129)))
    assert set(range(136, 150)) <= set(wrong(samples)) <= set(range(120, 150))


def test_labels_that_flip_between_two_publishers_are_all_left_out():
    checked = check_survey(Survey(mislabelled(drive(), range(1, COUNT, 2), Pose(1.5))))
    assert not checked.kept and "two programs publish" in checked.notes[0]


@pytest.mark.parametrize("fault", ["restarts", "leaps", "sticks"])
def test_faulty_odometry_costs_no_label(fault):
    samples = drive()[::3]
    then = samples[40].observation.odometry
    change = {
        "restarts": lambda now: then.inverse() @ now,
        "leaps": lambda now: Pose(30) @ now,
        "sticks": lambda _: then,
    }[fault]
    samples[40:] = [sensing(s, odometry=change(s.observation.odometry)) for s in samples[40:]]
    assert not wrong(samples)


def test_labels_in_walls_are_left_out_without_odometry():
    samples = [sensing(sample, odometry=None) for sample in drive()]
    assert wrong(mislabelled(samples, range(5), Pose(0, 3)), ring_map()) == list(range(5))


def test_a_table_in_centimetres_is_refused_with_the_likely_causes(tmp_path):
    write_map(ring_map(), tmp_path / "map.yaml")
    rows = [f"{100 * s.pose.x},{100 * s.pose.y},-50" for s in drive()]
    (tmp_path / "a.csv").write_text("\n".join(["x,y,rssi:a", *rows]))
    with pytest.raises(WiviError, match="centimetres in place of metres"):
        import_recordings(tmp_path / "site.db", [tmp_path / "a.csv"])
    assert not (tmp_path / "site.db").exists()


@pytest.mark.parametrize("cycle", [1, 3])
def test_a_stale_camera_loses_its_repeats_and_the_other_signals_stay(cycle):
    samples = drive()[:40]
    pictures = np.random.default_rng(0).integers(0, 255, (cycle, 12, 16), np.uint8)
    for index in range(10, 30):
        stale = Frame("a", pictures[index % cycle].repeat(10, 0).repeat(10, 1))
        samples[index] = sensing(
            samples[index], frames=[stale, samples[index].observation.frames[1]]
        )
    checked = check_survey(Survey(samples))
    cameras = ["".join(f.camera for f in s.observation.frames) for s in checked.survey.samples]
    assert cameras == ["ab"] * (10 + cycle) + ["b"] * (20 - cycle) + ["ab"] * 10
    assert checked.notes[0].startswith(f"Camera a froze: in {20 - cycle} samples")
    order = np.random.default_rng(0).permutation(40)
    assert len(check_survey(Survey([samples[index] for index in order])).stale_frames) == 20


def test_training_leaves_out_wrong_labels_and_says_so(tmp_path):
    samples = [sensing(sample, frames=()) for sample in drive()[:60]]
    train(Survey(mislabelled(samples, range(20, 30), Pose(5))), tmp_path / "model")
    manifest = load_model(tmp_path / "model").manifest
    assert manifest.samples == 50 and manifest.notes[0].startswith("Left out 10 samples")

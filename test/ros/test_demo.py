import cv2
import numpy as np
import pytest

from wivi import Pose, WiviError
from wivi.recordings.inputs import open_recording
from wivi.sim.simulator import Simulator
from wivi.sim.site import TINY, Site
from wivi.sim.trajectory import Trajectory
from wivi_ros.demo.later_drive import drive_through
from wivi_ros.demo.picture import save_picture
from wivi_ros.demo.run import run_demo
from wivi_ros.sim_robot.bag import record_bag
from wivi_ros.sim_robot.settings import RobotSettings


def test_a_recorded_bag_gives_each_frame_its_true_pose(tmp_path, simulator):
    drive = Trajectory.through(Pose(1.5, 2.0), np.array([[2.0, 2.5]]))
    record_bag(tmp_path / "bag", drive, RobotSettings(rooms=TINY, compressed=True))
    bag = open_recording(tmp_path / "bag")
    frames = [(s.pose @ f.offset, f) for s in bag.samples() for f in s.observation.frames]
    assert len(frames) > 12
    for label, frame in frames:
        truth = drive.pose_at(frame.stamp_s - simulator.dawn_s)
        assert label.distance_to(truth) < 0.025
        assert abs(label.turn_to(truth)) < 0.02
        expected = simulator.cameras[frame.camera].base_from_optical
        assert frame.calibration.base_from_optical == pytest.approx(expected, abs=1e-6)


def test_the_real_node_follows_a_later_drive_through_the_lift(tmp_path, sim_floors_model):
    later = Simulator(site := Site(TINY, day=1, floors=2))
    places = [site.to_map(Pose(x, 2.0), floor) for x, floor in [(1.5, "1"), (2.2, "1"), (3.2, "2")]]
    drive = drive_through(site, places, sim_floors_model)
    assert [leg.named_floor for leg in drive.legs] == ["1", "2"]
    for leg in drive.legs:
        assert (leg.errors[-1] < [0.1, 2.0]).all()
    above = drive.legs[1]
    assert above.truth.pose_at(0).distance_to(site.to_map(Pose(2.2, 2.0), "2")) < 0.15
    save_picture(tmp_path / "demo.png", drive, later, "A title")
    assert cv2.imread(str(tmp_path / "demo.png")).std() > 20


def test_the_demo_leaves_a_folder_of_other_files_alone(tmp_path):
    (tmp_path / "site.db").write_text("a real survey")
    with pytest.raises(WiviError, match="not the demo's"):
        run_demo(tmp_path, Site(TINY), "lrf-wivi", by_surveyor=False)
    assert (tmp_path / "site.db").read_text() == "a real survey"

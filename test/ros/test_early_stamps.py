from statistics import median

from localized_robot import LocalizedRobot

from wivi.messages.geometry import stamp_of


def test_cameras_that_are_stamped_early_are_corrected_within_10_m(ros, sim_model):
    robot = {"publish_clock": True, "time_factor": 4, "early_stamps_s": [0.15, 0.4, 0.65, 0.9]}
    drive = LocalizedRobot(ros, sim_model, robot, {"use_sim_time": True})
    drive.more_poses(1)
    drive.set(patrol=True)
    ros.wait_for(lambda: drive.driven_m() > 10, "10 m of driving", every_s=0.2)

    poses = drive.more_poses(60)
    assert median(map(drive.error_m, poses)) < 0.02
    assert stamp_of(poses[-1]) - stamp_of(poses[0]) < 9, "Most statuses must be ok."
    assert max(len(status.last_fix.signals) for status in drive.statuses[-20:]) >= 5
    assert "image_raw is stamped" not in drive.node.output, "It must not blame the clocks."
    drive.assert_never_sure_and_wrong()

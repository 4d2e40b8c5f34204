from statistics import median

from localized_robot import LocalizedRobot
from wivi_localization.msg import Status

STARTS = {"ada": [1.2, 1.3, 0.5], "bee": [3.2, 1.4, 2.0], "cog": [2.2, 3.2, -1.0]}


def test_three_robots_share_a_server_over_compressed_images(ros, sim_model):
    drives = {
        name: LocalizedRobot(
            ros,
            sim_model,
            {"pose": pose, "compressed": True, "camera_hz": 1, "frame_prefix": f"{name}/"},
            {
                "image_transport": "compressed",
                "base_frame": f"{name}/base_link",
                "odom_frame": f"{name}/odom",
                "max_rate_hz": 2,
                "max_frame_age_s": 1.5,
            },
            namespace=name,
        )
        for name, pose in STARTS.items()
    }
    for name, drive in drives.items():
        image = f"/{name}/camera_front/image_raw/compressed"
        drive.status(lambda status, image=image: image in status.last_fix.signals, image)
        drive.status(lambda s: s.status == Status.OK and s.heading_known, "a pose from the images")

    drives["bee"].set(dead_cameras="back")
    drives["bee"].problem("/bee/camera_back/image_raw/compressed", "silent")
    for name, drive in drives.items():
        assert median(map(drive.error_m, drive.more_poses(5))) < 0.1
        assert name == "bee" or "/bee/" not in "".join(drive.statuses[-1].problems)

    drives["cog"].set(clock_offset_s=30.0)
    drives["cog"].problem("/cog/camera_front/image_raw/compressed", "ahead of this node's clock")
    drives["cog"].status(lambda status: not status.heading_known, "an answer without the images")
    drives["ada"].more_poses()
    for drive in drives.values():
        drive.assert_never_sure_and_wrong()

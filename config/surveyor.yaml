# Common parameters, at their default values. docs/surveying.md has every parameter.
/**/surveyor:
  ros__parameters:
    # base_frame: base_footprint
    radius_m: 0.25
    dwell_s: 2.0
    headings: 0  # Directions to face at each stop. 0 chooses them from the cameras.
    slam_pose_topic: amcl_pose
    refresh_every_h: 0.0  # Above 0, the robot drives to stale areas by itself.
    stale_age_days: 180.0
    train_threads: 1

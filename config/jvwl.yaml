# Common parameters, at their default values. docs/ros.md has every parameter.
/**/jvwl_node:
  ros__parameters:
    # cameras: [front, back]
    # base_frame: base_footprint
    max_rate_hz: 15.0
    max_frame_age_s: 0.5
    max_scan_age_s: 6.0
    use_odometry: true
    distance_noise: 0.03
    turn_noise: 0.03
    max_sigma_m: 0.3

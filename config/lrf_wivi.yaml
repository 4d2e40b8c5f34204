# Common parameters, at their default values. docs/ros.md has every parameter.
/**/lrf_wivi_node:
  ros__parameters:
    # cameras: [front, back]
    # base_frame: base_footprint
    max_rate_hz: 15.0
    max_frame_age_s: 0.5
    max_csi_age_s: 1.0
    use_odometry: true
    distance_noise: 0.03
    turn_noise: 0.03
    max_sigma_m: 0.3

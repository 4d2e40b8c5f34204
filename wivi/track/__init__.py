"""From estimates and odometry to a pose that is carried through time."""

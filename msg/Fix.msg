# The localizer's answer to one observation. While tracking, most searches stay near the tracked pose.

uint32 number                  # Counts from 1 since the node was activated; 0 before the first.
builtin_interfaces/Time stamp  # The time of capture.
uint8 status                   # One of the constants of Status.
geometry_msgs/PoseWithCovariance pose  # The best guess in the map frame, if there is a hypothesis.
uint32 hypotheses              # The best guess, plus each other pose with a probability of 1% or more.
string[] signals               # The topics whose messages were used.
float32 latency_s              # From the capture of its newest signal until its answer.

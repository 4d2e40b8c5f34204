# The coarse stage's answer.

std_msgs/Header header  # The time of capture, and the map frame.
Area[] areas            # Likeliest first. They may overlap.

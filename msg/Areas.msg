# The candidate areas from JVWL's coarse stage, which uses only WiFi.

std_msgs/Header header  # The time of capture, and the map frame.
Area[] areas            # Likeliest first. They may overlap.

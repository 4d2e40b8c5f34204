# A circle on the floor in which the robot probably is, judged by WiFi alone.

geometry_msgs/Point center
float32 radius_m
float32 probability

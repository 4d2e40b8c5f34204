# A circle on the floor that WiFi alone finds likely.

geometry_msgs/Point center
float32 radius_m
float32 probability

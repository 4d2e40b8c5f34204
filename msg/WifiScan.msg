# The access points heard since the last message. Scanning tools answer from a cache, so a
# publisher must leave out every reading that it has published before.

# The stamp is the time at which the results were read. The frame is that of the antenna.
std_msgs/Header header

AccessPoint[] access_points

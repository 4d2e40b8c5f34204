# A burst of channel state information: packets from one sender to one receiver, all of one shape.
# Each sender, receiver and shape has messages of its own, and all may share a topic.

# The stamp is the capture time of the first packet. The frame is that of the receiving antennas.
std_msgs/Header header

# The chip or tool that measured it, such as "intel", "nexmon", "esp32" or "feitcsi". It sets the unit of `values`.
string format

# The sender's MAC address, as "aa:bb:cc:dd:ee:ff"; empty when unknown.
string sender
# A name that tells several receivers apart; may be empty when there is only one.
string receiver

# For each index of the receive axis, the number of the physical antenna, from 0 and ascending.
uint8[] antennas
# The length of the transmit axis.
uint8 streams
# The true index of each subcarrier, ascending, without null or invalid bins.
# Subcarrier k lies at frequency_mhz * 1e6 + k * spacing_hz.
int16[] subcarriers
float32 spacing_hz 312500.0
# The centre of the channel; 0 when unknown.
float32 frequency_mhz

# For each packet, its capture time in seconds after the stamp, ascending.
float32[] delays_s
# For each packet, the received power; NaN when unknown.
float32[] power_dbm
# Row-major, with the shape (packets, antennas, streams, subcarriers, 2): real, then imaginary.
float32[] values

# One reading of one access point.

# Its MAC address (BSSID), as "aa:bb:cc:dd:ee:ff".
string address
# The network's name, which may be any bytes; empty when hidden or unknown.
uint8[] ssid
# The centre of its primary channel; 0 when unknown.
float32 frequency_mhz
float32 rssi_dbm
# How long before the scan's stamp it was heard.
float32 age_s

"""What RSSI and CSI say about a position, at query time."""

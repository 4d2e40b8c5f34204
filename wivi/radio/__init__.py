"""From a WiFi chip's bytes to `Csi` and `Scan`."""

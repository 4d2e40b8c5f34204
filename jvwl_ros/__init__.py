"""The nodes of JVWL: the RSSI scanner and the coarse-to-fine localizer."""

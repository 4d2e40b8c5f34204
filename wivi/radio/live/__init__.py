"""CSI as it arrives: sources of bytes, and the feeds that decode and date them."""

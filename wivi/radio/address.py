"""MAC addresses, which this package spells in lower case with colons."""

ADDRESS = "[0-9a-f]{2}(?::[0-9a-f]{2}){5}"
"""A regular expression."""


def sender_of(frame: bytes) -> str:
    """The transmitter's address in an 802.11 frame. The shortest frames have none."""
    return frame[10:16].hex(":") if len(frame) >= 16 else ""

"""Signal strengths of access points, from iw and NetworkManager."""

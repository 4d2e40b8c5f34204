"""Which surveyed places are likely, from WiFi and from appearance."""

"""Fitting the WiFi maps."""

"""Surveying by robot, noticing where the survey has gone stale, and renewing the model."""

"""The model folder: what training writes and a localizer reads."""

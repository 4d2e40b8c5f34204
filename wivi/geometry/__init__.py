"""Poses, cameras, transforms and floor maps."""

"""Measuring the nodes: under load, and when they are killed."""

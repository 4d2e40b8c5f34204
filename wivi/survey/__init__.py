"""Labelled samples and the database that keeps them."""

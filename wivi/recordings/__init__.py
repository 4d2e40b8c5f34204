"""Bags, survey tables and the files beside them, read as samples and queries."""

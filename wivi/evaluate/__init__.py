"""Answering a recording's queries, and scoring the answers against the true poses."""

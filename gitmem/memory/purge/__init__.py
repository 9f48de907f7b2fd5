"""Purge: removing an entity or a text from all of history, for good."""

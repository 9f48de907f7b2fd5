"""Merging two histories."""

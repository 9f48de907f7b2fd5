"""Repair: checking a store or a folder, and mending what is damaged."""

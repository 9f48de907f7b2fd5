"""Entities, their Markdown and their merge. Pure: no I/O."""

"""Entities, their Markdown and their merge. Nothing here does any I/O."""

"""The local page: JSON over the same functions as the tools, and static files that draw it."""

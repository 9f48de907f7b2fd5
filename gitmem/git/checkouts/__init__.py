"""Folders that git has checked out, a scope's or a project's: finding them, and their indexes and histories."""

"""Talking to git remotes."""

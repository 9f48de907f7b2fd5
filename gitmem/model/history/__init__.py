"""Describing commits: their messages, and what they changed."""

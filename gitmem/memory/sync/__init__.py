"""Sync: pulling from remotes, pushing to them, and doing both in the background."""

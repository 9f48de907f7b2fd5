"""Recognising what a purge takes, and what it has taken when that comes again."""

"""Recognising credentials, and keeping them out of memory."""

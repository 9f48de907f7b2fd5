"""Turning text into search terms, and scoring matches."""

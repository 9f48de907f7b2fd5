"""Giving an agent each fact at the moment that it matters: at the start, with a prompt, and after a tool call."""

"""Adapters that make a scope the memory of other people's agent frameworks. Each needs the extra of its name."""

"""Memory for AI agents that lives in git."""

__version__ = "0.1.0"

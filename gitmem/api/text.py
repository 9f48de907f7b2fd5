"""What an adapter needs in order to show stored text to a model, and to take it back."""

from gitmem.model.escapes import escaped, unescaped

__all__ = ["escaped", "unescaped"]

"""The public Python interface, which the package exports."""

from gitmem.api.scope import Scope
from gitmem.api.store import Store
from gitmem.api.values import Change, Commit, Entity, Fact, Finding, Moved, Relation, Synced

__all__ = ["Change", "Commit", "Entity", "Fact", "Finding", "Moved", "Relation", "Scope", "Store", "Synced"]

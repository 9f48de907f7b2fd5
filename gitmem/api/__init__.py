"""The public Python interface, which the package exports."""

from gitmem.api.collection import Collection
from gitmem.api.scope import Scope
from gitmem.api.store import Store
from gitmem.api.values import Change, Commit, Entity, Fact, Finding, Moved, Note, Relation, Synced
from gitmem.memory.notes.collection import Editor

__all__ = [
    "Change",
    "Collection",
    "Commit",
    "Editor",
    "Entity",
    "Fact",
    "Finding",
    "Moved",
    "Note",
    "Relation",
    "Scope",
    "Store",
    "Synced",
]

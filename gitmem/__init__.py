"""Memory for AI agents that lives in git. The names below are the Python interface; every module is internal."""

TYPE_CHECKING = False  # as typing has it, which a hook has no time to load

if TYPE_CHECKING:
    from gitmem.api import (
        Change,
        Collection,
        Commit,
        Editor,
        Entity,
        Fact,
        Finding,
        Moved,
        Note,
        Relation,
        Scope,
        Store,
        Synced,
    )
    from gitmem.errors import BadInput, GitmemError, NotFound, Refused, RemoteError, StoreError

__version__ = "0.3.0"
__all__ = [
    "BadInput",
    "Change",
    "Collection",
    "Commit",
    "Editor",
    "Entity",
    "Fact",
    "Finding",
    "GitmemError",
    "Moved",
    "NotFound",
    "Note",
    "Refused",
    "Relation",
    "RemoteError",
    "Scope",
    "Store",
    "StoreError",
    "Synced",
]


def __getattr__(name: str) -> object:
    """Load a public name when it is first used, so that commands and hooks start quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'gitmem' has no attribute {name!r}")
    from gitmem import api, errors

    return getattr(errors, name, None) or getattr(api, name)

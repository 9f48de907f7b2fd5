"""A scope as it was, and names for states worth coming back to."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from gitmem.cache import revisions
from gitmem.cache.indexer import Indexer
from gitmem.cache.view import View
from gitmem.errors import BadInput, Refused
from gitmem.git.refs import checkpoints
from gitmem.memory import graph
from gitmem.model.entity import Entity, real
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.paths import check_ref_name
from gitmem.model.text import nfc, quote
from gitmem.store.scope import Readable, Scope, reads

T = TypeVar("T")


@dataclass(frozen=True)
class _Past:
    scope: Scope
    entry: LogEntry

    def read(self, query: Callable[[View], T]) -> T:
        return self.scope.read(lambda view: Indexer(view).rewound(self.entry, query), keep=True)


def as_of(scope: Scope, revision: str | None) -> Readable:
    """Return the scope as it was at a revision, for anything that only reads a scope."""
    return scope if revision is None else _Past(scope, scope.read(lambda view: view.resolve(revision)))


def entity_as_of(scope: Scope, name: str, revision: str | None) -> Entity:
    """Return one entity as it was. Only an error, which suggests the names of that time, needs the tables rewound."""
    if revision is None:
        return graph.get(scope, name)
    found = scope.read(lambda view: real(view.snapshot(view.resolve(revision).commit).get(name)))
    return found or graph.get(as_of(scope, revision), name)


def create_checkpoint(scope: Scope, name: str, revision: str = "HEAD") -> str:
    """Tag a commit and return its id. A checkpoint never moves."""
    name, refs, prefix = nfc(name), scope.store.repo.refs, checkpoints(scope.name)
    if revisions.is_reserved(name) or re.fullmatch("[0-9a-f]{7,}", name):
        raise BadInput(f"{quote(name)} would be read as a time or a commit.", 'Use words, as in "before-cleanup".')
    scope.store.check_for_credentials(name, "checkpoint's name")
    scope.require(even_deleted=True)
    with scope.store.locked():
        check_ref_name(name, refs.names(prefix), "checkpoint")
        tip, marked = scope.read(lambda view: view.resolve(revision).commit), refs.get(prefix + name)
        if marked != tip and not refs.swap(prefix + name, None, tip):
            raise Refused(f"There is already a checkpoint {quote(name)}.", "Choose another name.")
    return tip


@reads
def list_checkpoints(view: View) -> dict[str, LogEntry]:
    marked = {name: view.checkpoint(name) for name in view.repo.refs.names(checkpoints(view.scope))}
    return {name: view.resolve(commit) for name, commit in marked.items() if commit and commit in view.history}

"""What each imported Markdown file held last time, which is the base when it is imported again.

A path means something only on this machine, so the record is kept here and not in git. It has hashes, and no text.
"""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from gitmem.errors import StoreError
from gitmem.model.merge.outline import Outline
from gitmem.store.scope import Scope
from gitmem.store.state import StateFile

_UNDOABLE = 5  # imports of one file that can be undone in a row, and then made again


class Held(NamedTuple):
    source: str  # the `key_of` its source's path
    own_name: str  # the `key_of` what the source calls it
    name: str  # the `key_of` what it was called here
    depth: int  # of the commit as of which it was called that
    run: str  # of the import; empty if that changed nothing
    outline: Outline
    before: "Held | None" = None  # what counts if that import is undone

    def encode(self, levels: int = _UNDOABLE) -> list[object]:
        return [*self[:-1], self.before.encode(levels - 1) if self.before and levels > 1 else None]


class SourceRecord(NamedTuple):
    path: str
    folder: str  # where its files go if they would take the place of others
    is_apart: bool  # all its files go there


@dataclass
class Holdings:
    """Holds one scope's records, each by the `key_of` its path."""

    files: dict[str, Held] = field(default_factory=dict)
    sources: dict[str, SourceRecord] = field(default_factory=dict)


def key_of(text: str | Path) -> str:
    return hashlib.sha256(str(text).encode(errors="replace")).hexdigest()[:12]


def load(scope: Scope) -> Holdings:
    file = _file(scope)
    state = file.read()
    try:
        files = {key: _decode(one) for key, one in state.get("files", {}).items()}
        return Holdings(files, {key: SourceRecord(*one) for key, one in state.get("sources", {}).items()})
    except (TypeError, ValueError, AttributeError) as error:
        raise StoreError(f"{file.path} is damaged.", "Delete it. Notes that differ will then be kept apart.") from error


def save(scope: Scope, holdings: Holdings) -> None:
    """Replace the scope's records. The caller holds the store's lock."""
    files = {key: held.encode() for key, held in holdings.files.items()}
    _file(scope).write({"files": files, "sources": holdings.sources})


def _decode(fields: list[Any]) -> Held:
    source, own_name, name, depth, run, outline, before = fields
    return Held(source, own_name, name, int(depth), run, Outline(*outline), _decode(before) if before else None)


def _file(scope: Scope) -> StateFile:
    return StateFile(scope.store.repo, f"imported/{scope.name}")

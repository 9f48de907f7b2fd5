"""What each imported Markdown file held last time, which is the base when it is imported again.

A path means something only on this machine, so the record is kept here and not in git. It has hashes, and no text.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from gitmem.errors import StoreError
from gitmem.memory.transfer.sources import Source
from gitmem.model.merge.outline import Outline, name_hash
from gitmem.store.scope import Scope
from gitmem.store.state import StateFile
from gitmem.store.store import Store

_UNDOABLE = 5  # imports of one file that can be undone in a row, and then made again


class ImportedFile(NamedTuple):
    """Records one file as of one import. Each key is a `key_of`."""

    source_keys: list[str]  # of the paths by which it has been imported
    folder_keys: list[str]  # of the folders that it lies in, within those
    own_name_key: str  # of what the source calls it
    name_key: str  # of what it is called here
    depth: int  # of the commit as of which it is called that
    run: str  # of the import; empty if that changed nothing
    outline: Outline | None  # None once the file is gone
    was_here: Outline | None = None  # what the entity held before any import, if it is older
    before: "ImportedFile | None" = None  # what counts if that import is undone

    def encode(self, levels: int = _UNDOABLE) -> list[object]:
        *fields, before = self
        return [*fields, before.encode(levels - 1) if isinstance(before, ImportedFile) and levels > 1 else None]


class SourceRecord(NamedTuple):
    path: str
    folder: str  # where its files go if they would take the place of others
    is_apart: bool  # all its files go there


@dataclass
class ImportRecords:
    """Holds one scope's records, each by the `key_of` its path."""

    files: dict[str, ImportedFile] = field(default_factory=dict)
    sources: dict[str, SourceRecord] = field(default_factory=dict)

    def known_as(self, source: Source) -> Path:
        """Return the path that a source's keys come from: that under its project's id, unless another has a record."""
        paths = [path for path in (*source.in_project, source.path) if path]
        return next((path for path in paths if key_of(path) in self.sources), paths[0])


def key_of(text: str | Path) -> str:
    return name_hash(str(text))


def load(store: Store, scope: Scope) -> ImportRecords:
    """Read the scope's records. A fork that has none starts with those of a scope whose history it shares."""
    others = (
        one for one in map(store.scope, store.scopes()) if _file(one).path.exists() and one.roots() & scope.roots()
    )
    file = _file(scope if _file(scope).path.exists() else next(others, scope))
    state = file.read()
    try:
        files = {key: _decode(one) for key, one in state.get("files", {}).items()}
        return ImportRecords(files, {key: SourceRecord(*one) for key, one in state.get("sources", {}).items()})
    except (TypeError, ValueError, AttributeError) as error:
        raise StoreError(f"{file.path} is damaged.", "Delete it. Notes that differ will then be kept apart.") from error


def save(scope: Scope, records: ImportRecords) -> None:
    """Replace the scope's records. The caller holds the store's lock."""
    files = {key: held.encode() for key, held in records.files.items()}
    _file(scope).write({"files": files, "sources": records.sources})


def _decode(fields: list[Any]) -> ImportedFile:
    held = ImportedFile(*fields)
    outline, was_here = (one and Outline(*one) for one in fields[-3:-1])
    return held._replace(outline=outline, was_here=was_here, before=fields[-1] and _decode(fields[-1]))


def _file(scope: Scope) -> StateFile:
    return StateFile(scope.store.repo, f"imported/{scope.name}")

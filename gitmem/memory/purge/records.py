"""Reading this machine's records of imports, sources, projects and drafts, and taking out what is purged."""

import os
import re
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from gitmem.errors import GitmemError
from gitmem.memory.purge.erase import Eraser, Target
from gitmem.model.entity import Entity
from gitmem.model.merge.outline import name_hash, new_hashes
from gitmem.model.text import Json
from gitmem.store.state import StateFile
from gitmem.store.store import Store

NOTE_DRAFTS = "drafts"

_HASHES = re.compile("(?:[0-9a-f]{4}){2,}")
_MEMORY_FILES = "memory_files"
_NAME_KEY = 3  # in an imported file's record, the place of the hash of its entity's name


def note_memory_file(store: Store, scope: str, paths: Iterable[Path]) -> None:
    """Record that the scope has imported a memory file, for a later purge. Sources of notes have a record anyway."""
    with suppress(GitmemError, OSError):  # the import is committed, and a purged entity is still known by its text
        known = StateFile(store.repo, _MEMORY_FILES).read().get(scope, [])
        if new := {name_hash(str(path)) for path in paths}.difference(known):
            with store.edit_state(_MEMORY_FILES) as state:
                state[scope] = sorted({*known, *new})


def sources_of(store: Store, scope: str) -> set[str]:
    """Return the keys of all that the scope has imported or follows."""
    notes = StateFile(store.repo, f"imported/{scope}").read().get("sources", {})
    followed = (one["source"] for one in StateFile(store.repo, "followed").read().values())
    paths = [path for path, *_ in notes.values()] + [path for path, into, *_ in followed if into == scope]
    return {*notes, *map(name_hash, paths), *StateFile(store.repo, _MEMORY_FILES).read().get(scope, ())}


def files_of(store: Store, scope: str, target: Target) -> set[str]:
    """Return the keys of the files that have brought a purged entity to the scope."""
    names = set(map(name_hash, target.unique_names))
    files = StateFile(store.repo, f"imported/{scope}").read().get("files", {})
    return {key for key, record in files.items() if record[_NAME_KEY] in names}


def source_keys(paths: Iterable[Path]) -> set[str]:
    """Return the key of each source that would have one of these files: the file itself, or a folder above it."""
    return {name_hash(str(place)) for place in {place for path in paths for place in (path, *path.parents)}}


def forget_old_paths(store: Store, eraser: Eraser) -> None:
    """Erase each recorded path that leads nowhere any more. One that is still in use must go on working."""

    def is_old(text: str) -> bool:
        return os.path.isabs(text) and eraser.name(text) != text and not os.path.lexists(text)

    def has_old(value: object) -> bool:
        return _mapped(value, lambda text: "" if is_old(text) else text) != value

    _change(StateFile(store.repo, "followed"), lambda state: {k: v for k, v in state.items() if not has_old(v)})
    for name in ("projects", *(f"imported/{scope}" for scope in store.scopes())):
        _change(StateFile(store.repo, name), lambda state: _mapped(state, lambda s: eraser.name(s) if is_old(s) else s))


def forget_notes(store: Store, scope: str, target: Target) -> None:
    """Drop a scope's records of the files that brought a purged entity, so that another note can take its place."""
    if gone := files_of(store, scope, target):
        file = StateFile(store.repo, f"imported/{scope}")
        _change(file, lambda state: state | {"files": {k: v for k, v in state["files"].items() if k not in gone}})


def erase_drafts(store: Store, scope: str, target: Target, purged_ids: Container[str]) -> None:
    """Erase the page's drafts of a scope's notes, and drop those of a purged entity."""
    eraser, names = Eraser(target), target.unique_names

    def erased(name: str, note: str) -> str:
        return (eraser.entity(Entity(name, note=note)) or Entity(name)).note

    def without_target(drafts: Json) -> Json:
        return {
            key: {"name": eraser.name(name)} | {part: erased(name, draft[part]) for part in ("base", "text")}
            for key, draft in drafts.items()
            if (name := draft["name"]) not in names and key not in purged_ids
        }

    file = StateFile(store.repo, NOTE_DRAFTS)
    _change(file, lambda state: {name: without_target(own) if name == scope else own for name, own in state.items()})


def rebase_imports(store: Store, scope: str, eraser: Eraser, erased: Iterable[tuple[Entity, Entity]]) -> None:
    """Record that the scope's sources held these entities as they are after the purge, and not as they were before.

    The next import erases the source in the same way, so the purge is then no edit that clashes with one there.
    """

    def rebased(text: str) -> str:
        if not _HASHES.fullmatch(text):
            return text if os.path.isabs(text) else eraser.name(text)  # the folder that a source's notes go to
        for old, new in hashes.items():
            text = text.replace(old, new)
        return text

    if (file := StateFile(store.repo, f"imported/{scope}")).path.exists():
        hashes = {old: new for pair in erased for old, new in new_hashes(*pair)}
        _change(file, lambda state: _mapped(state, rebased))


def _change(file: StateFile, change: Callable[[Any], Any]) -> None:
    if (new := change(old := file.read())) != old:
        file.write(new)


def _mapped(value: object, change: Callable[[str], str]) -> object:
    """Return a JSON value with each string changed. Keys stay."""
    if isinstance(value, dict):
        return {key: _mapped(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [_mapped(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value

"""Collections: notes that a program keeps under exact keys, apart from the rest of a scope.

The note with the key K of the collection C is the entity that is named "C/K" and has the type C.
Nothing here resolves a name as a link would, so no key can reach another entity.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple, TypeVar

from gitmem.cache.view import View
from gitmem.errors import GitmemError, NotFound, Refused
from gitmem.memory.graph import remove_entities
from gitmem.model import limits
from gitmem.model.entity import Entity, real
from gitmem.model.history import items
from gitmem.model.notes import is_core
from gitmem.model.paths import FOLDER_ENTRIES, Placer, is_conflict_copy, safe_path
from gitmem.model.text import is_unicode, quote
from gitmem.store.lock import READER_SECONDS
from gitmem.store.scope import Scope
from gitmem.store.write.draft import Draft
from gitmem.store.write.options import Outcome, WriteOptions

T = TypeVar("T")
Reader = Callable[[Callable[[View], list[tuple[str, str]]]], list[tuple[str, str]]]

_FIRST_PAGE, _LARGEST_PAGE = 16, 2048  # names
_PATH_BYTES = 150  # leaves room for the store's folder within Windows' 260 characters
_PATH_DEPTH = 16


class Stored(NamedTuple):
    key: str
    text: str
    created: float
    updated: float


def keys_of(read: Reader, collection: str, prefix: str) -> Iterator[str]:
    """Yield the keys that start with the prefix, in order. They are read a page at a time, as they are taken."""
    wanted = start = f"{collection}/{prefix}"
    size = _FIRST_PAGE

    def next_page(view: View) -> list[tuple[str, str]]:
        return [(note.name, note.type) for note in view.notes.listed(start, size)]

    while is_unicode(start):
        page = list(takewhile(lambda row: row[0].startswith(wanted), read(next_page)))
        yield from (name[len(collection) + 1 :] for name, kind in page if kind == collection)
        if len(page) < size:
            return
        start, size = page[-1][0] + "\0", min(4 * size, _LARGEST_PAGE)


def read_notes(scope: Scope, collection: str, keys: Iterable[str]) -> list[Stored]:
    """Read those of these notes that exist, after committing any hand edits to their files."""
    wanted = list(keys)

    def query(view: View) -> list[tuple[str, Stored]]:
        found = ((key, _member(view.present.get(f"{collection}/{key}"), collection)) for key in wanted)
        return [(entity.path, Stored(key, entity.note, *_times(view, entity.name))) for key, entity in found if entity]

    notes = scope.read(query)
    if _commit_edits(scope, [path for path, _ in notes]):
        notes = scope.read(query)
    return [note for _, note in notes]


def edit_notes(scope: Scope, options: WriteOptions, collection: str, change: Callable[["Editor"], T]) -> Outcome[T]:
    """Run `change` as one write. It costs what it touches, where a transaction first scans the folder."""
    paths_read: set[str] = set()

    def apply(draft: Draft) -> T:
        try:
            return change(Editor(draft, collection))
        finally:
            paths_read.update(draft.paths_read)

    try:
        return scope.write("edit_collection", options, apply)
    except Exception:
        # A write looks for hand edits only once its change has succeeded, and this one may have failed for lack of one.
        if not _commit_edits(scope, list(paths_read)):
            raise
    return scope.write("edit_collection", options, apply)


class Editor:
    """An Editor changes a collection's notes within one commit. It is valid only during `Collection.edit`."""

    def __init__(self, draft: Draft, collection: str) -> None:
        self._draft = draft
        self._collection = collection
        self._placer = Placer(draft.view.present.listing)
        self._folders: dict[str, set[str]] = {}

    def get(self, key: str) -> str | None:
        """Return a note's text, with this edit's changes, or None if there is no such note."""
        entity = self._find(key)
        return entity.note if entity else None

    def keys_before(self, prefix: str = "") -> Iterator[str]:
        """Yield the keys that start with the prefix, in order, as they were before this edit."""
        return keys_of(lambda query: query(self._draft.view), self._collection, prefix)

    def put(self, key: str, text: str) -> None:
        """Create or replace a note. Observations, relations and front matter that a person has added stay."""
        entity = self._find(key)
        if entity is None:
            entity = self._new(key)
        elif entity.note != text:
            _check_not_core(entity)
        self._draft.put(replace(entity, note=text))

    def delete(self, *keys: str) -> None:
        """Delete those of these notes that exist, and the relations that lead to them."""
        doomed = list(filter(None, map(self._find, keys)))
        for entity in doomed:
            _check_not_core(entity)
        if doomed:
            remove_entities(self._draft, [entity.name for entity in doomed])

    def rename(self, new_keys: Mapping[str, str]) -> None:
        """Give notes new keys, which must be free. Links to them follow, except in the collection's own texts."""
        draft, moves = self._draft, list[tuple[Entity, Entity]]()
        for key, new_key in new_keys.items():
            if (old := self._find(key)) is None:
                raise NotFound(f"There is no note {quote(self._name(key))}.", "Check the key.")
            _check_not_core(old)
            self._placer.release(old.path)  # the new one may differ only in case
            blank = self._new(new_key)
            new = replace(old, name=blank.name, path=blank.path).with_relations(blank.relations).renamed_from(old.name)
            draft.remove(old.name)
            draft.put(new)
            moves.append((old, new))
        draft.redirect(moves, lambda name: not _member(draft.get(name), self._collection))

    def _name(self, key: str) -> str:
        return f"{self._collection}/{key}"

    def _find(self, key: str) -> Entity | None:
        return _member(self._draft.get(self._name(key)), self._collection)

    def _new(self, key: str) -> Entity:
        name = self._name(key)
        limits.check_name(name)
        if taken := self._draft.get(name):
            raise Refused(f"The name {quote(name)} belongs to an entity of type {quote(taken.type)}.", "Use another.")
        entity = self._draft.new(name, self._collection)
        return replace(entity, path=self._place(entity))

    def _place(self, entity: Entity) -> str:
        """Choose the path that the name spells out or, where that does not do, one in the collection's folder."""
        path = safe_path(entity.name.removesuffix(".md") + ".md")
        path = re.sub(r"(?i)(?<=\.md)/", "_/", path)  # so that no folder ever needs the place of a note's file
        if is_conflict_copy(entity.name) or is_conflict_copy(path):  # gitmem would take such a file for a stray
            entity = replace(entity, name=hashlib.sha256(entity.name.encode()).hexdigest()[:16])
        elif self._has_room(path) and self._placer.claim(path):
            return self._noted(path)
        return self._noted(self._placer.place(entity))

    def _has_room(self, path: str) -> bool:
        """Say whether the path is short, and adds to no full folder. A commit rewrites each folder above its file."""
        if len(path.encode()) > _PATH_BYTES or path.count("/") > _PATH_DEPTH:
            return False
        return all(entry in entries or len(entries) < FOLDER_ENTRIES for entries, entry in self._steps(path))

    def _noted(self, path: str) -> str:
        for entries, entry in self._steps(path):
            entries.add(entry)
        return path

    def _steps(self, path: str) -> Iterator[tuple[set[str], str]]:
        """Yield the entries of each folder on the way to a file, below the scope's own, and the one that leads on."""
        folder, *parts = path.split("/")
        for part in parts:
            if folder not in self._folders:
                self._folders[folder] = set(self._draft.view.present.listing(folder))
            yield self._folders[folder], part
            folder = f"{folder}/{part}"


def _member(entity: Entity | None, collection: str) -> Entity | None:
    entity = real(entity)
    return entity if entity and entity.type == collection and entity.name.startswith(f"{collection}/") else None


def _check_not_core(entity: Entity) -> None:
    if is_core(entity):
        raise Refused(f"{quote(entity.name)} is a core note, which is read-only to agents.", "A person can change it.")


def _times(view: View, name: str) -> tuple[float, float]:
    """Return when the entity last came into being, and when it last changed."""
    latest = next(view.history.select(ids := view.history.lives.ids_of(name)))
    born = next(iter(view.history.item_log(ids, items.EXISTENCE)), latest)
    return min(born.time, latest.time), latest.time


def _commit_edits(scope: Scope, paths: list[str]) -> bool:
    """Commit the hand edits to these files, unless that means waiting, and say whether there were any."""
    with suppress(GitmemError):  # a read can go on without them, and `status` reports the cause
        return bool(paths and scope.commit_edits(paths, READER_SECONDS).commit)
    return False

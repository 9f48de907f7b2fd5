"""Each entity's history by its id: the names that it has had, and the commits that changed it."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from gitmem.cache.tables.rows import Rows, column, insert
from gitmem.caching import cached_property
from gitmem.model.text import is_unicode

if TYPE_CHECKING:
    from gitmem.model.entity import Entities, Ids

# `derived` has the ids of each version of a file that does not state them. `aliases` has the id that such a file was
# given later, where that is another.
SCHEMA = """
CREATE TABLE lives (
    entity TEXT, number INTEGER, name TEXT, is_deleted INTEGER, PRIMARY KEY (entity, number)
) WITHOUT ROWID;
CREATE INDEX deletions ON lives (number) WHERE is_deleted;
CREATE TABLE names (name TEXT, entity TEXT, is_present INTEGER, PRIMARY KEY (name, entity)) WITHOUT ROWID;
CREATE INDEX names_by_entity ON names (entity);
CREATE TABLE derived (path TEXT, blob TEXT, id TEXT, ids TEXT, PRIMARY KEY (path, blob, id)) WITHOUT ROWID;
CREATE TABLE aliases (derived TEXT, written TEXT, PRIMARY KEY (derived, written)) WITHOUT ROWID;
CREATE INDEX aliases_by_written ON aliases (written);
"""

AMONG = "entity IN (SELECT value FROM json_each(:ids))"


class LifeStep(NamedTuple):
    """Says that a commit changed an entity, and what that was then called."""

    entity: str
    name: str
    is_deleted: bool


class Identified(NamedTuple):
    """Holds what one commit has shown of who is who."""

    steps: list[LifeStep]
    derived: list[tuple[str, str, Ids]]  # by path and blob
    aliases: list[tuple[str, str]]


class Lives:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def record(self, number: int, commit: str, found: Identified) -> None:
        rows: Rows = {
            "lives": [(step.entity, number, step.name, step.is_deleted) for step in found.steps],
            "names": [(step.name, step.entity, False) for step in found.steps],
            "derived": [(path, blob, commit, " ".join(ids)) for path, blob, ids in found.derived],
            "aliases": found.aliases,
        }
        insert(self._db, rows)
        if found.derived:
            self.has_derived = True
        if found.aliases:
            self._has_aliases = True

    def update(self, before: Entities, after: Entities) -> None:
        """Note who has each name at the tip."""
        same = {name for name, old in before.items() if name in after and after[name].identity == old.identity}
        self._db.executemany("UPDATE names SET is_present = 0 WHERE name = ?", zip(before.keys() - same))
        rows = ((name, one) for name in sorted(after.keys() - same) for one in after[name].identity)
        self._db.executemany(
            "INSERT INTO names VALUES (?, ?, 1) ON CONFLICT (name, entity) DO UPDATE SET is_present = 1", rows
        )

    @cached_property
    def has_derived(self) -> bool:
        return bool(column(self._db, "SELECT path FROM derived LIMIT 1"))

    @cached_property
    def _has_aliases(self) -> bool:
        return bool(column(self._db, "SELECT derived FROM aliases LIMIT 1"))

    def written_as(self, derived: str) -> list[str]:
        return column(self._db, "SELECT written FROM aliases WHERE derived = ?", derived) if self._has_aliases else []

    def derived(self, path: str, blob: str) -> list[tuple[str, Ids]]:
        """List the commits that wrote this version of a file, the deepest first, each with the ids that it gave it."""
        query = (
            "SELECT id, ids FROM derived JOIN commits USING (id) WHERE path = ? AND blob = ? ORDER BY depth DESC, id"
        )
        return [(commit, tuple(ids.split())) for commit, ids in self._db.execute(query, [path, blob])]

    def with_aliases(self, ids: Iterable[str]) -> list[str]:
        """Return these ids, and any others by which history knows the same entities."""
        found = list(ids)
        for one in found if self._has_aliases else ():
            query = "SELECT written FROM aliases WHERE derived = ? UNION SELECT derived FROM aliases WHERE written = ?"
            found += [other for other in column(self._db, query, one, one) if other not in found]
        return found

    def ids_of(self, name: str) -> list[str]:
        """Return the ids of the entity that has this name or, if none has, of all that have had it."""
        rows = self._db.execute("SELECT entity, is_present FROM names WHERE name = ?", [name]).fetchall()
        return [one for one, is_present in rows if is_present] or [one for one, _ in rows]

    def holders(self, name: str) -> list[str]:
        """List the ids that have had this name, the one that had it last first."""
        last = "SELECT max(depth) FROM lives JOIN commits USING (number) WHERE entity = own.entity AND name = own.name"
        query = f"SELECT entity FROM names AS own WHERE name = ? ORDER BY entity LIKE '?%', ({last}) DESC, entity"
        return column(self._db, query, name) if is_unicode(name) else []

    def called(self, name: str) -> set[str]:
        """Return the ids that have had this name, whatever the case of its ASCII letters."""
        return set(column(self._db, "SELECT entity FROM names WHERE name = ? COLLATE NOCASE", name))

    def names_of(self, ids: Collection[str]) -> list[str]:
        """List the names that these entities have had."""
        return sorted({name for (name,) in self._db.execute(f"SELECT name FROM names WHERE {AMONG}", self.among(ids))})

    def renamed_with(self, name: str) -> list[str]:
        """List the other names of the entities that have had this one."""
        ids = column(self._db, "SELECT entity FROM names WHERE name = ?", name)
        return [other for other in self.names_of(ids) if other != name]

    def steps(self, ids: Collection[str], are_deletions: bool) -> list[tuple[str, str]]:
        """List the commits that deleted these entities, or else the others that changed them, and their names there."""
        query = f"SELECT id, name FROM lives JOIN commits USING (number) WHERE {AMONG} AND is_deleted = :is_deleted"
        values = self.among(ids) | {"is_deleted": are_deletions}
        return self._db.execute(f"{query} ORDER BY depth DESC, time DESC, id DESC", values).fetchall()

    def deleted(self, words: Collection[str] = ()) -> list[str]:
        """List the entities that are deleted, the latest first. Each must have had most of the `words`."""
        is_back = "SELECT 1 FROM names WHERE entity = gone.entity AND is_present"
        had = "".join(" + EXISTS (SELECT 1 FROM events WHERE entity = gone.entity AND instr(folded, ?))" for _ in words)
        query = (
            "SELECT entity FROM lives AS gone JOIN commits USING (number) WHERE is_deleted AND entity NOT LIKE '?%'"
            f" AND NOT EXISTS ({is_back}) AND 2 * (0{had}) > {len(words) or -1}"
            " GROUP BY entity ORDER BY max(depth) DESC, min(name)"
        )
        return column(self._db, query, *(word.casefold() for word in words))

    def among(self, ids: Iterable[str]) -> dict[str, object]:
        """Return the values for a query with `AMONG` in it."""
        return {"ids": json.dumps(self.with_aliases(ids))}

"""The links between notes at the scope's tip. They are resolved when asked, so no write re-resolves them."""

import json
import sqlite3
from collections.abc import Collection, Iterable
from typing import NamedTuple

from gitmem.cache.tables.rows import Rows, column, exchange
from gitmem.model.entity import Entities, Entity
from gitmem.model.facts import FACT_TYPE, is_hidden
from gitmem.model.markdown import links, resolving
from gitmem.model.notes import is_core

SCHEMA = """
CREATE TABLE notes (name TEXT PRIMARY KEY, type TEXT, length INTEGER, core INTEGER, facts INTEGER) WITHOUT ROWID;
CREATE INDEX notes_with_text ON notes (name) WHERE length;
CREATE TABLE handles (name TEXT, kind TEXT, text TEXT, key TEXT, PRIMARY KEY (name, kind, text)) WITHOUT ROWID;
CREATE INDEX handles_by_key ON handles (key, text);
CREATE TABLE links (name TEXT, target TEXT, key TEXT, relation INTEGER, PRIMARY KEY (name, target, key)) WITHOUT ROWID;
CREATE INDEX links_by_key ON links (key);
CREATE TABLE untrusted_links (name TEXT, target TEXT, key TEXT, PRIMARY KEY (name, target, key)) WITHOUT ROWID;
CREATE INDEX untrusted_links_by_key ON untrusted_links (key);
"""

# A relation counts as a link only where its target is no entity's exact name.
_AS_LINK = "NOT (relation AND (target IN (SELECT name FROM nodes) OR target IN (SELECT name FROM hidden)))"


class Note(NamedTuple):
    name: str
    type: str
    length: int
    core: bool
    facts: int  # confirmed and working ones


class WrittenLink(NamedTuple):
    source: str
    target: str  # as it is written
    leads_to: str | None  # the entity's name


def _rows(entity: Entity) -> Rows:
    untrusted = {
        link.target for fact in entity.facts if not fact.trusted for link in links.find(fact.text, entity.path)
    }
    rows: Rows = {
        "untrusted_links (name, target, key)": [
            (entity.name, to, key) for to in untrusted for key in resolving.keys(to)
        ]
    }
    if entity.placeholder or is_hidden(entity):
        return rows
    name, note = (
        entity.name,
        Note(entity.name, entity.type, len(entity.note), is_core(entity), len(entity.observations)),
    )
    targets = {to: True for _, to in entity.relations} | dict.fromkeys(links.targets(entity), False)
    return rows | {
        "notes (name, type, length, core, facts)": [note] if entity.note or entity.type != FACT_TYPE else [],
        "handles (name, kind, text, key)": [
            (*handle, resolving.key(handle.text)) for handle in resolving.handles(entity)
        ],
        "links (name, target, key, relation)": [
            (name, to, key, relation) for to, relation in targets.items() for key in resolving.keys(to)
        ],
    }


class Notes:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def update(self, before: Entities, after: Iterable[Entity]) -> None:
        exchange(self._db, map(_rows, before.values()), map(_rows, after))

    def listed(self, start: str = "", limit: int = -1) -> list[Note]:
        """List the entities in order of name, but for those that only hold a fact."""
        rows = self._db.execute("SELECT * FROM notes WHERE name >= ? ORDER BY name LIMIT ?", [start, limit])
        return list(map(Note._make, rows))

    def core(self, limit: int = -1) -> list[str]:
        return column(self._db, "SELECT name FROM notes WHERE core ORDER BY name LIMIT ?", limit)

    def any_has_text(self) -> bool:
        return bool(column(self._db, "SELECT name FROM notes WHERE length LIMIT 1"))

    def with_text(self, names: Collection[str]) -> list[str]:
        """List those of these entities that have a note."""
        query = "SELECT name FROM notes WHERE length AND name IN (SELECT value FROM json_each(?)) ORDER BY name"
        return column(self._db, query, json.dumps(list(names)))

    def resolve(self, target: str) -> resolving.Resolved | None:
        if file := links.file_of(target):  # of many files with one name, only this one need be looked at
            query = "SELECT name FROM handles WHERE key = ? AND text = ? AND kind = 'path'"
            for name in column(self._db, query, resolving.key(file.path), file.path):
                return resolving.Resolved(resolving.Handle(name, "path", file.path), "")
        return resolving.resolve(target, self._handles)

    def all_links(self) -> list[WrittenLink]:
        """List every link. Each target is resolved once, however many notes write it."""
        rows = self._db.execute(f"SELECT DISTINCT name, target FROM links WHERE {_AS_LINK} ORDER BY 1, 2").fetchall()
        meant = {target: found.handle.name for target in {row[1] for row in rows} if (found := self.resolve(target))}
        return [WrittenLink(source, target, meant.get(target)) for source, target in rows]

    def linked_from(self, name: str, limit: int) -> list[str]:
        query = "SELECT DISTINCT target FROM links WHERE name = ? AND NOT relation LIMIT ?"
        return sorted({found.handle.name for to in column(self._db, query, name, limit) if (found := self.resolve(to))})

    def linking_to(self, name: str) -> list[str]:
        return self._sources(name, "links", _AS_LINK)

    def writing_link(self, target: str) -> list[str]:
        """List the entities with a link that is written so, whether or not it leads anywhere."""
        return column(self._db, "SELECT name FROM links WHERE key = ? AND NOT relation", resolving.key(target))

    def linking_in_untrusted_facts(self, name: str) -> list[str]:
        """List the entities whose tentative or retracted facts link here. Renames follow these; backlinks do not."""
        return self._sources(name, "untrusted_links")

    def _sources(self, name: str, table: str, condition: str = "1") -> list[str]:
        query = f"SELECT {table}.name, target FROM handles JOIN {table} USING (key) WHERE handles.name = ?"
        rows = set(self._db.execute(f"{query} AND {condition}", [name]))
        meant = {target for target in {row[1] for row in rows} if (r := self.resolve(target)) and r.handle.name == name}
        return sorted({source for source, target in rows if target in meant})

    def _handles(self, key: str) -> Iterable[resolving.Handle]:
        return map(
            resolving.Handle._make, self._db.execute("SELECT name, kind, text FROM handles WHERE key = ?", [key])
        )

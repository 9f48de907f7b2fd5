"""The entities and relations at the scope's tip, as the graph vocabulary sees them."""

import difflib
import json
import sqlite3
from collections.abc import Iterable, Iterator

from gitmem.cache.tables.rows import Rows, column, exchange
from gitmem.cache.tables.substrings import Substrings
from gitmem.model.doubt.verdicts import verdicts_in
from gitmem.model.entity import UNKNOWN_TYPE, Edge, Entities, Entity, Node
from gitmem.model.facts import FACT_TYPE, is_hidden
from gitmem.model.search.gist import bare_name
from gitmem.model.text import fold, is_unicode

SCHEMA = """
CREATE TABLE nodes (name TEXT PRIMARY KEY, folded TEXT, type TEXT, observations TEXT, lowered TEXT, bare TEXT);
CREATE INDEX nodes_by_bare ON nodes (bare);
CREATE INDEX nodes_by_folded ON nodes (folded);
CREATE TABLE edges (source TEXT, type TEXT, target TEXT, PRIMARY KEY (source, type, target)) WITHOUT ROWID;
CREATE INDEX edges_by_target ON edges (target);
CREATE TABLE hidden (name TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE former (name TEXT, old TEXT, PRIMARY KEY (name, old)) WITHOUT ROWID;
CREATE INDEX former_by_old ON former (old);
CREATE TABLE verdicts (name TEXT, key TEXT, PRIMARY KEY (name, key)) WITHOUT ROWID;
"""

_OLD_NODE = "SELECT name, rowid, lowered FROM nodes WHERE name = ?"
_PUT_NODE = (
    "INSERT INTO nodes (rowid, name, folded, bare, type, observations, lowered) VALUES (?, ?, ?, ?, ?, ?, ?)"
    " ON CONFLICT (name) DO UPDATE"
    " SET type = excluded.type, observations = excluded.observations, lowered = excluded.lowered"
)
_encode = json.JSONEncoder(ensure_ascii=False).encode
_decode = json.JSONDecoder().raw_decode
_NEIGHBOURS = 1000  # how far either side of a mistyped name to look for the one that was meant


def _links(entity: Entity) -> Rows:
    return {
        "edges (source, type, target)": [(entity.name, *relation) for relation in entity.relations],
        "former (name, old)": [(entity.name, old) for old in entity.formerly],
        "hidden (name)": [(entity.name,)] if is_hidden(entity) else [],
        "verdicts (name, key)": [(entity.name, key) for key in verdicts_in(entity)],
    }


_TYPE = f"coalesce(nullif(type, ''), '{UNKNOWN_TYPE}')"  # an entity can lack a type in two ways


class Graph:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._substrings = Substrings(db)

    def update(self, before: Entities, after: Iterable[Entity]) -> None:
        db, nodes, links = self._db, dict[str, tuple[str, str, str]](), list[Rows]()
        for entity in after:
            links.append(_links(entity))
            if not (entity.placeholder or is_hidden(entity)):
                texts = entity.observations
                lowered = "\n".join(map(str.lower, (entity.name, entity.type, *texts)))
                nodes[entity.name] = entity.type, _encode(texts), lowered
        exchange(db, map(_links, before.values()), links)
        old = {row[0]: row[1:] for name in before for row in db.execute(_OLD_NODE, [name])}
        db.executemany("DELETE FROM nodes WHERE name = ?", zip(old.keys() - nodes.keys()))
        last = db.execute("SELECT coalesce(max(rowid), 0) FROM nodes").fetchone()[0]
        rows = [
            (old[name][0] if name in old else last + n, name, fold(name), bare_name(name), *nodes[name])
            for n, name in enumerate(nodes, 1)
        ]
        db.executemany(_PUT_NODE, rows)
        removed, added = set(old.values()), {(row[0], row[-1]) for row in rows}
        self._substrings.update(sorted(removed - added), sorted(added - removed))

    def named(self, names: Iterable[str]) -> list[Node]:
        return [node for name in sorted(set(names)) for node in self._nodes("name = ?", [name])]

    def matching(self, text: str = "", start: str = "") -> Iterator[Node]:
        """Yield the nodes with `text` in their name, type or an observation, in order of name from `start` on."""
        lowered = text.lower()
        if not text:
            return self._nodes("name >= ? ORDER BY name", [start])
        if candidates := self._substrings.candidates(lowered):
            narrowed = "rowid IN (SELECT rowid FROM node_words(?)) AND +name >= ? AND instr(lowered, ?) ORDER BY +name"
            nodes = self._nodes(narrowed, [candidates, start, lowered])
        else:
            nodes = self._nodes("name >= ? AND instr(lowered, ?) ORDER BY name", [start, lowered])
        # Line breaks separate the fields, so only a query with one can match across two.
        return (node for node in nodes if node.mentions(lowered)) if "\n" in text else nodes

    def edges_from(self, names: Iterable[str]) -> list[Edge]:
        return [edge for name in names for edge in self._edges("source = ?", [name])]

    def edges_to(self, names: Iterable[str]) -> list[Edge]:
        return [edge for name in names for edge in self._edges("target = ?", [name])]

    def edges_around(self, name: str, limit: int) -> tuple[list[Edge], list[Edge]]:
        """Return up to `limit` edges that lead from the entity, and as many that lead to it."""
        return self._edges(f"source = ? LIMIT {limit:d}", [name]), self._edges(f"target = ? LIMIT {limit:d}", [name])

    def edges_in_range(self, start: str, end: str | None) -> list[Edge]:
        """List the edges whose source is from `start` up to, and not including, `end`."""
        if end is None:
            return self._edges("source >= ?", [start])
        return self._edges("source >= ? AND source < ?", [start, end])

    def dangling(self) -> list[Edge]:
        known = "(SELECT name FROM nodes UNION ALL SELECT name FROM hidden)"
        return self._edges(f"source NOT IN {known} OR target NOT IN {known}", [])

    def is_hidden(self, name: str) -> bool:
        return self._db.execute("SELECT 1 FROM hidden WHERE name = ?", [name]).fetchone() is not None

    def shown(self, edges: list[Edge]) -> list[Edge]:
        """Leave out the edges that would give away a hidden entity's name."""
        if not self._db.execute("SELECT 1 FROM hidden").fetchone():
            return edges
        return [edge for edge in edges if not (self.is_hidden(edge.source) or self.is_hidden(edge.target))]

    def names_from(self, start: str, limit: int) -> list[str]:
        query = "SELECT name FROM nodes WHERE name >= ? ORDER BY name LIMIT ?"
        return column(self._db, query, start, limit) if is_unicode(start) else []

    def alphabetical(self, start: str, kind: str | None, limit: int) -> list[str]:
        """List names from `start` on, ignoring case: those of one type, or of any."""
        query = f"SELECT name FROM nodes WHERE folded >= ? AND {_TYPE} = coalesce(?, {_TYPE}) ORDER BY folded, name"
        return column(self._db, f"{query} LIMIT ?", fold(start), kind, limit)

    def names_with(self, part: str, limit: int) -> list[str]:
        """List the names that have this part, ignoring case, those that start with it first."""
        query = (
            "SELECT name FROM nodes WHERE instr(folded, :part) ORDER BY instr(folded, :part) > 1, folded LIMIT :most"
        )
        return [name for (name,) in self._db.execute(query, {"part": fold(part), "most": limit})]

    def types(self, limit: int) -> list[tuple[str, int]]:
        """Count the entities of each type, the commonest first."""
        query = f"SELECT {_TYPE}, count(*) FROM nodes GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?"
        return list(self._db.execute(query, [limit]))

    def size(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM nodes").fetchone()[0])

    def renamed_from(self, old: str) -> list[str]:
        return column(self._db, "SELECT name FROM former WHERE old = ? ORDER BY name", old)

    def has_verdict(self, key: str, *names: str) -> bool:
        return any(column(self._db, "SELECT key FROM verdicts WHERE name = ? AND key = ?", one, key) for one in names)

    def twins(self, name: str) -> list[str]:
        """List the entities whose names differ from this one only in case, spacing or punctuation."""
        query = "SELECT name FROM nodes WHERE bare = ? AND name != ? AND type != ? ORDER BY name LIMIT 5"
        return column(self._db, query, bare_name(name), name, FACT_TYPE)

    def all_twins(self) -> list[list[str]]:
        query = "SELECT json_group_array(name) FROM nodes WHERE type != ? GROUP BY bare HAVING count(*) > 1"
        return [sorted(json.loads(names)) for names in column(self._db, query, FACT_TYPE)]

    def near(self, name: str) -> list[str]:
        """Suggest up to three names that may have been meant."""
        if not is_unicode(name):
            return []
        key = fold(name)
        candidates: dict[str, str] = {}
        for condition in ("folded >= ? ORDER BY folded, name", "folded < ? ORDER BY folded DESC, name"):
            rows = self._db.execute(f"SELECT name, folded FROM nodes WHERE {condition} LIMIT {_NEIGHBOURS}", [key])
            candidates.update(rows)
        close = difflib.get_close_matches(key, set(candidates.values()), cutoff=0.7)
        found = self.renamed_from(name)
        found += [other for match in close for other, folded in candidates.items() if folded == match]
        found += [other for other, folded in candidates.items() if len(key) > 2 and key in folded]
        return list(dict.fromkeys(found))[:3]

    def _nodes(self, condition: str, values: list[str]) -> Iterator[Node]:
        rows = self._db.execute(f"SELECT name, type, observations FROM nodes WHERE {condition}", values)
        return (Node(name, kind, _decode(texts)[0]) for name, kind, texts in rows)

    def _edges(self, condition: str, values: list[str]) -> list[Edge]:
        return list(map(Edge._make, self._db.execute(f"SELECT * FROM edges WHERE {condition}", values)))

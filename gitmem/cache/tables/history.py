"""The scope's commits, and the entities and items that each one changed. Order comes from parents, never clocks."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from gitmem.cache.tables.lives import AMONG, Identified, Lives
from gitmem.cache.tables.rows import column, insert
from gitmem.git.commits import Commit
from gitmem.model.history import message
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.text import is_unicode

if TYPE_CHECKING:
    from gitmem.model.doubt.fact_changes import Carried
    from gitmem.model.history import items
    from gitmem.model.merge.decisions import MergeDecision

# A commit's depth is its distance from the root, so it is greater than any of its parents'. `latest` is the latest
# time among it and its ancestors, which never falls along history, whatever the clocks said.
SCHEMA = """
CREATE TABLE claims (name TEXT, path TEXT, PRIMARY KEY (name, path)) WITHOUT ROWID;
CREATE TABLE commits (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE, depth INTEGER, time INTEGER, parent TEXT, author TEXT, message TEXT,
    op TEXT, client TEXT, run TEXT, parents TEXT, latest INTEGER, email TEXT, effect INTEGER
);
CREATE TABLE authors (name TEXT, email TEXT, PRIMARY KEY (name, email)) WITHOUT ROWID;
CREATE INDEX commits_in_order ON commits (depth, time, id);
CREATE INDEX commits_by_run ON commits (run);
CREATE TABLE touches (name TEXT, number INTEGER, PRIMARY KEY (name, number)) WITHOUT ROWID;
CREATE INDEX touches_by_commit ON touches (number);
CREATE TABLE events (
    entity TEXT, item INTEGER, number INTEGER, position INTEGER, folded TEXT, carried INTEGER, effect INTEGER,
    former INTEGER,
    PRIMARY KEY (entity, item, number)
) WITHOUT ROWID;
CREATE TABLE replaced (old TEXT PRIMARY KEY, new TEXT) WITHOUT ROWID;
CREATE TABLE decisions (number INTEGER, name TEXT, decision TEXT);
CREATE INDEX decisions_by_commit ON decisions (number);
CREATE TABLE answers (name TEXT, decision TEXT, id TEXT, PRIMARY KEY (name, decision, id)) WITHOUT ROWID;
"""

_NEWEST_FIRST = "ORDER BY depth DESC, time DESC, id DESC"
_MOST = 2**62
# What commits can be selected by.
_CONDITIONS = {
    "ids": f"number IN (SELECT number FROM lives WHERE {AMONG})",  # it changed the entity that has these
    "since": "time >= :since",
    "until": "time <= :until",
    "below": "depth > :below",  # deeper than this
    "client": "client = :client COLLATE NOCASE",
    "run": "run BETWEEN :run AND :run || 'g'",  # or its prefix
    "op": "op = :op COLLATE NOCASE",
    "word": "number IN (SELECT number FROM events WHERE instr(folded, :word))",  # in a changed item, casefolded
    "after": "(depth, time, id) < (SELECT depth, time, id FROM commits WHERE id = :after)",  # in the listing
}


class ChangeTime(NamedTuple):
    """Says when an item changed. Its first three fields order changes as history does."""

    latest: int
    depth: int
    position: int  # within the commit
    time: int
    is_by_person: bool = False


class History:
    def __init__(self, db: sqlite3.Connection, tip: str | None) -> None:
        self._db = db
        self._tip = tip
        self.lives = Lives(db)
        self.horizon = _MOST  # items' last changes are looked for up to this depth

    def __contains__(self, commit: object) -> bool:
        return self.depth(commit) > 0

    def record(
        self,
        commit: Commit,
        names: Iterable[str],
        events: Collection[items.Event],
        identified: Identified,
        carried: Carried,
        effect: int,
    ) -> None:
        """Add a commit whose parents are recorded already."""
        depth = 1 + max(map(self.depth, commit.parents), default=0)
        said, parent = message.parse(commit.message), commit.first_parent
        row = (commit.id, depth, commit.time, parent, commit.author, commit.message, said.op, said.client, said.run)
        query = "SELECT latest FROM commits WHERE id = ?"
        latest = max([commit.time, *(self._db.execute(query, [one]).fetchone()[0] for one in commit.parents)])
        values = (*row, " ".join(commit.parents), latest, commit.email, effect)
        number = self._db.execute(f"INSERT INTO commits VALUES (NULL{', ?' * len(values)})", values).lastrowid
        if events:
            self._db.execute("INSERT OR IGNORE INTO authors VALUES (?, ?)", [commit.author, commit.email])
        for old in commit.replaces:
            self._db.execute("INSERT OR REPLACE INTO replaced VALUES (?, ?)", [old, commit.id])
        if said.decisions or said.settles:
            from gitmem.model.merge.decisions import MergeDecision

            decisions = filter(
                None, map(MergeDecision.decode, said.decisions if said.op in message.MERGING_OPS else ())
            )
            self._db.executemany("INSERT INTO decisions VALUES (?, ?, ?)", ((number, *one) for one in decisions))
            answered = ((*one, commit.id) for one in filter(None, map(MergeDecision.decode, said.settles)))
            self._db.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?, ?)", answered)
        self._db.executemany("INSERT INTO touches VALUES (?, ?)", ((name, number) for name in names))
        rows = [
            (entity, item, number, position, text.casefold(), carried.get((name, item)), done, former)
            for position, (name, entity, item, text, done, former) in enumerate(events)
        ]
        insert(self._db, {"events": sorted(rows, key=itemgetter(0))})  # a table fills sooner in its own order
        self.lives.record(number or 0, commit.id, identified)

    def links(self, commit: str) -> tuple[int, list[str]] | None:
        """Return a commit's depth and its parents."""
        row = self._db.execute("SELECT depth, parents FROM commits WHERE id = ?", [commit]).fetchone()
        return (row[0], row[1].split()) if row else None

    def replacement(self, old: str) -> str | None:
        """Return the commit that a purge has made of `old`."""
        return next(iter(column(self._db, "SELECT new FROM replaced WHERE old = ?", old)), None)

    def clients(self) -> list[str]:
        return column(self._db, "SELECT DISTINCT client FROM commits WHERE client != '' LIMIT 100")

    def count_touched(self, entry: LogEntry) -> int:
        return int(self._db.execute("SELECT count(*) FROM touches WHERE number = ?", [entry.number]).fetchone()[0])

    def roots(self) -> set[str]:
        return set(column(self._db, "SELECT id FROM commits WHERE depth = 1"))

    def decisions(self) -> list[tuple[LogEntry, MergeDecision]]:
        """List what merges have had to decide, newest first."""
        from gitmem.model.merge.decisions import MergeDecision

        merges = list(self._entries(f"commits WHERE number IN (SELECT number FROM decisions) {_NEWEST_FIRST}", {}))
        query = "SELECT name, decision FROM decisions WHERE number = ?"
        return [(entry, MergeDecision(*row)) for entry in merges for row in self._db.execute(query, [entry.number])]

    def answers(self, decision: MergeDecision) -> list[str]:
        """List the commits that have settled a decision."""
        return column(self._db, "SELECT id FROM answers WHERE name = ? AND decision = ?", *decision)

    def decided(self, names: Collection[str]) -> set[str]:
        """Return what merges have decided about the entities of these names."""
        rows = self._db.execute("SELECT name, decision FROM decisions")
        return {decision for name, decision in rows if name in names}

    def select(self, ids: Collection[str] | None = None, **wanted: str | float | None) -> Iterator[LogEntry]:
        """Yield the commits that meet the given `_CONDITIONS`, newest first, each before its parents."""
        values = {key: value for key, value in wanted.items() if value is not None}
        if not all(is_unicode(value) for value in values.values() if isinstance(value, str)):
            return iter(())
        known = {} if ids is None else self.lives.among(ids)
        conditions = " AND ".join(_CONDITIONS[key] for key in (*known, *values)) or "1"
        return self._entries(f"commits WHERE {conditions} {_NEWEST_FIRST}", known | values)

    def paths_of(self, name: str) -> list[str]:
        """List every path whose file has ever claimed this name."""
        return [path for (path,) in self._db.execute("SELECT path FROM claims WHERE name = ?", [name])]

    def log(self, name: str, limit: int = _MOST) -> list[LogEntry]:
        """List the commits that changed an entity of exactly this name, newest first."""
        source = f"touches JOIN commits USING (number) WHERE name = :name {_NEWEST_FIRST} LIMIT :limit"
        return list(self._entries(source, {"name": name, "limit": limit})) if is_unicode(name) else []

    def item_log(self, ids: Collection[str], item: int, depth: int = 0) -> list[LogEntry]:
        """List the commits deeper than `depth` that changed an entity's item, newest first."""
        changes = f"SELECT number FROM events WHERE {AMONG} AND item = :item"
        source = f"commits WHERE number IN ({changes}) AND depth > :depth {_NEWEST_FIRST}"
        return list(self._entries(source, self.lives.among(ids) | {"item": item, "depth": depth}))

    def first_change(self, name: str, item: int) -> LogEntry | None:
        """Return the commit that first gave this item to the entity that has the name."""
        return next(reversed(self.item_log(self.lives.ids_of(name), item)), None)

    def last_changes(self, ids: Collection[str]) -> dict[int, ChangeTime]:
        """Return when each item of an entity last changed. A rename is no change, and nor is one that was undone."""
        columns = "depth, time, id, position, item, carried, op, latest, client"
        query = f"SELECT {columns} FROM events JOIN commits USING (number) WHERE entity = ? AND depth <= ?"
        events = [row for one in self.lives.with_aliases(ids) for row in self._db.execute(query, [one, self.horizon])]
        changes: dict[int, list[ChangeTime]] = {}
        for depth, time, _, position, item, carried, op, latest, client in sorted(events, key=lambda one: one[:5]):
            moments = changes.setdefault(item, [])
            if op in message.UNDOING_OPS and len(moments) > 1:
                moments.pop()
            else:
                own = ChangeTime(latest, depth, position, time, message.is_by_person(op, client))
                moments.append(changes[carried][-1] if changes.get(carried) else own)
        return {item: moments[-1] for item, moments in changes.items()}

    def touched(self, entry: LogEntry, limit: int = -1) -> list[str]:
        return column(self._db, "SELECT name FROM touches WHERE number = ? ORDER BY name LIMIT ?", entry.number, limit)

    def changed_with(self, entry: LogEntry, text: str, limit: int) -> list[str]:
        """List the entities of which a commit changed an item that has this casefolded text."""
        source = "touches CROSS JOIN names USING (name) CROSS JOIN events USING (entity, number)"  # read in this order
        query = f"SELECT DISTINCT name FROM {source} WHERE touches.number = ? AND instr(folded, ?) LIMIT ?"
        return column(self._db, query, entry.number, text, limit)

    def touched_by(self, commit: str) -> list[str]:
        return column(self._db, "SELECT name FROM touches JOIN commits USING (number) WHERE id = ?", commit)

    def all_names(self) -> list[str]:
        """List the names that entities have, or have had."""
        return column(self._db, "SELECT name FROM claims UNION SELECT name FROM nodes")

    def claimed_twice(self) -> list[str]:
        """List the names that more than one path has had, at any time."""
        return column(self._db, "SELECT name FROM claims GROUP BY name HAVING count(*) > 1")

    def by_prefix(self, prefix: str) -> list[LogEntry]:
        return list(self._entries("commits WHERE id BETWEEN :id AND :id || 'g' ORDER BY id LIMIT 10", {"id": prefix}))

    def made_at(self, seconds: int, run: str | None) -> list[LogEntry]:
        return list(self._entries("commits WHERE run IS :run AND time = :time", {"run": run, "time": seconds}))

    def as_of(self, seconds: float) -> LogEntry | None:
        """Return the newest commit on the line of first parents that is no later than `seconds`, or else the root."""
        line = (
            "WITH RECURSIVE line AS (SELECT * FROM commits WHERE id = :tip UNION ALL"
            " SELECT commits.* FROM line JOIN commits ON commits.id = line.parent WHERE line.time > :time)"
        )
        source = f"({line} SELECT * FROM line) ORDER BY depth LIMIT 1"
        return next(self._entries(source, {"tip": self._tip, "time": seconds}), None)

    def _entries(self, source: str, values: dict[str, object]) -> Iterator[LogEntry]:
        rows = self._db.execute(f"SELECT number, id, depth, parent, time, author, message FROM {source}", values)
        return (LogEntry._make((*fields, message.parse(text))) for *fields, text in rows)

    def depth(self, commit: object) -> int:
        """Return a commit's depth, or 0 if it is not in this history."""
        row = self._db.execute("SELECT depth FROM commits WHERE id = ?", [commit]).fetchone()
        return int(row[0]) if row else 0

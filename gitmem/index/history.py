"""The scope's commits, and the entities that each one touched. Order comes from parents, never clocks."""

import re
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from gitmem.errors import BadInput, NotFound
from gitmem.git.commits import Commit
from gitmem.model import message
from gitmem.model.text import is_unicode, one_line, quote

SCHEMA = """
CREATE TABLE claims (name TEXT, path TEXT, PRIMARY KEY (name, path)) WITHOUT ROWID;
CREATE TABLE commits (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE, depth INTEGER, time INTEGER, parent TEXT, author TEXT, message TEXT
);
CREATE INDEX commits_in_order ON commits (depth, time, id);
CREATE TABLE touches (name TEXT, number INTEGER, PRIMARY KEY (name, number)) WITHOUT ROWID;
CREATE INDEX touches_by_commit ON touches (number);
CREATE TABLE renames (name TEXT, old TEXT, depth INTEGER, PRIMARY KEY (name, old, depth)) WITHOUT ROWID;
CREATE TABLE events (
    name TEXT, item INTEGER, number INTEGER, position INTEGER, PRIMARY KEY (name, item, number)
) WITHOUT ROWID;
"""

_REVISION = re.compile(r"(HEAD|[0-9a-f]{4,40})((?:~[0-9]{0,9}|\^)*)", re.IGNORECASE)
_NEWEST_FIRST = "ORDER BY depth DESC, time DESC, id DESC"
_MOST = 2**62
_COLUMNS = "number, id, parent, time, author, message"


class Entry(NamedTuple):
    number: int
    commit: str
    parent: str | None  # the first, if there are several
    time: int
    author: str
    message: message.Message


class Moment(NamedTuple):
    """Orders changes that share a second: by their commits' distance from the root, then within the commit."""

    time: int
    depth: int
    position: int


class History:
    def __init__(self, db: sqlite3.Connection, tip: str | None) -> None:
        self._db = db
        self._tip = tip

    def __contains__(self, commit: str) -> bool:
        return self._depth(commit) is not None

    def record(
        self, commit: Commit, names: Iterable[str], items: Iterable[tuple[str, int]], renames: Iterable[tuple[str, str]]
    ) -> None:
        """Note the entities and items that it changed. Its parents must be recorded already."""
        depth = 1 + max((self._depth(parent) or 0 for parent in commit.parents), default=0)
        row = (commit.id, depth, commit.time, next(iter(commit.parents), None), commit.author, commit.message)
        number = self._db.execute("INSERT INTO commits VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
        self._db.executemany("INSERT INTO touches VALUES (?, ?)", ((name, number) for name in names))
        events = ((name, item, number, position) for position, (name, item) in enumerate(items))
        self._db.executemany("INSERT INTO events VALUES (?, ?, ?, ?)", events)
        self._db.executemany(
            "INSERT OR IGNORE INTO renames VALUES (?, ?, ?)", ((new, old, depth) for old, new in renames)
        )

    def log(self, name: str | None = None, limit: int | None = None) -> list[Entry]:
        """Newest first: a commit always comes before its parents."""
        if name is not None and not is_unicode(name):
            return []
        source = "commits" if name is None else "touches JOIN commits USING (number) WHERE name = :name"
        return self._entries(
            f"{source} {_NEWEST_FIRST} LIMIT :limit",
            {"name": name, "limit": _MOST if limit is None else min(limit, _MOST)},
        )

    def life(self, name: str, limit: int | None = None) -> list[Entry]:
        """Like `log`, with what happened under each earlier name up to its rename."""
        names = (
            "WITH RECURSIVE names (name, until) AS (VALUES (:name, :most) UNION"
            " SELECT old, depth FROM renames JOIN names USING (name) WHERE depth <= until)"
        )
        touching = "SELECT number FROM names JOIN touches USING (name) JOIN commits USING (number) WHERE depth <= until"
        return self._entries(
            f"commits WHERE number IN ({names} {touching}) {_NEWEST_FIRST} LIMIT :limit",
            {"name": name, "most": _MOST, "limit": _MOST if limit is None else min(limit, _MOST)},
        )

    def item_log(self, name: str, item: int, after: Entry) -> list[Entry]:
        """The commits deeper in history than `after` that changed the item, newest first."""
        return self._entries(
            "events JOIN commits USING (number) WHERE name = :name AND item = :item AND depth > :depth"
            f" {_NEWEST_FIRST}",
            {"name": name, "item": item, "depth": self._depth(after.commit)},
        )

    def is_deeper(self, entry: Entry, other: Entry) -> bool:
        return (self._depth(entry.commit) or 0) > (self._depth(other.commit) or 0)

    def last_changes(self, name: str) -> dict[int, Moment]:
        """When each item of the entity last changed."""
        rows = self._db.execute(
            "SELECT item, time, depth, position FROM events JOIN commits USING (number) WHERE name = ?"
            " ORDER BY depth, time, id",
            [name],
        )
        return {row[0]: Moment._make(row[1:]) for row in rows}

    def touched(self, entry: Entry) -> list[str]:
        rows = self._db.execute("SELECT name FROM touches WHERE number = ? ORDER BY name", [entry.number])
        return [name for (name,) in rows]

    def resolve(self, revision: str) -> Entry:
        """An id, its prefix or HEAD, then any `~n` or `^`. Only this scope's commits are known here."""
        parts = _REVISION.fullmatch(revision.strip())
        if not parts:
            raise BadInput(
                f"{quote(revision)} is not a revision.",
                "Give a commit's id from `gitmem log` (four characters or more), HEAD or HEAD~n.",
            )
        entry = self._by_prefix(self._tip if parts[1].upper() == "HEAD" else parts[1].lower(), revision)
        steps = sum(int(digits or 1) for digits in re.findall(r"[~^]([0-9]*)", parts[2]))
        for _ in range(steps):
            if entry.parent is None:
                raise NotFound(
                    f"{quote(revision)} is before the start of this scope's history.",
                    f"Its first commit is {entry.commit[:8]}",
                )
            entry = self._by_prefix(entry.parent, revision)
        return entry

    def _by_prefix(self, prefix: str | None, revision: str) -> Entry:
        found = self._entries("commits WHERE id BETWEEN :id AND :id || 'g' ORDER BY id LIMIT 10", {"id": prefix})
        if not found:
            raise NotFound(f"This scope has no commit {quote(revision)}.", "`gitmem log` lists its commits.")
        if len(found) > 1:
            candidates = "".join(f"\n  {e.commit[:12]} {one_line(e.message.subject)}" for e in found)
            raise BadInput(f"{quote(revision)} could be any of:{candidates}", "Give more of the id.")
        return found[0]

    def _entries(self, source: str, values: dict[str, object]) -> list[Entry]:
        rows = self._db.execute(f"SELECT {_COLUMNS} FROM {source}", values)
        return [Entry._make((*fields, message.parse(text))) for *fields, text in rows]

    def _depth(self, commit: str) -> int | None:
        row = self._db.execute("SELECT depth FROM commits WHERE id = ?", [commit]).fetchone()
        return int(row[0]) if row else None

"""The facts and passages that are gone, by the ids that they had."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from gitmem.model.search.departures import Departure

SCHEMA = """
CREATE TABLE departures (
    id TEXT, entity TEXT, kind TEXT, text TEXT, heir TEXT, commit_id TEXT, gist INTEGER, PRIMARY KEY (id, commit_id)
) WITHOUT ROWID;
CREATE INDEX departures_by_gist ON departures (gist) WHERE gist IS NOT NULL;
"""


class Gone(NamedTuple):
    id: str
    entity: str
    kind: str
    text: str
    heir: str
    commit: str
    op: str | None
    is_reverted: bool  # by a person


class Departures:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def record(self, commit: str, found: Iterable[Departure], is_persons_revert: bool) -> None:
        """Note what a commit ended. Only a fact that a person has reverted can later be found by its text."""
        rows = (
            (*one, commit, gist_key(one.text) if is_persons_revert and one.kind == "fact" and not one.heir else None)
            for one in found
        )
        self._db.executemany("INSERT OR IGNORE INTO departures VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def latest(self, prefix: str) -> Gone | None:
        """Return how the fact or passage with this id last went. It may be back since."""
        columns = "departures.id, entity, kind, text, heir, commit_id, op, gist IS NOT NULL"
        source = "departures JOIN commits ON commits.id = commit_id WHERE departures.id BETWEEN ? AND ?"
        query = f"SELECT {columns} FROM {source} ORDER BY depth DESC, time DESC, commit_id DESC"
        row = self._db.execute(query, [prefix, f"{prefix}g"]).fetchone()
        return row and Gone(*row)

    def reverted_alike(self, text: str) -> list[Gone]:
        """List the facts of this text, apart from case and punctuation, that last went by a person's revert."""
        ids = self._db.execute(
            "SELECT DISTINCT id FROM departures WHERE gist = ? ORDER BY id", [gist_key(text)]
        ).fetchall()
        return [gone for (key,) in ids if (gone := self.latest(key)) and gone.is_reverted]


def gist_key(text: str) -> int:
    from gitmem.model.history.items import fact_key
    from gitmem.model.search.gist import gist

    return fact_key(gist(text))

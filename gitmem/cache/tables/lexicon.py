"""The terms of a scope's search entries, and how many entries hold each."""

import sqlite3
from collections.abc import Mapping

from gitmem.cache.tables.rows import LAST, column

SCHEMA = "CREATE TABLE lexicon (term TEXT PRIMARY KEY, holders INTEGER) WITHOUT ROWID;"


class Lexicon:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._holders: dict[str, int] = {}

    def change(self, differences: Mapping[str, int]) -> None:
        changed = sorted((term, difference) for term, difference in differences.items() if difference)
        if_known = "ON CONFLICT (term) DO UPDATE SET holders = holders + excluded.holders"
        self._db.executemany(f"INSERT INTO lexicon VALUES (?, ?) {if_known}", changed)
        fewer = ([term] for term, difference in changed if difference < 0)
        self._db.executemany("DELETE FROM lexicon WHERE term = ? AND holders = 0", fewer)
        self._holders.clear()

    def holders(self, term: str) -> int:
        if term not in self._holders:
            row = self._db.execute("SELECT holders FROM lexicon WHERE term = ?", [term]).fetchone()
            self._holders[term] = row[0] if row else 0
        return self._holders[term]

    def like(self, start: str, end: str, lengths: range, limit: int) -> list[str]:
        """List the terms of these lengths that begin with `start` and end with `end`."""
        wanted = "term >= ? AND term < ? AND length(term) BETWEEN ? AND ? AND substr(term, length(term) - ? + 1) = ?"
        values = start, start + LAST, lengths.start, lengths.stop - 1, len(end), end
        return column(self._db, f"SELECT term FROM lexicon WHERE {wanted} LIMIT ?", *values, limit)

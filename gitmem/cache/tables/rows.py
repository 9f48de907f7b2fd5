"""What the tables share: reading one column, and changing many rows at once."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

Rows = dict[str, list[tuple[Any, ...]]]  # by table

LAST = "\U0010ffff"  # sorts after any other character


def column(db: sqlite3.Connection, query: str, *values: object) -> list[str]:
    return [value for (value,) in db.execute(query, values)]


def insert(db: sqlite3.Connection, rows: Rows) -> None:
    for table, values in rows.items():
        if values:
            db.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({_blanks(values)})", values)


@contextmanager
def indexing_afterwards(db: sqlite3.Connection, table: str) -> Iterator[None]:
    """Drop the table's indexes for the block, then build them again. If it fails, the caller must roll back."""
    query = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = ? AND sql IS NOT NULL"
    indexes = dict(db.execute(query, [table]))
    for name in indexes:
        db.execute(f"DROP INDEX {name}")
    yield
    for statement in indexes.values():
        db.execute(statement)


def _joined(parts: Iterable[Rows]) -> Rows:
    rows = Rows()
    for part in parts:
        for table, values in part.items():
            rows.setdefault(table, []).extend(values)
    return rows


def exchange(db: sqlite3.Connection, old: Iterable[Rows], new: Iterable[Rows]) -> None:
    """Replace the old rows with the new, touching only those that differ. Each key is "table (columns)"."""
    wanted = _joined(new)
    for table, values in _joined(old).items():
        if unwanted := set(values).difference(wanted.get(table, ())):
            name, _, columns = table.partition(" ")
            db.executemany(f"DELETE FROM {name} WHERE {columns} = ({_blanks(values)})", unwanted)
        had = set(values)
        wanted[table] = [row for row in wanted.get(table, ()) if row not in had]
    insert(db, wanted)


def _blanks(rows: list[tuple[Any, ...]]) -> str:
    return ", ".join("?" * len(rows[0]))

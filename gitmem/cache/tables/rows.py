"""Inserting many rows at once, which costs a fraction of one call each."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

Rows = dict[str, list[tuple[Any, ...]]]  # by table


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


def add(rows: Rows, more: Rows) -> None:
    for table, values in more.items():
        rows.setdefault(table, []).extend(values)


def exchange(db: sqlite3.Connection, old: Iterable[Rows], new: Rows) -> None:
    """Replace the old rows with the new, touching only those that differ. Each key is "table (columns)"."""
    gone = Rows()
    for rows in old:
        add(gone, rows)
    for table, values in gone.items():
        if unwanted := set(values).difference(new.get(table, ())):
            name, _, columns = table.partition(" ")
            db.executemany(f"DELETE FROM {name} WHERE {columns} = ({_blanks(values)})", unwanted)
        had = set(values)
        new[table] = [row for row in new.get(table, ()) if row not in had]
    insert(db, new)


def _blanks(rows: list[tuple[Any, ...]]) -> str:
    return ", ".join("?" * len(rows[0]))

"""Inserting many rows at once, which costs a fraction of one call each."""

import sqlite3
from collections.abc import Iterable
from typing import Any

Rows = dict[str, list[tuple[Any, ...]]]  # by table


def insert(db: sqlite3.Connection, rows: Rows) -> None:
    for table, values in rows.items():
        if values:
            db.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({_blanks(values)})", values)


def add(rows: Rows, more: Rows) -> None:
    for table, values in more.items():
        rows.setdefault(table, []).extend(values)


def exchange(db: sqlite3.Connection, old: Iterable[Rows], new: Rows) -> None:
    """Only the rows that differ are touched, as each costs a page. Here a table's name has its columns after it."""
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

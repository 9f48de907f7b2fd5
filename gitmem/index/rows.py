"""Inserting many rows at once, which costs a fraction of one call each."""

import sqlite3
from typing import Any

Rows = dict[str, list[tuple[Any, ...]]]  # by table


def insert(db: sqlite3.Connection, rows: Rows) -> None:
    for table, values in rows.items():
        if values:
            db.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(values[0]))})", values)

"""Setting up SQLite connections, waiting for other processes' locks, and reading SQLite's errors."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path

from gitmem.errors import StoreError

OLDEST_SQLITE = (3, 34)  # that of RHEL 9 and Debian 11
BUSY_SECONDS = 120  # another process may be rebuilding a large cache


def check_version() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise StoreError(
            "gitmem needs SQLite {}.{} or later, and this Python has {}.".format(
                *OLDEST_SQLITE, sqlite3.sqlite_version
            ),
            "Install gitmem with a Python that brings its own SQLite, such as one from uv or conda.",
        )


def error_code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def may_be_a_mistake(error: Exception) -> bool:
    """Say whether a wrong statement can cause this error. A missing table or a stray row can cause the same ones."""
    return (
        isinstance(error, sqlite3.ProgrammingError | sqlite3.IntegrityError)
        or error_code(error) == sqlite3.SQLITE_ERROR
    )


def emptied(file: Path, seconds: float) -> bool:
    """Overwrite a database with empty tables, and truncate its log. Say whether that worked."""

    def stop_if_busy(status: int, *_: int) -> None:
        if status == sqlite3.SQLITE_BUSY:
            raise sqlite3.OperationalError("it is busy")

    with (
        suppress(sqlite3.Error),  # it is damaged, or another process does not let go
        closing(sqlite3.connect(file, timeout=seconds, isolation_level=None)) as db,
        temporary_database() as empty,
    ):
        prepare(empty)
        empty.backup(db, progress=stop_if_busy)
        return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    return False


def temporary_database() -> AbstractContextManager[sqlite3.Connection]:
    return closing(sqlite3.connect("", isolation_level=None))


def execute_when_free(db: sqlite3.Connection, statement: str, unless: Callable[[], bool] = lambda: False) -> bool:
    """Retry a statement while another process holds the database. Return False once `unless` says to stop waiting."""
    give_up = time.monotonic() + BUSY_SECONDS
    db.execute("PRAGMA busy_timeout = 10")
    try:
        while True:
            try:
                db.execute(statement)
                return True
            except sqlite3.OperationalError as error:
                if error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                    raise
            if unless():
                return False
            time.sleep(0.001)
    finally:
        db.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")  # for all other statements


def begin_if_free(db: sqlite3.Connection) -> bool:
    """Begin a transaction that writes, or return False at once if another process has one open."""
    return execute_when_free(db, "BEGIN IMMEDIATE", unless=lambda: True)


def prepare(db: sqlite3.Connection) -> None:
    # When two processes switch a new file at once, SQLite fails one without waiting.
    execute_when_free(db, "PRAGMA journal_mode = WAL")
    # A power cut may then lose the latest updates, which git still has, but cannot corrupt the file.
    db.execute("PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA wal_autocheckpoint = 4000")  # pages: a checkpoint syncs, and should be rare
    db.execute("PRAGMA cache_size = -16384")  # KiB
    db.execute("PRAGMA journal_size_limit = 20000000")
    if not _has_tables(db):
        from gitmem.cache.indexer import SCHEMA

        db.execute("BEGIN IMMEDIATE")
        if not _has_tables(db):
            for statement in SCHEMA.split(";"):
                db.execute(statement)
        db.commit()


def _has_tables(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master").fetchone() is not None

"""The SQLite file of one scope. Each scope has its own, so no query can reach another's data."""

import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from json import JSONDecodeError
from typing import TypeVar

from gitmem.cache.backlog import Backlog, TablesBehind, ViewAhead
from gitmem.cache.view import SCHEMA, VERSION, View
from gitmem.errors import GitmemError, StoreError
from gitmem.git.objects import Damaged
from gitmem.git.refs import branch
from gitmem.git.repository import Repository
from gitmem.progress import Progress, without_collection

T = TypeVar("T")

_BUSY_SECONDS = 120  # another process may be rebuilding a large cache
_IN_MEMORY_SECONDS = 60
_UNUSED_SECONDS = 24 * 3600
_USUAL_KIBIBYTES, _BULK_KIBIBYTES = 16 * 1024, 256 * 1024


class Cache:
    def __init__(self, repo: Repository, scope: str, progress: Progress) -> None:
        self._repo = repo
        self._scope = scope
        self._branch = branch(scope)
        self._progress = progress
        self._folder = repo.cache_folder / scope
        self._path = self._folder / f"index-{VERSION}.sqlite"
        self._db: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._in_memory_until = 0.0
        self._backlog: Backlog | None = None
        self.in_transaction = False

    def read(self, query: Callable[[View], T], keep: bool = False, ahead: bool = False) -> T:
        """Run `query` on the branch's tip, again if the cache proves damaged. With `keep` it may add to the cache.

        With `ahead`, the tables catch up with the backlog only if `query` turns out to need them.
        """
        if self._db and self.in_transaction:
            return query(View(self._db, self._repo, self._scope))
        for _ in range(2):
            tip = self._repo.refs.get(self._branch)
            try:
                return self._read(query, keep, ahead, tip)
            except (sqlite3.DatabaseError, JSONDecodeError) as error:
                if _may_be_a_mistake(error):
                    # A statement that is at fault fails on a new cache too, and raises here.
                    with suppress(GitmemError), self._built_afresh(tip) as fresh:
                        query(fresh)
                self._discard(error)
            except Damaged:
                # A purge has dropped the commit that was being read.
                if tip == self._repo.refs.get(self._branch):
                    raise
        # The disk is full or read-only. Reads still work, from memory, and the disk is tried again later.
        self._in_memory_until = time.monotonic() + _IN_MEMORY_SECONDS
        return self._read(query, keep, ahead, self._repo.refs.get(self._branch))

    def put_off(self, parent: str, commit: str, files: Mapping[str, bytes | None] | None) -> None:
        """Add a commit of ours to the backlog, if its changed `files` are known and fit. Reads are right either way."""
        if not (self._backlog and self._backlog.tip == parent):
            self._backlog = Backlog(parent)
        if files is None or not self._backlog.add(commit, files):
            self._backlog = None

    @property
    def has_backlog(self) -> bool:
        return self._backlog is not None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Reads in the block stay with the cache's own commit, and may move it. Afterwards it is as before.

        What one within another has done stays part of the outer one, unless it raises.
        """
        self.read(lambda view: None)
        db, was_in_transaction = self._db, self.in_transaction
        assert db, "a read has opened it"
        db.execute("SAVEPOINT rehearsal" if was_in_transaction else "BEGIN IMMEDIATE")
        self.in_transaction = True
        try:
            yield
        except BaseException:
            if was_in_transaction:
                db.execute("ROLLBACK TO rehearsal")
            raise
        finally:
            self.in_transaction = was_in_transaction
            db.execute("RELEASE rehearsal") if was_in_transaction else db.rollback()

    def close(self) -> None:
        if self._db is not None:
            self._db.close()
            self._db = None

    def agrees_with_git(self) -> bool:
        """Damage that SQLite cannot see shows only against a cache that is built afresh."""

        def compare(view: View) -> bool:
            with self._built_afresh(view.tip) as fresh:
                return view.fingerprint() == fresh.fingerprint()

        return self.read(compare)

    def remove(self) -> None:
        """Other processes notice that their file is gone."""
        self.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    @contextmanager
    def _built_afresh(self, tip: str | None) -> Iterator[View]:
        with closing(sqlite3.connect("", isolation_level=None)) as db:
            _prepare(db)
            db.execute("BEGIN")
            View(db, self._repo, self._scope).follow(tip, self._progress)
            yield View(db, self._repo, self._scope)

    def _read(self, query: Callable[[View], T], keep: bool, ahead: bool, tip: str | None) -> T:
        try:
            db = self._connection(on_disk=tip is not None and time.monotonic() > self._in_memory_until)
        except OSError as error:  # one that `query` meets is no fault of the cache's
            raise sqlite3.OperationalError(error.strerror) from error
        begin = "BEGIN IMMEDIATE" if keep else "BEGIN"
        try:
            db.execute(begin)
            view, backlog = View(db, self._repo, self._scope), self._backlog
            if ahead and backlog and (backlog.start, backlog.tip) == (view.tip, tip):
                with suppress(TablesBehind):
                    return query(ViewAhead(db, self._repo, self._scope, backlog))
            self._backlog = None
            if view.tip != tip:
                db.rollback()
                self._follow_branch(db)
                db.execute(begin)
                view = View(db, self._repo, self._scope)
            result = query(view)
            db.commit()
            return result
        finally:
            db.rollback()

    def _follow_branch(self, db: sqlite3.Connection) -> None:
        db.execute("BEGIN IMMEDIATE")
        # Read under SQLite's lock, so that the cache never steps back behind another process.
        tip = self._repo.refs.get(self._branch)
        if (view := View(db, self._repo, self._scope)).tip != tip:
            # Room for a large import. Pages are taken only as they are needed, and given back afterwards.
            db.execute(f"PRAGMA cache_size = -{_BULK_KIBIBYTES}")
            with without_collection():
                view.follow(tip, self._progress)
        db.commit()
        db.execute(f"PRAGMA cache_size = -{_USUAL_KIBIBYTES}")

    def _connection(self, on_disk: bool) -> sqlite3.Connection:
        """A scope that does not exist is read from an empty cache in memory, which leaves no trace."""
        inode = None
        with suppress(FileNotFoundError):
            inode = os.stat(self._path).st_ino if on_disk else None
        if self._db is None or inode != self._inode or (on_disk and inode is None):
            self.close()
            if on_disk:
                self._folder.mkdir(parents=True, exist_ok=True)
                self._remove_other_versions()
            self._db = sqlite3.connect(
                self._path if on_disk else ":memory:",
                timeout=_BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            _prepare(self._db)
            self._inode = os.stat(self._path).st_ino if on_disk else None
        return self._db

    def _remove_other_versions(self) -> None:
        """Not while a server from before an upgrade may be using one, or each would keep deleting the other's."""
        others = [file for file in self._folder.iterdir() if not file.name.startswith(self._path.name)]
        with suppress(FileNotFoundError, PermissionError):
            if all(time.time() - file.stat().st_mtime > _UNUSED_SECONDS for file in others):
                for file in others:
                    file.unlink()

    def _discard(self, error: Exception) -> None:
        self.close()
        if _code(error) == sqlite3.SQLITE_BUSY:
            raise StoreError(
                f"Another process has held the cache {self._path} for {_BUSY_SECONDS} seconds.",
                "Try again, or stop that process.",
            ) from error
        self.remove()


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _may_be_a_mistake(error: Exception) -> bool:
    """Say whether a wrong statement can cause this error. A missing table or a stray row can cause the same ones."""
    return isinstance(error, sqlite3.ProgrammingError | sqlite3.IntegrityError) or _code(error) == sqlite3.SQLITE_ERROR


def _prepare(db: sqlite3.Connection) -> None:
    give_up = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # When two processes switch a new file at once, SQLite fails one without waiting.
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                raise
            time.sleep(0.01)
    # A power cut may then lose the latest updates, which git still has, but cannot corrupt the file.
    db.execute("PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA wal_autocheckpoint = 4000")  # pages: a checkpoint syncs, and should be rare
    db.execute("PRAGMA journal_size_limit = 20000000")
    if not _has_tables(db):
        db.execute("BEGIN IMMEDIATE")
        if not _has_tables(db):
            for statement in SCHEMA.split(";"):
                db.execute(statement)
        db.commit()


def _has_tables(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master").fetchone() is not None

"""The SQLite file of one scope. Each scope has its own, so no query can reach another's data."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from json import JSONDecodeError
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from gitmem.cache import connections
from gitmem.cache.view import VERSION, View
from gitmem.disk import descriptors
from gitmem.disk.files import remove_tree, status_of
from gitmem.errors import GitmemError, StoreError
from gitmem.git.commits import Commit
from gitmem.git.objects import Damaged
from gitmem.git.refs import branch
from gitmem.git.repository import Repository
from gitmem.progress import Progress, without_collection

if TYPE_CHECKING:
    from gitmem.cache.backlog import Backlog
    from gitmem.cache.indexer import Indexer

T = TypeVar("T")

_IN_MEMORY_SECONDS = 60
_UNUSED_SECONDS = 24 * 3600
_MOST_HURRIED = 100  # commits, and files that they change
_MOST_HURRIED_BYTES = 200_000


class OpenCaches:
    """Closes the caches that have gone unused longest, as each holds three descriptors."""

    def __init__(self) -> None:
        self._caches: dict[Cache, None] = {}  # the latest last

    def use(self, cache: "Cache") -> None:
        self._caches.pop(cache, None)
        self._caches[cache] = None

    def make_room(self) -> None:
        for cache in list(self._caches)[: -descriptors.most_open_scopes()]:
            if not cache.is_in_use:
                cache.close()
                del self._caches[cache]


class Cache:
    """Keeps a scope's tables at the tip of its branch, and runs queries on them."""

    def __init__(
        self, repo: Repository, scope: str, progress: Progress, open_caches: OpenCaches, is_hurried: bool = False
    ) -> None:
        self._is_hurried = is_hurried  # it then reads the tables as they are, if they cannot catch up at once
        self._open_caches = open_caches
        self._repo = repo
        self._scope = scope
        self._branch = branch(scope)
        self._progress = progress
        self._folder = repo.cache_folder / scope
        self.path = self._folder / f"index-{VERSION}.sqlite"
        self._transaction_marker = self._folder / f"{self.path.name}-transaction"  # tells others not to wait
        self._db: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._in_memory_until = 0.0
        self._backlog: Backlog | None = None
        self._far: tuple[str | None, str | None] | None = None  # two commits that `_is_near` has found far apart
        self.in_transaction = False

    def read(self, query: Callable[[View], T], keep: bool = False, ahead: bool = False) -> T:
        """Run `query` on the branch's tip, again if the cache proves damaged. With `keep` it may add to the cache.

        With `ahead`, the tables catch up with the backlog only if `query` turns out to need them. A read that must
        write while another process has a `transaction` open works on a copy, so what it adds is then lost.
        """
        if self._db and self.in_transaction:
            return query(View(self._db, self._repo, self._scope))
        for _ in range(2):
            tip = self._repo.refs.get(self._branch)
            try:
                return self._read(query, keep, ahead, tip)
            except (sqlite3.DatabaseError, JSONDecodeError) as error:
                if connections.may_be_a_mistake(error) and not self._is_hurried:
                    # A faulty statement fails on a new cache too, and is raised here.
                    with suppress(GitmemError), self._built_afresh(tip) as fresh:  # these come again on the retry
                        query(fresh)
                self._discard(error)
            except Damaged:
                # A purge has dropped the commit that was being read.
                if tip == self._repo.refs.get(self._branch):
                    raise
        # The disk is full or read-only. Reads still work, from memory, and the disk is tried again later.
        self._in_memory_until = time.monotonic() + _IN_MEMORY_SECONDS
        return self._read(query, keep, ahead, self._repo.refs.get(self._branch))

    def lags(self) -> bool:
        """Say whether a hurried read shows an older commit than the branch's tip, or none."""
        return self._is_hurried and self.read(lambda view: view.tip) != self._repo.refs.get(self._branch)

    def is_being_written(self) -> bool:
        """Say whether another process holds the tables. Call it after a read."""
        assert self._db, "a read has opened it"
        try:
            return not connections.begin_if_free(self._db)
        finally:
            self._db.rollback()

    def add_to_backlog(self, parent: str, commit: str, files: Mapping[str, bytes | None] | None) -> None:
        """Add a commit to the backlog, if its changed `files` are known and fit. Reads are right either way."""
        from gitmem.cache.backlog import Backlog  # which only a writer needs

        if not (self._backlog and self._backlog.tip == parent):
            self._backlog = Backlog(parent)
        if files is None or not self._backlog.add(commit, files):
            self._backlog = None

    @property
    def has_backlog(self) -> bool:
        return self._backlog is not None

    @property
    def is_in_use(self) -> bool:
        return self._db is not None and self._db.in_transaction

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Let the block move the cache to commits of its own, then roll that back. The caller holds the store's lock.

        A nested block's changes stay part of the outer block, unless it raises.
        """
        if self._db and self.in_transaction:
            self._db.execute("SAVEPOINT nested")
            try:
                yield
            except BaseException:
                self._db.execute("ROLLBACK TO nested")
                raise
            finally:
                self._db.execute("RELEASE nested")
            return
        self._mark_transaction(False)  # a killed process may have left its marker
        self.read(lambda view: None)
        db = self._db
        assert db, "a read has opened it"
        db.execute("BEGIN IMMEDIATE")
        try:
            self._mark_transaction(True)
            yield
        finally:
            self._mark_transaction(False)
            db.rollback()

    def _mark_transaction(self, is_open: bool) -> None:
        self.in_transaction = is_open
        with suppress(OSError):  # a cache in memory has no folder, and holds up no other process
            if is_open:
                self._transaction_marker.touch()
            else:
                self._transaction_marker.unlink()

    def close(self) -> None:
        if self._db is not None:
            self._db.close()
            self._db = None

    def agrees_with_git(self) -> bool:
        """Say whether the cache equals one that is built afresh. That finds damage which SQLite cannot see."""

        def compare(view: View) -> bool:
            with self._built_afresh(view.tip) as fresh:
                return indexer(view).fingerprint() == indexer(fresh).fingerprint()

        return self.read(compare)

    def remove(self, seconds: float = 0.1) -> list[Path]:
        """Delete the cache, and return any file that keeps its content. Other processes notice that theirs is gone.

        It is emptied first, waiting up to `seconds` for its readers. While a server has it open, Windows will not
        delete it, and NFS only renames it.
        """
        self.close()
        full = [file for file in self._folder.glob("*.sqlite") if not connections.emptied(file, seconds)]
        remove_tree(self._folder)
        return [file for file in full if file.exists()]

    @contextmanager
    def _built_afresh(self, tip: str | None) -> Iterator[View]:
        with connections.temporary_database() as db:
            connections.prepare(db)
            db.execute("BEGIN")
            indexer(View(db, self._repo, self._scope)).follow(tip, self._progress)
            yield View(db, self._repo, self._scope)

    def _read(self, query: Callable[[View], T], keep: bool, ahead: bool, tip: str | None) -> T:
        try:
            db = self._connection(on_disk=tip is not None and time.monotonic() > self._in_memory_until)
        except OSError as error:  # one that `query` meets is no fault of the cache's
            raise sqlite3.OperationalError(error.strerror) from error
        with ExitStack() as cleanup:
            cleanup.callback(db.rollback)
            db.execute("BEGIN")
            view, backlog = View(db, self._repo, self._scope), self._backlog
            if ahead and backlog and (backlog.start, backlog.tip) == (view.tip, tip):
                from gitmem.cache.backlog import TablesBehind, ViewAhead

                with suppress(TablesBehind):  # the query runs again below
                    return query(ViewAhead(db, self._repo, self._scope, backlog))
            self._backlog = None
            is_hurried = self._is_hurried and self._inode is not None  # no other process can fill one in memory
            if is_hurried and view.tip != tip:
                db.rollback()
                if self._is_near(view, tip) and connections.begin_if_free(db):
                    self._follow_branch(db)
                    db.commit()
                db.execute("BEGIN")
                view = View(db, self._repo, self._scope)
            elif keep or view.tip != tip:
                db.rollback()
                if not connections.execute_when_free(db, "BEGIN IMMEDIATE", unless=self._transaction_marker.exists):
                    db.backup(copy := cleanup.enter_context(connections.temporary_database()))
                    db = copy
                    db.execute("BEGIN")
                self._follow_branch(db)
                if not keep:  # let go of SQLite's write lock before the query
                    db.commit()
                    db.execute("BEGIN")
                view = View(db, self._repo, self._scope)
            result = query(view)
            db.commit()
            return result

    def _is_near(self, view: View, tip: str | None) -> bool:
        """Say whether the tables can reach the tip in about a tenth of a second."""
        if (view.tip, tip) == self._far:
            return False
        repo, waiting, commits, files, size = self._repo, [tip], dict[str, Commit](), 0, 0
        while waiting and max(len(commits), files) <= _MOST_HURRIED and size <= _MOST_HURRIED_BYTES:
            if (name := waiting.pop()) and name not in commits and name not in view.history:
                commit = commits[name] = repo.commit(name)
                waiting += commit.parents
                changed = repo.trees.diff(repo.tree_of(commit.first_parent), commit.tree)
                blobs = [new for _, _, new in islice(changed, _MOST_HURRIED + 1)]
                files += len(blobs)
                size += sum(len(repo.objects.read(blob.id)) for blob in blobs if blob and blob.is_file)
        is_ahead = view.tip is None or any(view.tip in commit.parents for commit in commits.values())
        if waiting or not is_ahead or files > _MOST_HURRIED or size > _MOST_HURRIED_BYTES:
            self._far = view.tip, tip
        return (view.tip, tip) != self._far

    def _follow_branch(self, db: sqlite3.Connection) -> None:
        # Read under SQLite's lock, so that the cache never steps back behind another process.
        tip = self._repo.refs.get(self._branch)
        if (view := View(db, self._repo, self._scope)).tip != tip:
            with without_collection():  # takes a rebuild of 30,000 entities from 9.7 to 7.9 s
                indexer(view).follow(tip, self._progress)

    def _connection(self, on_disk: bool) -> sqlite3.Connection:
        """Open the cache if need be. One in memory leaves no trace, which suits a scope that does not exist."""
        status = status_of(self.path) if on_disk else None
        inode = status.st_ino if status else None
        self._open_caches.use(self)
        if self._db is None or inode != self._inode or (on_disk and inode is None):
            connections.check_version()
            self.close()
            self._open_caches.make_room()
            if on_disk:
                self._folder.mkdir(parents=True, exist_ok=True)
                self._remove_other_versions()
            path = self.path if on_disk else ":memory:"
            self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            connections.prepare(self._db)
            self._inode = os.stat(self.path).st_ino if on_disk else None
        return self._db

    def _remove_other_versions(self) -> None:
        """Delete other versions' caches after a day unused, so that two servers do not delete each other's."""
        others = [file for file in self._folder.iterdir() if not file.name.startswith(self.path.name)]
        with suppress(FileNotFoundError, PermissionError):  # another process is removing them, or has one open
            if all(time.time() - file.stat().st_mtime > _UNUSED_SECONDS for file in others):
                for file in others:
                    file.unlink()

    def _discard(self, error: Exception) -> None:
        self.close()
        if connections.error_code(error) == sqlite3.SQLITE_BUSY:
            raise StoreError(
                f"Another process has held the cache {self.path} for {connections.BUSY_SECONDS} seconds.",
                "Try again, or stop that process.",
            ) from error
        self.remove()


def indexer(view: View) -> "Indexer":
    from gitmem.cache.indexer import Indexer

    return Indexer(view)

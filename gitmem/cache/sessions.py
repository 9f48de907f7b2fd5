"""What the hooks have given each of a client's sessions. Losing it only means that something is given again."""

import sqlite3
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from gitmem.git.objects import object_id
from gitmem.git.repository import Repository

T = TypeVar("T")

_FILE = "sessions.sqlite"
_SCHEMA = "CREATE TABLE IF NOT EXISTS given (session, item, time, PRIMARY KEY (session, item)) WITHOUT ROWID"
_BUSY_SECONDS = 2
_KEPT_SECONDS = 30 * 24 * 3600
# A client runs the hooks of two installs at once or in turn, and gives each at most this long.
_SAME_EVENT_SECONDS = 10
_DUE = "briefing due"


def session_files(repo: Repository) -> list[Path]:
    """List the database and any journal of it. A purge deletes them, as a fact's id is a hash of its text."""
    return list(repo.own_folder.glob(f"{_FILE}*"))


class Session:
    """Each method is one transaction, so of two hooks that ask at once only one is told to go ahead.

    Without an id, a store or a usable file, every answer is to go ahead. The file holds ids of facts and names of
    scopes, and no text.
    """

    def __init__(self, repo: Repository, key: str) -> None:
        self._path = repo.own_folder / _FILE
        self._key = key and object_id("blob", key.encode(errors="replace"))

    def begin(self, event: str, is_new_context: bool) -> bool:
        """Note a start, and say whether to brief. That is no if another install has just answered the same event."""
        item, now = "start " + object_id("blob", event.encode(errors="replace")), time.time()

        def change(db: sqlite3.Connection) -> bool:
            last = db.execute("SELECT time FROM given WHERE session = ? AND item = ?", [self._key, item]).fetchone()
            if last and abs(now - last[0]) < _SAME_EVENT_SECONDS:
                return False
            db.execute("DELETE FROM given WHERE time < ?", [now - _KEPT_SECONDS])
            if is_new_context:
                db.execute("DELETE FROM given WHERE session = ?", [self._key])
            db.execute("INSERT OR REPLACE INTO given VALUES (?, ?, ?)", [self._key, item, now])
            return True

        return self._run(change, True)

    def note_compaction(self) -> None:
        """Forget what was given, and have the next prompt bring the briefing."""

        def change(db: sqlite3.Connection) -> None:
            db.execute("DELETE FROM given WHERE session = ?", [self._key])
            db.execute("INSERT INTO given VALUES (?, ?, ?)", [self._key, _DUE, time.time()])

        self._run(change, None)

    def note_prompt(self) -> bool:
        """Note a prompt, after which any start is a new event. Say whether a briefing is due."""

        def change(db: sqlite3.Connection) -> bool:
            db.execute("DELETE FROM given WHERE session = ? AND item GLOB 'start *'", [self._key])
            return db.execute("DELETE FROM given WHERE session = ? AND item = ?", [self._key, _DUE]).rowcount > 0

        return self._run(change, False)

    def give(self, ids: Iterable[str]) -> set[str]:
        """Note that these are being given, and return those that had not been."""
        wanted, query = set(ids), "INSERT OR IGNORE INTO given VALUES (?, ?, ?)"

        def change(db: sqlite3.Connection) -> set[str]:
            return {key for key in wanted if db.execute(query, [self._key, key, time.time()]).rowcount}

        return self._run(change, wanted) if wanted else wanted

    def kept_scope(self, place: str) -> str | None:
        """Return the scope that the session began with in this folder."""
        query, key = "SELECT item FROM given WHERE session = ?", self._key_for(place)
        return self._run(lambda db: next((str(name) for (name,) in db.execute(query, [key])), None), None)

    def keep_scope(self, place: str, scope: str) -> None:
        def change(db: sqlite3.Connection) -> None:
            db.execute("DELETE FROM given WHERE session = ?", [self._key_for(place)])
            db.execute("INSERT INTO given VALUES (?, ?, ?)", [self._key_for(place), scope, time.time()])

        self._run(change, None)

    def _key_for(self, place: str) -> str:
        return object_id("blob", f"{self._key} {place}".encode(errors="replace"))

    def _run(self, change: Callable[[sqlite3.Connection], T], otherwise: T) -> T:
        if not self._key:
            return otherwise
        try:
            with closing(sqlite3.connect(self._path, timeout=_BUSY_SECONDS)) as db, db:
                db.execute("PRAGMA synchronous = OFF")
                db.execute("BEGIN IMMEDIATE")
                db.execute(_SCHEMA)
                return change(db)
        except sqlite3.DatabaseError as error:
            if not isinstance(error, sqlite3.OperationalError):  # it is damaged, rather than missing or busy
                with suppress(OSError):  # a later hook tries again
                    self._path.unlink()
            return otherwise

"""What the hooks have given each of a client's sessions. Losing it only means that something is given again."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Mapping

FILE = "sessions.sqlite"
DUE = "briefing due"
INCOMPLETE = "briefing incomplete"  # a hand edit that was not yet committed hid part of it
FAILURE = "last failure"
LOADED = "loaded"  # as a moment: the client has read it by itself
WITHDRAWN = "withdrawn"  # likewise: the session has been told that it no longer holds
EARLIER = " earlier"  # ends the key under which a fact keeps its first moment, once the session has lost it

_CHECKED = "checked at"
_SHORT_DIGITS = 6

_SCHEMA = "CREATE TABLE IF NOT EXISTS items (session, item, value, time, PRIMARY KEY (session, item)) WITHOUT ROWID"
_BUSY_SECONDS = 0.3
_KEPT_SECONDS = 30 * 24 * 3600
# A client runs the hooks of two installs at once or in turn, and gives each at most this long.
_SAME_EVENT_SECONDS = 10
_PUT = "INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?)"
_KEEP = "INSERT OR IGNORE INTO items SELECT ?, item, value, time FROM items WHERE session = ?"

Rows = list[tuple[str, str]]


class Session:
    """Each method is one transaction, so of two hooks that ask at once only one is told to go ahead.

    Without an id, a store or a usable file, every answer is to go ahead. The file holds ids of facts, names of scopes
    and paths, short hashes, and no fact, prompt, command or output. A subagent, `agent`, has a context and so a
    record of its own.
    """

    def __init__(self, folder: "str | os.PathLike[str]", name: str, agent: str = "") -> None:
        self._path = os.path.join(folder, FILE)
        self._name = name
        self._key = name and ascii([name, agent])

    def begin(self, event: str, is_new_context: bool, follows_prompt: bool) -> bool:
        """Note a start, and say whether to brief. That is no if another install has just answered the same event.

        A prompt makes the next start a new event, unless that one `follows_prompt` by the client's design.
        """
        item, now = f"{'late start' if follows_prompt else 'start'} {event!a}", time.time()

        def change(db: sqlite3.Connection) -> Rows:
            recent = "SELECT item, value FROM items WHERE session = ? AND item = ? AND abs(? - time) < ?"
            if not (answered := db.execute(recent, [self._key, item, now, _SAME_EVENT_SECONDS]).fetchall()):
                db.execute("DELETE FROM items WHERE time < ?", [now - _KEPT_SECONDS])
                if is_new_context:
                    self._empty_context(db)
                db.execute(_PUT, [self._key, item, "", now])
            return answered

        return not (self._key and self._change(change))

    def owe_briefing(self, is_new_context: bool) -> None:
        """Have the next prompt or tool call bring the briefing. A new context has lost all that was given."""

        def change(db: sqlite3.Connection) -> Rows:
            if is_new_context:
                self._empty_context(db)
            return db.execute(_PUT, [self._key, DUE, "", time.time()]).fetchall()

        if self._key:
            self._change(change)

    def _empty_context(self, db: sqlite3.Connection) -> None:
        """Have every fact count as new. A person can still look up that it was given."""
        db.execute(f"{_KEEP} AND item NOT LIKE '% %'", [self._key + EARLIER, self._key])
        db.execute("DELETE FROM items WHERE session = ?", [self._key])

    def note_prompt(self, nearness: Mapping[str, float]) -> None:
        """Note a prompt, after which any start is a new event, and how near to it each of these facts is."""
        self._replace(self._key, "start *", {})
        if nearness:
            self._replace(f"{self._key} near" if self._key else "", "*", {key: str(n) for key, n in nearness.items()})

    def nearness(self) -> dict[str, float]:
        return {key: float(value) for key, value in self._read(f"{self._key} near").items()}

    def take_due_briefing(self) -> bool:
        def change(db: sqlite3.Connection) -> Rows:
            deleted = db.execute("DELETE FROM items WHERE session = ? AND item = ?", [self._key, DUE]).rowcount
            return [(DUE, "")] * deleted

        return DUE in self.given() and bool(self._change(change))

    def given(self, but_at: str = "") -> set[str]:
        """Return the ids of what the session has had, but for those that were given at one particular moment."""
        return {key for key, moment in self._read(self._key).items() if not (but_at and moment.endswith(but_at))}

    def give(self, ids: Iterable[str], moment: str) -> set[str]:
        """Note that these are being given at a moment, and return those that had not been."""
        wanted, insert = set(ids), "INSERT OR IGNORE INTO items VALUES (?, ?, ?, ?)"

        def change(db: sqlite3.Connection) -> Rows:
            return [
                (key, "") for key in wanted if not db.execute(insert, [self._key, key, moment, time.time()]).rowcount
            ]

        return wanted - dict(self._change(change)).keys() if wanted and self._key else wanted

    def facts_given(self) -> dict[str, str]:
        """Map the id of each fact and passage that the session has had from gitmem to its moment."""
        return {key: moment for key, moment in self._read(self._key).items() if " " not in key and moment != LOADED}

    def has_unchecked_facts(self, tips: str) -> bool:
        """Say whether what the session has had was last compared with other commits than these."""
        return self._read(self._key).get(_CHECKED) != tips and bool(self.facts_given())

    def note_checked(self, tips: str) -> None:
        if self._key and self._read(self._key).get(_CHECKED) != tips:
            self._replace(self._key, _CHECKED, {_CHECKED: tips})

    def mark(self, ids: Collection[str], moment: str) -> list[str]:
        """Change the moment of facts that were given, and return those for which no other hook has just done so."""

        def change(db: sqlite3.Connection) -> Rows:
            self._keep_moments(db, ids)
            update = "UPDATE items SET value = ? WHERE session = ? AND item = ? AND value != ?"
            return [(key, "") for key in ids if db.execute(update, [moment, self._key, key, moment]).rowcount]

        return [key for key, _ in self._change(change)] if ids else []

    def forget(self, ids: Collection[str]) -> None:
        def change(db: sqlite3.Connection) -> Rows:
            self._keep_moments(db, ids)
            delete = "DELETE FROM items WHERE session = ? AND item = ?"
            return db.executemany(delete, [(self._key, key) for key in ids]).fetchall()

        if ids:
            self._change(change)

    def _keep_moments(self, db: sqlite3.Connection, ids: Collection[str]) -> None:
        db.executemany(f"{_KEEP} AND item = ?", [(self._key + EARLIER, self._key, key) for key in ids])

    def short_ids(self) -> Rows:
        """List what every session has had, and when. Each id is cut too short to give away the text behind it."""
        kind = "substr(value, 1, instr(value || ' ', ' ') - 1)"
        query = f"SELECT session, substr(item, 1, {_SHORT_DIGITS}), {kind}, time FROM items WHERE item NOT LIKE '% %'"
        query += " AND (session LIKE '[%]' OR session LIKE '[%]' || ?) AND value NOT IN (?, ?)"
        values = EARLIER, LOADED, WITHDRAWN
        return self._run(lambda db: db.execute(query, values).fetchall()) if os.path.exists(self._path) else []

    def restore(self, rows: Rows) -> None:
        """Put back what `short_ids` has listed, so that each session still hears of a fact that was purged."""
        if rows:
            self._change(lambda db: db.executemany(_PUT, rows).fetchall())

    def may_ask(self, about: str, most: int) -> bool:
        """Say whether to ask the agent to save something, and note that. It is asked once `about` each thing."""
        key = f"{self._name!a} asked"  # a compaction and a subagent start no new count

        def refusals(db: sqlite3.Connection) -> Rows:
            asked = db.execute("SELECT item, value FROM items WHERE session = ?", [key]).fetchall()
            if len(asked) >= most or about in dict(asked):
                return asked
            db.execute(_PUT, [key, about, "", time.time()])
            return []

        return not self._change(refusals) if self._name else True

    def failure(self) -> str:
        """Return what `note_failure` was last given."""
        return self._read(self._key).get(FAILURE, "")

    def note_failure(self, text: str) -> None:
        if text != self.failure():
            self._replace(self._key, FAILURE, {FAILURE: text} if text else {})

    def kept_scope(self, place: str) -> str | None:
        """Return the scope that the session began with here. It keeps that whatever becomes of its folder."""
        return self._read(ascii((self._name, place))).get("scope") if self._name else None

    def keep_scope(self, place: str, scope: str) -> None:
        self._replace(self._name and ascii((self._name, place)), "scope", {"scope": scope})

    def release_scope(self, scope: str) -> None:
        """Have every session that began with this scope ask for its project's again."""
        if os.path.exists(self._path):
            self._change(
                lambda db: db.execute("DELETE FROM items WHERE item = 'scope' AND value = ?", [scope]).fetchall()
            )

    def watch(self, place: str, scope: str) -> str:
        """Return what `keep_watch` was last given, in any session."""
        return self._read(f"watch {place!a}").get(json.dumps(scope), "")

    def keep_watch(self, place: str, scopes: Iterable[str], text: str) -> None:
        self._replace(f"watch {place!a}", "", {json.dumps(scope): text for scope in scopes})

    def _replace(self, key: str, pattern: str, items: Mapping[str, str]) -> None:
        def change(db: sqlite3.Connection) -> Rows:
            db.execute("DELETE FROM items WHERE session = ? AND item GLOB ?", [key, pattern])
            db.executemany(_PUT, [(key, *item, time.time()) for item in items.items()])
            return []

        if key:
            self._change(change)

    def _read(self, key: str) -> dict[str, str]:
        query = "SELECT item, value FROM items WHERE session = ?"
        return dict(self._run(lambda db: db.execute(query, [key]).fetchall())) if os.path.exists(self._path) else {}

    def _change(self, change: Callable[[sqlite3.Connection], Rows]) -> Rows:
        def in_transaction(db: sqlite3.Connection) -> Rows:
            db.execute("PRAGMA synchronous = OFF")
            db.execute("BEGIN IMMEDIATE")
            db.execute(_SCHEMA)
            with db:
                return change(db)

        return self._run(in_transaction)

    def _run(self, work: Callable[[sqlite3.Connection], Rows]) -> Rows:
        try:
            db = sqlite3.connect(self._path, timeout=_BUSY_SECONDS)
            try:
                return work(db)
            finally:
                db.close()
        except sqlite3.OperationalError:  # it is missing or busy
            return []
        except sqlite3.DatabaseError:  # it is damaged
            if os.access(self._path, os.W_OK):
                os.unlink(self._path)
            return []

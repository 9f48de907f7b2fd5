"""A scope as it stands at one commit. Each part is loaded when it is first used, as a hook needs few."""

from __future__ import annotations

import sqlite3
from typing import TYPE_CHECKING

from gitmem.cache.tables.history import History
from gitmem.cache.tables.provenance import Provenance
from gitmem.cache.tables.search import SearchTable
from gitmem.cache.tables.triggers import Triggers
from gitmem.caching import cached_property
from gitmem.git.refs import checkpoints
from gitmem.git.repository import Repository
from gitmem.model.text import nfc

if TYPE_CHECKING:
    from gitmem.cache.ancestry import Ancestry
    from gitmem.cache.identities import Identities
    from gitmem.cache.local_history import LocalHistory
    from gitmem.cache.snapshot import Snapshot
    from gitmem.cache.tables.authorship import Authorship
    from gitmem.cache.tables.departures import Departures
    from gitmem.cache.tables.graph import Graph
    from gitmem.cache.tables.notes import Notes
    from gitmem.model.entity import Entities
    from gitmem.model.history.log_entry import LogEntry

# Raise this with any change to the tables, or to what is derived into them.
VERSION = 27


class View:
    """Gives access to a scope at one commit. It is valid only within one transaction of the cache."""

    def __init__(self, db: sqlite3.Connection, repo: Repository, scope: str) -> None:
        self.scope = scope
        self.db = db
        self.repo = repo
        row = db.execute("SELECT id, deleted FROM tip").fetchone()
        self.tip: str | None = row[0] if row else None
        self.is_deleted = bool(row and row[1])

    @cached_property
    def graph(self) -> Graph:
        from gitmem.cache.tables.graph import Graph

        return Graph(self._tables())

    @cached_property
    def history(self) -> History:
        return History(self._tables(), self.tip)

    @cached_property
    def notes(self) -> Notes:
        from gitmem.cache.tables.notes import Notes

        return Notes(self._tables())

    @cached_property
    def search(self) -> SearchTable:
        return SearchTable(self._tables())

    @cached_property
    def provenance(self) -> Provenance:
        return Provenance(self._tables(), self.history)

    @cached_property
    def authorship(self) -> Authorship:
        from gitmem.cache.tables.authorship import Authorship

        return Authorship(self._tables(), self.history.lives)

    @cached_property
    def departures(self) -> Departures:
        from gitmem.cache.tables.departures import Departures

        return Departures(self._tables())

    @cached_property
    def triggers(self) -> Triggers:
        return Triggers(self._tables())

    @cached_property
    def present(self) -> Snapshot:
        return self.snapshot(self.tip)

    @cached_property
    def ancestry(self) -> Ancestry:
        from gitmem.cache.ancestry import Ancestry

        return Ancestry(self.history, self.repo)

    @cached_property
    def local(self) -> LocalHistory:
        from gitmem.cache.local_history import LocalHistory
        from gitmem.model.history.changes import compare

        return LocalHistory(
            self.repo, self.scope, self.history, self.ancestry, lambda old, new: compare(*self.changes(old, new))
        )

    @cached_property
    def identities(self) -> Identities:
        from gitmem.cache.identities import Identities

        return Identities(self.db, self.repo, self.history, self.ancestry)

    def snapshot(self, commit: str | None) -> Snapshot:
        return self.identities.snapshot(commit)

    def changes(self, old: str | None, new: str | None) -> tuple[Entities, Entities]:
        """Return the entities that differ between two commits, as they were and as they became.

        One of the two may be any commit of the store. From then on, its snapshot can be read too.
        """
        return self.snapshot(new).changes_since(self.snapshot(old))

    def corrected_alike(self, text: str) -> list[tuple[str, str]]:
        """Ask `provenance` for these with no wait for the backlog, which never holds a person's edit."""
        return Provenance(self.db, History(self.db, None)).corrected_alike(text)

    def name_now(self, name: str, entry: LogEntry) -> str:
        """Return what the entity called `name` in `entry` is called at the tip, or was when it was deleted."""
        lives = self.history.lives
        if not (lives.renamed_with(name) and (entity := self.snapshot(entry.commit).get(name))):
            return name
        if present := self.identities.holder(self.present, entity.identity):
            return present.name
        return next((last for _, last in lives.steps(entity.identity, are_deletions=False)), name)

    def resolve(self, revision: str) -> LogEntry:
        from gitmem.cache import revisions

        return revisions.resolve(revision, self.local, self.tip, self.checkpoint)

    def checkpoint(self, name: str) -> str | None:
        prefix = checkpoints(self.scope)
        name = nfc(name).removeprefix(prefix.removeprefix("refs/tags/"))
        marked = self.repo.refs.get(prefix + name) if name in self.repo.refs.names(prefix) else None
        return marked and self.repo.peeled(marked)

    def _tables(self) -> sqlite3.Connection:
        return self.db

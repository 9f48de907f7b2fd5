"""A scope as it stands at one commit, and how the cache follows the branch to the next."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import cached_property
from typing import TypeVar

from gitmem.cache import revisions
from gitmem.cache.ancestry import Ancestry
from gitmem.cache.local_history import LocalHistory
from gitmem.cache.snapshot import Snapshot
from gitmem.cache.tables import graph, history, lexicon, notes, provenance, search, substrings
from gitmem.cache.tables.graph import Graph
from gitmem.cache.tables.history import History, Rename
from gitmem.cache.tables.notes import Notes
from gitmem.cache.tables.provenance import Provenance
from gitmem.cache.tables.rows import indexing_afterwards
from gitmem.cache.tables.search import SearchTable
from gitmem.git.commits import Commit, in_order
from gitmem.git.refs import checkpoints
from gitmem.git.repository import Repository
from gitmem.model.doubt import fact_changes
from gitmem.model.entity import Entities, Entity
from gitmem.model.history import items, message
from gitmem.model.history.changes import compare
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.merge.pairing import successors
from gitmem.model.text import nfc
from gitmem.progress import Progress, silent

T = TypeVar("T")

# Raise this with any change to the tables, or to what is derived into them.
VERSION = 21
SCHEMA = "CREATE TABLE tip (id TEXT, deleted INTEGER);"
SCHEMA += history.SCHEMA + graph.SCHEMA + search.SCHEMA + lexicon.SCHEMA + notes.SCHEMA + substrings.SCHEMA
SCHEMA += provenance.SCHEMA
_BULK = 1000  # entities
_DERIVED = (
    *(f"* FROM {table}" for table in ("nodes", "edges", "hidden", "notes", "handles", "links", "tip")),
    *(f"* FROM {table}" for table in ("vocabulary", "lexicon", "verdicts", "replacements", "citations")),
    "id, entity, text, tier, retracted, source, terms FROM memories",
    "id, depth, message, parents FROM commits",
    "name, id FROM touches JOIN commits USING (number)",
)


class View:
    """Gives access to a scope at one commit. It is valid only within one transaction of the cache."""

    def __init__(self, db: sqlite3.Connection, repo: Repository, scope: str) -> None:
        self.scope = scope
        self._db = db
        self.repo = repo
        self._foreign_claims: dict[str, set[str]] = {}
        row = db.execute("SELECT id, deleted FROM tip").fetchone()
        self.tip: str | None = row[0] if row else None
        self.is_deleted = bool(row and row[1])

    @cached_property
    def graph(self) -> Graph:
        return Graph(self._tables())

    @cached_property
    def history(self) -> History:
        return History(self._tables(), self.tip)

    @cached_property
    def notes(self) -> Notes:
        return Notes(self._tables())

    @cached_property
    def search(self) -> SearchTable:
        return SearchTable(self._tables(), self.history)

    @cached_property
    def provenance(self) -> Provenance:
        return Provenance(self._tables(), self.history)

    @cached_property
    def present(self) -> Snapshot:
        return self.snapshot(self.tip)

    @cached_property
    def ancestry(self) -> Ancestry:
        return Ancestry(self.history, self.repo)

    @cached_property
    def local(self) -> LocalHistory:
        return LocalHistory(
            self.repo, self.scope, self.history, self.ancestry, lambda old, new: compare(*self.changes(old, new))
        )

    def snapshot(self, commit: str | None) -> Snapshot:
        return Snapshot(self._db, self.repo, commit, self._foreign_claims)

    def changes(self, old: str | None, new: str | None) -> tuple[Entities, Entities]:
        """Return the entities that differ between two commits, as they were and as they became.

        One of the two may be any commit of the store. From then on, its snapshot can be read too.
        """
        return self.snapshot(new).changes_since(self.snapshot(old))

    def renames_since(self, name: str, entry: LogEntry) -> list[Rename]:
        """List the renames that the entity called `name` in `entry` has been through since, oldest first.

        A rename on a branch that had not seen `entry` may be of another entity. It counts where the two are merged.
        """
        trail: list[Rename] = []
        commit, depth = entry.commit, entry.depth
        while True:
            later = (one for one in self.history.renames_of(name, depth) if self.ancestry.descends(one.parent, commit))
            if (rename := next(later, None)) is None:
                return trail
            trail.append(rename)
            name, commit, depth = rename.new, rename.commit, rename.depth

    def name_now(self, name: str, entry: LogEntry) -> str:
        """Return what the entity called `name` in `entry` is called at the tip, or was when it was deleted."""
        return next((rename.new for rename in reversed(self.renames_since(name, entry))), name)

    def resolve(self, revision: str) -> LogEntry:
        return revisions.resolve(revision, self.local, self.tip, self.checkpoint)

    def checkpoint(self, name: str) -> str | None:
        prefix = checkpoints(self.scope)
        name = nfc(name).removeprefix(prefix.removeprefix("refs/tags/"))
        marked = self.repo.refs.get(prefix + name) if name in self.repo.refs.names(prefix) else None
        return marked and self.repo.peeled(marked)

    def rewound(self, entry: LogEntry, query: Callable[["View"], T]) -> T:
        """Run `query` on the tables as they were at `entry`, then restore them. The read must have `keep` set.

        The cost follows what has changed since, not the size of the scope.
        """
        self._db.execute("SAVEPOINT present")
        try:
            self.history.horizon = entry.depth
            snapshot = self.snapshot(entry.commit)
            self._update(*snapshot.changes_since(self.present), set(), snapshot, silent, {})
            return query(View(self._db, self.repo, self.scope))
        finally:
            self._db.execute("ROLLBACK TO present")
            self._db.execute("RELEASE present")

    def follow(self, tip: str | None, progress: Progress) -> None:
        """Bring the tables to `tip`. The result does not depend on where they were before."""
        self.snapshot(tip).manifest()  # refuses a newer format
        start, commits = self.tip, self._unrecorded(tip)
        if start and not any(start in commit.parents for commit in commits):
            self._clear()  # the branch was reset or rewritten
            start, commits = None, self._unrecorded(tip)
        # Along first parents the changes add up. Not reading their files again takes a large rebuild from 10 to 7.9 s.
        reached, before, after, touched = start, Entities(), Entities(), set[str]()
        altered = defaultdict[str, set[str]](set)  # the texts of each entity's items that these commits change
        for commit in progress(commits, "Reading history"):
            was, now, events = self._record(commit, progress if len(commits) <= 2 else silent)
            for name, _, text in events if start else ():
                altered[name].add(text)
            touched.update(was, now)
            if next(iter(commit.parents), None) == reached:
                reached = commit.id
                before.update({name: entity for name, entity in was.items() if after.pop(name, None) is None})
                after.update(now)
        snapshot = self.snapshot(tip)
        has_merges = any(len(commit.parents) != 1 for commit in commits)
        staying = () if has_merges else before.keys() & after.keys()
        only = {name: altered[name] for name in staying if self._keeps_other_entries(before[name], after[name])}
        if reached != tip:
            before, after = snapshot.changes_since(self.snapshot(start), progress)
        # At 30,000 entities, indexing afterwards takes a rebuild from 9.3 to 7.9 s.
        is_bulk = len(after) > _BULK and not before and self.search.total() == 0
        with indexing_afterwards(self._db, "memories") if is_bulk else nullcontext():
            self._update(before, after, touched, snapshot, progress, only)

    def fingerprint(self) -> list[object]:
        """Return a value that is equal for two caches of one commit, however each was built."""
        sums = [sum(map(hash, self._db.execute(f"SELECT {columns}"))) for columns in _DERIVED]
        return [*self._db.execute("PRAGMA quick_check(1)"), *sums]

    def _keeps_other_entries(self, old: Entity, new: Entity) -> bool:
        """Say whether the facts that no commit has altered keep their terms and dates, which a rename can change."""
        is_alike = (old.type, old.properties) == (new.type, new.properties)
        return is_alike and not (old.formerly or new.formerly or self.history.renamed_with(new.name))

    def _tables(self) -> sqlite3.Connection:
        return self._db

    def _update(
        self,
        before: Entities,
        after: Entities,
        touched: set[str],
        snapshot: Snapshot,
        progress: Progress,
        only: Mapping[str, set[str]],
    ) -> None:
        by_name = [after[name] for name in sorted(after)]  # as most tables are ordered
        self.graph.update(before, progress(by_name, "Indexing names"))
        self.notes.update(before, progress(by_name, "Indexing links"))
        # An entity that changed and changed back has new times, and a renamed one takes its old name's.
        touched.update(before, after, [new for old in touched for new in self.graph.renamed_from(old)])
        names = progress(sorted(touched), "Indexing facts")
        self.search.refresh(((name, after.get(name) or snapshot.get(name)) for name in names), only)
        self._db.execute("DELETE FROM tip")
        self._db.execute("INSERT INTO tip VALUES (?, ?)", [snapshot.commit, snapshot.manifest().deleted == self.scope])

    def _clear(self) -> None:
        for table in re.findall(r"CREATE TABLE (\w+)", SCHEMA):
            self._db.execute(f"DELETE FROM {table}")
        for table in ("words", "node_words"):
            self._db.execute(f"INSERT INTO {table} ({table}) VALUES ('delete-all')")

    def _record(self, commit: Commit, progress: Progress) -> tuple[Entities, Entities, list[items.Event]]:
        """Add a commit to the history. Return its changes since its first parent, and the items that it altered.

        A merge touches only what differs from all its parents.
        """
        snapshot = self.snapshot(commit.id)
        changes = [
            snapshot.changes_since(self.snapshot(parent), progress, record=True) for parent in commit.parents or (None,)
        ]
        names = set.intersection(*({*before, *after} for before, after in changes))
        others = [set(items.changed(*change)) for change in changes[1:]]
        altered = [item for item in items.changed(*changes[0]) if not others or all(item in other for other in others)]
        said = message.parse(commit.message)
        renames, carried, replacements = [], fact_changes.Carried(), list[fact_changes.Replacement]()
        for parent, change in zip(commit.parents, changes, strict=False):
            renamed = {old: new for old, new in successors(*change, said.may_hide_renames).items() if old != new}
            renames += [(old, new, parent) for old, new in renamed.items()]
            carried |= fact_changes.carried(*change, renamed)
            if len(changes) == 1 and not said.takes_back:
                replacements += fact_changes.replacements(*change, renamed, said.op in message.FACT_OPS)
        self.history.record(commit, names, altered, renames, carried)
        self.provenance.record(commit.id, said, replacements)
        return *changes[0], altered

    def _unrecorded(self, tip: str | None) -> list[Commit]:
        return in_order([tip] if tip else [], self.repo.commit, self.history)

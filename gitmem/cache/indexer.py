"""How the cache follows the branch from one commit to the next. A read of a current cache never loads this."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import cache
from typing import TypeVar

from gitmem.cache.snapshot import Snapshot
from gitmem.cache.tables import departures as departures_table
from gitmem.cache.tables import graph, history, lexicon, lives, notes, provenance, search, substrings, triggers
from gitmem.cache.tables.rows import indexing_afterwards
from gitmem.cache.tables.search_entries import SearchEntries
from gitmem.cache.view import View
from gitmem.caching import cached_property
from gitmem.git.commits import Commit, in_order
from gitmem.model.doubt import fact_changes
from gitmem.model.entity import Entities, Entity
from gitmem.model.history import commit_effects, items, message
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.identity.pairing import successors
from gitmem.model.search.departures import departures
from gitmem.progress import Progress, silent, without_collection

T = TypeVar("T")

SCHEMA = "CREATE TABLE tip (id TEXT, deleted INTEGER);"
SCHEMA += history.SCHEMA + graph.SCHEMA + search.SCHEMA + lexicon.SCHEMA + notes.SCHEMA + substrings.SCHEMA
SCHEMA += provenance.SCHEMA + triggers.SCHEMA + lives.SCHEMA + departures_table.SCHEMA
_BULK = 1000  # entities
_DERIVED = (
    *(f"* FROM {table}" for table in ("nodes", "edges", "hidden", "notes", "handles", "links", "tip")),
    *(f"* FROM {table}" for table in ("vocabulary", "lexicon", "verdicts", "replacements", "corrections", "citations")),
    "id, entity, text, tier, retracted, source, terms FROM memories",
    "key, pattern, id FROM triggers JOIN memories USING (row)",
    "id, depth, message, parents, effect FROM commits",
    "id, heir, commit_id FROM departures",
    "name, id, is_deleted FROM lives JOIN commits USING (number)",
    "name, id FROM touches JOIN commits USING (number)",
)


def _line_of_first_parents(tip: str | None, commits: list[Commit]) -> set[str | None]:
    """Follow first parents from the tip through these commits, each of which comes after its parents."""
    line = {tip}
    for commit in reversed(commits):
        if commit.id in line:
            line.add(commit.first_parent)
    return line


def _by_name(entities: Entities) -> list[Entity]:
    """List the entities in the order that most tables have."""
    return [entities[name] for name in sorted(entities)]


class _Rewound(View):
    """Shows a past commit. Its links and search entries, which most reads do without, are rewound on first use."""

    def __init__(self, present: View, rewind_texts: Callable[[], None]) -> None:
        super().__init__(present.db, present.repo, present.scope)
        self._rewind_texts = cache(rewind_texts)

    @cached_property
    def notes(self) -> notes.Notes:
        self._rewind_texts()
        return super().notes

    @cached_property
    def search(self) -> search.SearchTable:
        self._rewind_texts()
        return super().search

    @cached_property
    def triggers(self) -> triggers.Triggers:
        self._rewind_texts()
        return super().triggers


class Indexer:
    """Writes the tables of one view, which shows the commit that they are at."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._db = view.db
        self._entries = SearchEntries(view.db, view.search, view.history, view.provenance)

    def rewound(self, entry: LogEntry, query: Callable[[View], T]) -> T:
        """Run `query` on the tables as they were at `entry`, then restore them. The read must have `keep` set.

        The cost follows what has changed since, not the size of the scope.
        """
        self._db.execute("SAVEPOINT present")
        try:
            self._view.history.horizon = entry.depth
            snapshot = self._view.snapshot(entry.commit)
            with without_collection():
                before, after = snapshot.changes_since(self._view.present)
                self._update_graph(before, after, snapshot, silent)
            return query(_Rewound(self._view, lambda: self._update_texts(before, after, set(), snapshot, silent, {})))
        finally:
            self._db.execute("ROLLBACK TO present")
            self._db.execute("RELEASE present")

    def follow(self, tip: str | None, progress: Progress) -> None:
        """Bring the tables to `tip`. The result does not depend on where they were before."""
        self._view.snapshot(tip).manifest()  # refuses a newer format
        start, commits = self._view.tip, self._unrecorded(tip)
        if start and not any(start in commit.parents for commit in commits):
            self._clear()  # the branch was reset or rewritten
            start, commits = None, self._unrecorded(tip)
        # Along first parents the changes add up. Not reading their files again takes a large rebuild from 10 to 7.9 s.
        reached, before, after, touched = start, Entities(), Entities(), set[str]()
        line = _line_of_first_parents(tip, commits)
        altered = defaultdict[str, set[str]](set)  # the texts of each entity's items that these commits change
        for commit in progress(commits, "Reading history"):
            was, now, events = self._record(commit, progress if len(commits) <= 2 else silent)
            if start:
                for event in events:
                    altered[event.name].add(event.text)
            touched.update(was, now)
            if commit.id in line and commit.first_parent == reached:
                reached = commit.id
                before.update({name: entity for name, entity in was.items() if after.pop(name, None) is None})
                after.update(now)
        snapshot = self._view.snapshot(tip)
        has_merges = any(len(commit.parents) != 1 for commit in commits)
        staying = () if has_merges else before.keys() & after.keys()
        only = {name: altered[name] for name in staying if self._keeps_other_entries(before[name], after[name])}
        if reached != tip:
            before, after = snapshot.changes_since(self._view.snapshot(start), progress)
        self._update_graph(before, after, snapshot, progress)
        # At 30,000 entities, indexing afterwards takes a rebuild from 9.3 to 7.9 s.
        is_bulk = len(after) > _BULK and not before and self._view.search.total() == 0
        with indexing_afterwards(self._db, "memories") if is_bulk else nullcontext():
            self._update_texts(before, after, touched, snapshot, progress, only)

    def fingerprint(self) -> list[object]:
        """Return a value that is equal for two caches of one commit, however each was built."""
        sums = [sum(map(hash, self._db.execute(f"SELECT {columns}"))) for columns in _DERIVED]
        return [*self._db.execute("PRAGMA quick_check(1)"), *sums]

    def _keeps_other_entries(self, old: Entity, new: Entity) -> bool:
        """Say whether the facts that no commit has altered keep their terms and dates, which a rename can change."""
        is_alike = (old.type, old.properties, old.ids) == (new.type, new.properties, new.ids)
        return is_alike and not (old.formerly or new.formerly or self._view.history.lives.renamed_with(new.name))

    def _update_graph(self, before: Entities, after: Entities, snapshot: Snapshot, progress: Progress) -> None:
        self._view.history.lives.update(before, after)
        self._view.graph.update(before, progress(_by_name(after), "Indexing names"))
        self._db.execute("DELETE FROM tip")
        self._db.execute(
            "INSERT INTO tip VALUES (?, ?)", [snapshot.commit, snapshot.manifest().deleted == self._view.scope]
        )

    def _update_texts(
        self,
        before: Entities,
        after: Entities,
        touched: set[str],
        snapshot: Snapshot,
        progress: Progress,
        only: Mapping[str, set[str]],
    ) -> None:
        """Update the links and the search entries, once the graph is at `snapshot`."""
        self._view.notes.update(before, progress(_by_name(after), "Indexing links"))
        # An entity that changed and changed back has new times, and a renamed one takes its old name's.
        touched.update(before, after, [new for old in touched for new in self._view.graph.renamed_from(old)])
        names = progress(sorted(touched), "Indexing facts")
        self._entries.refresh(((name, after.get(name) or snapshot.get(name)) for name in names), only)

    def _clear(self) -> None:
        for table in re.findall(r"CREATE TABLE (\w+)", SCHEMA):
            self._db.execute(f"DELETE FROM {table}")
        for table in ("words", "node_words"):
            self._db.execute(f"INSERT INTO {table} ({table}) VALUES ('delete-all')")

    def _record(self, commit: Commit, progress: Progress) -> tuple[Entities, Entities, list[items.Event]]:
        """Add a commit to the history. Return its changes since its first parent, and the items that it altered.

        A merge touches only what differs from all its parents.
        """
        changes, identified = self._view.identities.identify(commit, progress, record=True)
        names = set.intersection(*({*before, *after} for before, after in changes))
        said, is_merge = message.parse(commit.message), len(changes) > 1
        carried, replacements = fact_changes.Carried(), list[fact_changes.Replacement]()
        if commit.parents:
            for change in changes:
                renamed = {old: new for old, new in successors(*change).items() if old != new}
                carried |= fact_changes.carried(*change, renamed)
                if not (is_merge or said.takes_back):
                    replacements += fact_changes.replacements(*change, renamed, said.op in message.FACT_OPS)
                if renamed or not is_merge:  # what a merge takes from one parent has gone in a commit of the other
                    gone = (one for one in departures(*change, renamed) if one.heir or not is_merge)
                    self._view.departures.record(commit.id, gone, said.is_persons_revert)
        altered = commit_effects.judged(
            [list(items.changed(*change)) for change in changes], carried, replacements, said
        )
        self._view.history.record(commit, names, altered, identified, carried, commit_effects.overall(altered))
        self._view.provenance.record(commit.id, said, replacements)
        return *changes[0], altered

    def _unrecorded(self, tip: str | None) -> list[Commit]:
        return in_order([tip] if tip else [], self._view.repo.commit, self._view.history)

"""Fetching the entries that could answer a query, from several scopes as if they were one."""

import heapq
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, TypeVar

from gitmem.cache.view import View
from gitmem.caching import cached_property
from gitmem.errors import GitmemError
from gitmem.memory.recall.beside import read_together
from gitmem.model.facts import EntryKind, FactState, SearchEntry
from gitmem.model.search import context, ranking
from gitmem.model.search.query import Query
from gitmem.model.search.ranking import Match
from gitmem.store.scope import Scope

if TYPE_CHECKING:
    from gitmem.memory.recall.semantic import Meaning

T = TypeVar("T")

CANDIDATES = 200  # from each scope

# Candidates come from the rarest terms, until they have this many holders. Every term counts in the score.
_MOST_HOLDERS = 20_000
_MOST_TERMS = 200
_YEARS = 10
_CLOSEST = 40  # entries, which are candidates for their meaning alone
_DOMINANT = 0.1  # the share of all entries from which an entity's name tells a model nothing


class Pool:
    """Finds candidates and judges them. It is also the lexicon of all its scopes, so that they rank as one."""

    def __init__(self, views: Sequence[View], meaning: "Meaning | None" = None) -> None:
        self.views = views
        self._meaning = meaning
        self.cosines: dict[str, float] = {}  # of each entry with the last query, if a model has read that
        self.total = sum(view.search.total() for view in views)
        self._view_of: dict[str, View] = {}

    @cached_property
    def years(self) -> range:
        """Return the years that a date without one may mean."""
        times = [seconds for view in self.views for seconds in view.search.span() if seconds] or [0]
        first, last = (datetime.fromtimestamp(seconds, UTC).year for seconds in (min(times), max(times)))
        return range(max(first - 1, last - _YEARS), last + 2)

    def holders(self, term: str) -> int:
        return sum(view.search.lexicon.holders(term) for view in self.views)

    def like(self, start: str, end: str, lengths: range, limit: int) -> list[str]:
        return [term for view in self.views for term in view.search.lexicon.like(start, end, lengths, limit)]

    @property
    def has_tentative(self) -> bool:
        return any(view.search.tentative() for view in self.views)

    def matches(
        self, query: Query, states: Collection[FactState], kinds: Collection[EntryKind], limit: int = CANDIDATES
    ) -> list[Match]:
        """Judge the candidates by their words and, with a model, by their meaning. The best come first."""
        candidates, self.cosines = self.fetch(query, states, kinds, limit), {}
        if self._meaning and self._meaning.knows(query.text):
            named = {entry.entity for entry in candidates if query.names(entry) == 1 and self._is_dominant(entry)}
            self.cosines = self._meaning.closeness(self.views, query.text, named, states)
            closest = heapq.nlargest(_CLOSEST, self.cosines, key=self.cosines.__getitem__)
            for view in self.views:
                candidates += self.own(view, [entry for key in closest for entry in view.search.by_id(key)], kinds)
        return ranking.judge(query, {entry.id: entry for entry in candidates}.values(), self.cosines)

    def fetch(
        self,
        query: Query,
        states: Collection[FactState],
        kinds: Collection[EntryKind],
        limit: int = CANDIDATES,
        prefix: str = "",
    ) -> list[SearchEntry]:
        """List the entries with most of the query's terms, and those saved at a time that it names.

        With a `prefix`, list only those of the entities whose names start with it.
        """
        found = []
        for view in self.views:
            entries = view.search.best(_rarest(view, query), states, kinds, limit, prefix)
            for start, end in {span for concept in query.dated for span in concept.spans}:
                entries += view.search.between(start, end, states, limit)
            found += self.own(view, [entry for entry in entries if entry.entity.startswith(prefix)], kinds)
        return found

    def view_of(self, entry: SearchEntry) -> View:
        return self._view_of[entry.id]

    def neighbours(self, entries: Iterable[SearchEntry], states: Collection[FactState]) -> context.Neighbours:
        """Find what was saved around these entries, in the same scope and sitting."""
        found: dict[str, dict[int, SearchEntry]] = {}
        for entry in entries:
            view = self._view_of[entry.id]
            run = view.search.around(entry, states, context.WINDOW, context.SITTING_SECONDS)
            for here, one in enumerate(run):
                self._view_of.setdefault(one.id, view)
                near = {n - here: other for n, other in enumerate(run) if 0 < abs(n - here) <= context.WINDOW}
                found.setdefault(one.id, {}).update(near)
        return found

    def _is_dominant(self, entry: SearchEntry) -> bool:
        return min(map(self.holders, entry.name_terms.split())) > _DOMINANT * self.total

    def own(self, view: View, entries: list[SearchEntry], kinds: Collection[EntryKind]) -> list[SearchEntry]:
        """Keep what no earlier scope has too. A relation to a hidden entity would give away a tentative fact."""
        return [
            entry
            for entry in entries
            if entry.kind in kinds and not (entry.target and view.graph.is_hidden(entry.target))
            if self._view_of.setdefault(entry.id, view) is view
        ]


def with_pool(
    scopes: Sequence[Scope], search: Callable[[Pool], T], patience: float | None, is_hurried: bool = False
) -> tuple[T, list[str]]:
    """Run a search over these scopes, with the model if one is switched on and is ready within `patience` seconds.

    Return its result, and any warning about the model. A search that `is_hurried` counts the model's loading
    against that time too, and downloads nothing.
    """
    meaning, vectors, warnings = None, dict[str, bytes](), []
    if model := scopes[0].store.settings.get("recall.model"):
        from gitmem.memory.recall import semantic

        try:
            meaning, vectors = semantic.prepare(scopes, model, patience, is_hurried)
        except GitmemError as error:
            warnings.append(f"Matching words only. {error.explanation}")

    def query(views: list[View]) -> T:
        if vectors:
            for view in views:
                view.search.add_vectors(model, vectors)
        return search(Pool(views, meaning))

    return read_together(scopes, query, keep=bool(vectors)), warnings


def _rarest(view: View, query: Query) -> list[tuple[str, int]]:
    """Choose the terms to fetch by, with whole weights so that their sums do not depend on the order."""
    lexicon = view.search.lexicon
    weights = {
        term: sum(one.weight * one.terms[term] for one in concepts)
        for term, concepts in query.by_term.items()
        if lexicon.holders(term)
    }
    chosen, holders = list[tuple[str, int]](), 0
    for term in sorted(weights, key=lambda term: (-weights[term], lexicon.holders(term), term))[:_MOST_TERMS]:
        holders += lexicon.holders(term)
        if chosen and holders > _MOST_HOLDERS:
            break
        chosen.append((term, round(1000 * weights[term]) or 1))
    return chosen

"""Finding the few facts and passages that bear on a query."""

import re
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from gitmem.cache.view import View
from gitmem.errors import BadInput, GitmemError
from gitmem.memory.recall.beside import read_together
from gitmem.model import limits, times
from gitmem.model.entity import Tier
from gitmem.model.facts import LIVE, TRUSTED, FactState, SearchEntry
from gitmem.model.search import ranking, words
from gitmem.model.search.ranking import Query, Variant
from gitmem.store.scope import Scope

if TYPE_CHECKING:
    from gitmem.memory.recall.semantic import Meaning

DEFAULT_LIMIT = 8

_CANDIDATES = 200
_WITH_CONTEXT = 40  # the best candidates, whose neighbours are read too
_MOST_TERMS = 64
# Candidates come from the rarest terms, until they have this many holders. Every term counts in the score.
_MOST_HOLDERS = 20_000
_PARTIAL = 0.8  # the weight of a term that only begins like the query's, or the other way round
_SHORTEST_PARTIAL = 5
_TEXTS = ("fact", "passage")
# How people ask an agent for something, whatever it is about.
_ASKING = re.compile(
    r"\b(?:please|thanks?|ok|okay|yes|sure|good|great|help|continue|proceed|go|ahead|try|again|make|let|look|see|show"
    r"|tell|explain|know|think|want|need|get|do|done|fix|works?|figure|find|keep|now)\b",
    re.IGNORECASE,
)


class Hit(NamedTuple):
    entry: SearchEntry
    scope: str


@dataclass
class Recalled:
    hits: list[Hit]
    tentative: int = 0  # how many tentative facts would have matched too
    warnings: list[str] = field(default_factory=list)

    @property
    def entries(self) -> list[SearchEntry]:
        return [hit.entry for hit in self.hits]


def recall_entries(
    scope: Scope,
    text: str,
    tier: Tier | None = None,
    limit: int = DEFAULT_LIMIT,
    patience: float | None = None,
    also: Sequence[Scope] = (),
) -> Recalled:
    """Search the confirmed and working facts and the passages of notes, or else the one `tier` that is given.

    The scopes in `also` are ranked together with the first, as if they were one.
    With a model switched on, new entries are embedded first, for at most `patience` seconds.
    """
    if not text.strip():
        raise BadInput("The query is empty.", "Say what you are looking for, or list the memories instead.")
    limits.check_query(text)
    scopes = [scope, *also]
    meaning, new_vectors, warnings = None, dict[str, bytes](), []
    if model := scope.store.settings.get("recall.model"):
        from gitmem.memory.recall import semantic

        try:
            deadline = None if patience is None else time.monotonic() + patience
            for one in scopes:
                meaning, vectors = semantic.prepare(one, model, deadline)
                new_vectors |= vectors
        except GitmemError as error:
            meaning = None
            warnings.append(f"Matching words only. {error.cause} {error.hint}")

    def query(views: list[View]) -> Recalled:
        if new_vectors:
            for view in views:
                view.search.add_vectors(model, new_vectors)
        wanted = _query(views, text)
        found = _search(views, wanted, text, [tier] if tier else TRUSTED, limit, meaning)
        if tier or not any(view.search.tentative() for view in views):
            return Recalled(found, warnings=warnings)
        with_tentative = _search(views, wanted, text, LIVE, max(limit, _WITH_CONTEXT), meaning)
        return Recalled(found, sum(hit.entry.tier == "tentative" for hit in with_tentative), warnings)

    return read_together(scopes, query, keep=bool(new_vectors))


def best_entries(view: View, text: str) -> list[SearchEntry]:
    """Search the trusted facts, the passages and the entities' names."""
    found = _search([view], _query([view], text), text, TRUSTED, _CANDIDATES, kinds=(*_TEXTS, "name"))
    return [hit.entry for hit in found]


def bearing_on(views: Sequence[View], text: str, limit: int, states: Collection[FactState] = TRUSTED) -> list[Hit]:
    """Find the facts worth showing unasked. One word in common with a long text is most often chance."""
    text = _ASKING.sub(" ", text)
    query = _query(views, text)
    needed = 1 if len(query.terms) <= 3 else 2 if len(query.terms) <= 20 else 3
    found = _search(views, query, text, states, _WITH_CONTEXT, kinds=["fact"])
    facts = (hit for hit in found if hit.entry.kind == "fact")
    return [hit for hit in facts if len(query.matches(hit.entry)) >= needed or query.names(hit.entry) == 1][:limit]


def sharing_words(view: View, text: str) -> list[SearchEntry]:
    """Find the live facts that have most in common with the text."""
    return view.search.best(_rarest(view, _query([view], text)), LIVE, ["fact"], _CANDIDATES)


def _query(views: Sequence[View], text: str) -> Query:
    wanted = dict(list(words.query_terms(text).items())[:_MOST_TERMS])
    total = sum(view.search.total() for view in views)
    variants: dict[str, Variant] = {}
    for term, weight in wanted.items():
        holders = _holders(views, term)
        for other in _partial_matches(views, term, 3 if holders else 1 if len(wanted) == 1 else 2):
            if other not in wanted and (others := _holders(views, other)):
                rarity = ranking.rarity(max(holders, others), total)
                variants.setdefault(other, Variant(term, round(_PARTIAL * weight * rarity) or 1))
        if holders:
            variants[term] = Variant(term, round(weight * ranking.rarity(holders, total)) or 1)
    dates, rest = times.named_dates(text)
    return Query(wanted, variants, dates, not words.query_terms(rest), times.asks_when(text))


def _holders(views: Sequence[View], term: str) -> int:
    return sum(view.search.holders(term) for view in views)


def _partial_matches(views: Sequence[View], term: str, shortest_beyond_ascii: int) -> Iterator[str]:
    """Yield longer and shorter terms: "postgres" finds "PostgreSQL", and a word with no stemmer its other forms."""
    shortest = _SHORTEST_PARTIAL if term.isascii() else shortest_beyond_ascii
    if not term.isalpha() or len(term) < shortest:
        return
    for view in views:
        yield from view.search.completions(term)
    yield from (term[:length] for length in range(max(shortest, 3, len(term) - 5), len(term)))


def _rarest(view: View, query: Query) -> list[tuple[str, int]]:
    chosen: list[tuple[str, int]] = []
    holders = 0
    for term, variant in sorted(query.variants.items(), key=lambda item: (-item[1].weight, item[0]))[: 2 * _MOST_TERMS]:
        holders += view.search.holders(term)
        if chosen and holders > _MOST_HOLDERS:
            break
        if view.search.holders(term):
            chosen.append((term, variant.weight))
    return chosen


def _search(
    views: Sequence[View],
    query: Query,
    text: str,
    states: Collection[FactState],
    limit: int,
    meaning: "Meaning | None" = None,
    kinds: Collection[str] = _TEXTS,
) -> list[Hit]:
    """Rank the candidates of all the scopes together. An entry that several have is the first one's."""
    hits: dict[str, Hit] = {}
    neighbours: dict[str, dict[int, SearchEntry]] = {}
    closeness: dict[str, float] = {}
    for view in reversed(views):
        candidates = view.search.best(_rarest(view, query), states, kinds, max(limit, _CANDIDATES))
        candidates.sort(key=lambda entry: sum(query.matches(entry).values()), reverse=True)
        for hit in [entry for entry in candidates if entry.kind != "name"][:_WITH_CONTEXT]:
            run = view.search.around(hit, states, ranking.WINDOW, ranking.SITTING_SECONDS)
            candidates += run
            for here, entry in enumerate(run):
                near = {n - here: other for n, other in enumerate(run) if 0 < abs(n - here) <= ranking.WINDOW}
                neighbours.setdefault(entry.id, {}).update(near)
        for start, end in _dated_spans(view, query):
            candidates += view.search.between(start, end, states, _CANDIDATES)
        if meaning and meaning.knows(text):
            named = {entry.entity for entry in candidates if query.names(entry) == 1}
            closeness |= (close := meaning.closeness(view, text, named, states))
            for key in sorted(close, key=close.__getitem__, reverse=True)[:_WITH_CONTEXT]:
                candidates += view.search.by_id(key)
        hits |= {entry.id: Hit(entry, view.scope) for entry in candidates}
    ranked = ranking.rank(replace(query, meaning=closeness), (hit.entry for hit in hits.values()), neighbours, limit)
    return [hits[entry.id] for entry in ranked]


def _dated_spans(view: View, query: Query) -> set[tuple[float, float]]:
    """Return the spans of time that the query names. A date with no year may mean any of the scope's last ten."""
    if not query.dates:
        return set()
    first, last = (datetime.fromtimestamp(seconds, UTC).year for seconds in view.search.span())
    years = range(max(first, last - 9), last + 1)
    return {span for date in query.dates for year in years for span in date.spans(year) if span[0] < span[1]}

"""Finding the few facts and passages that bear on a query."""

import re
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from gitmem.cache.view import View
from gitmem.errors import BadInput, GitmemError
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


@dataclass
class Recalled:
    entries: list[SearchEntry]
    tentative: int = 0  # how many tentative facts would have matched too
    warnings: list[str] = field(default_factory=list)


def recall_entries(
    scope: Scope, text: str, tier: Tier | None = None, limit: int = DEFAULT_LIMIT, patience: float | None = None
) -> Recalled:
    """Search the confirmed and working facts and the passages of notes, or else the one `tier` that is given.

    With a model switched on, new entries are embedded first, for at most `patience` seconds.
    """
    if not text.strip():
        raise BadInput("The query is empty.", "Say what you are looking for, or list the memories instead.")
    limits.check_query(text)
    meaning, new_vectors, warnings = None, dict[str, bytes](), []
    if model := scope.store.settings.get("recall.model"):
        from gitmem.memory.recall import semantic

        try:
            deadline = None if patience is None else time.monotonic() + patience
            meaning, new_vectors = semantic.prepare(scope, model, deadline)
        except GitmemError as error:
            warnings.append(f"Matching words only. {error.cause} {error.hint}")

    def query(view: View) -> Recalled:
        if new_vectors:
            view.search.add_vectors(model, new_vectors)
        wanted = _query(view, text)
        found = _search(view, wanted, text, [tier] if tier else TRUSTED, limit, meaning)
        if tier or not view.search.tentative():
            return Recalled(found, warnings=warnings)
        with_tentative = _search(view, wanted, text, LIVE, max(limit, _WITH_CONTEXT), meaning)
        return Recalled(found, sum(entry.tier == "tentative" for entry in with_tentative), warnings)

    return scope.read(query, keep=bool(new_vectors))


def best_entries(view: View, text: str) -> list[SearchEntry]:
    """Search the trusted facts, the passages and the entities' names."""
    return _search(view, _query(view, text), text, TRUSTED, _CANDIDATES, kinds=(*_TEXTS, "name"))


def bearing_on(view: View, text: str, limit: int) -> list[SearchEntry]:
    """Find the confirmed facts worth showing unasked. One word in common with a long text is most often chance."""
    text = _ASKING.sub(" ", text)
    query = _query(view, text)
    needed = 1 if len(query.terms) <= 3 else 2 if len(query.terms) <= 20 else 3
    found = _search(view, query, text, TRUSTED, _WITH_CONTEXT, kinds=["fact"])
    facts = (entry for entry in found if entry.kind == "fact")
    return [fact for fact in facts if len(query.matches(fact)) >= needed or query.names(fact) == 1][:limit]


def sharing_words(view: View, text: str) -> list[SearchEntry]:
    """Find the live facts that have most in common with the text."""
    return view.search.best(_rarest(view, _query(view, text)), LIVE, ["fact"], _CANDIDATES)


def _query(view: View, text: str) -> Query:
    wanted = dict(list(words.query_terms(text).items())[:_MOST_TERMS])
    total = view.search.total()
    variants: dict[str, Variant] = {}
    for term, weight in wanted.items():
        holders = view.search.holders(term)
        for other, others in _partial_matches(view, term, 3 if holders else 1 if len(wanted) == 1 else 2):
            if other not in wanted:
                rarity = ranking.rarity(max(holders, others), total)
                variants.setdefault(other, Variant(term, round(_PARTIAL * weight * rarity) or 1))
        if holders:
            variants[term] = Variant(term, round(weight * ranking.rarity(holders, total)) or 1)
    dates, rest = times.named_dates(text)
    return Query(wanted, variants, dates, not words.query_terms(rest), times.asks_when(text))


def _partial_matches(view: View, term: str, shortest_beyond_ascii: int) -> Iterator[tuple[str, int]]:
    """Yield longer and shorter terms: "postgres" finds "PostgreSQL", and a word with no stemmer its other forms."""
    shortest = _SHORTEST_PARTIAL if term.isascii() else shortest_beyond_ascii
    if not term.isalpha() or len(term) < shortest:
        return
    yield from view.search.completions(term).items()
    for length in range(max(shortest, 3, len(term) - 5), len(term)):
        if holders := view.search.holders(term[:length]):
            yield term[:length], holders


def _rarest(view: View, query: Query) -> list[tuple[str, int]]:
    chosen: list[tuple[str, int]] = []
    holders = 0
    for term, variant in sorted(query.variants.items(), key=lambda item: (-item[1].weight, item[0]))[: 2 * _MOST_TERMS]:
        holders += view.search.holders(term)
        if chosen and holders > _MOST_HOLDERS:
            break
        chosen.append((term, variant.weight))
    return chosen


def _search(
    view: View,
    query: Query,
    text: str,
    states: Collection[FactState],
    limit: int,
    meaning: "Meaning | None" = None,
    kinds: Collection[str] = _TEXTS,
) -> list[SearchEntry]:
    candidates = view.search.best(_rarest(view, query), states, kinds, max(limit, _CANDIDATES))
    candidates.sort(key=lambda entry: sum(query.matches(entry).values()), reverse=True)
    neighbours: dict[str, dict[int, SearchEntry]] = {}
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
        query = replace(query, meaning=meaning.closeness(view, text, named, states))
        for key in sorted(query.meaning, key=query.meaning.__getitem__, reverse=True)[:_WITH_CONTEXT]:
            candidates += view.search.by_id(key)
    return ranking.rank(query, candidates, neighbours, limit)


def _dated_spans(view: View, query: Query) -> set[tuple[float, float]]:
    """Return the spans of time that the query names. A date with no year may mean any of the scope's last ten."""
    if not query.dates:
        return set()
    first, last = (datetime.fromtimestamp(seconds, UTC).year for seconds in view.search.span())
    years = range(max(first, last - 9), last + 1)
    return {span for date in query.dates for year in years for span in date.spans(year) if span[0] < span[1]}

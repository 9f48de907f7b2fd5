"""Scoring search entries against a query. docs/recall.md explains each signal."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from gitmem.model import times
from gitmem.model.facts import SearchEntry
from gitmem.model.search import words

SITTING_SECONDS = 30 * 60
WINDOW = 4  # neighbours on each side

# Weights, relative to 1 for the best match of the query's own words.
_NEIGHBOUR = {-2: 0.2, -1: 0.3, 1: 0.2, 2: 0.05}  # by the neighbour's place: -1 was saved just before
_ANSWER = 0.5
_WINDOW = 0.4
_SITTING = 0.6
_ENTITY = 0.8
_SAID_IN_PASSAGE = 1.0
_MONTH = 1.3
_DAY = 0.9
_TELLS_TIME = 0.1
_TELLS_WHEN_ASKED = 0.35
_QUESTION = -0.2
_MEANING = 2.5  # times the cosine

_QUESTION_MARKS = ("?", "？", "؟")
CLOSE_IN_MEANING = 0.25  # the cosine from which an entry is relevant with no word in common
_EQUAL_IN_MEANING = 0.05


class Variant(NamedTuple):
    """An indexed term that stands for a term of the query."""

    wanted: str
    weight: int


@dataclass
class Query:
    terms: dict[str, float]
    variants: dict[str, Variant]
    dates: list[times.NamedDate]
    only_dates: bool
    asks_when: bool
    meaning: Mapping[str, float] = field(default_factory=dict)  # cosine by entry id

    def matches(self, entry: SearchEntry) -> dict[str, int]:
        """Return the weight of each of the query's terms that the entry has."""
        found: dict[str, int] = {}
        for term in self.variants.keys() & entry.terms.split():
            wanted, weight = self.variants[term]
            found[wanted] = max(weight, found.get(wanted, 0))
        return found

    def names(self, entry: SearchEntry) -> float:
        """Score how much of the name of the entry's entity is in the query, from 0 to 1."""
        parts = entry.name_terms.split()
        return (len(self.terms.keys() & parts) / len(parts)) ** 2 if parts else 0.0

    def dated(self, entry: SearchEntry) -> float:
        best = 0.0
        for date in self.dates:
            month, day = date.spans(datetime.fromtimestamp(entry.time, UTC).year)
            in_month, on_day = (start <= entry.time < end for start, end in (month, day))
            best = max(best, (_MONTH if in_month else 0) + (_DAY if on_day else 0))
        return best


class _Scored(NamedTuple):
    entry: SearchEntry
    score: float
    own: float
    evidence: Hashable  # equal for entries that match equally
    meaning: float
    on_topic: bool  # it has more in common with the query than a name


def rarity(holders: int, total: int) -> int:
    """Return BM25's inverse document frequency, as an integer so that sums do not depend on their order."""
    return max(1, round(1000 * math.log(1 + (total - holders + 0.5) / (holders + 0.5))))


def rank(
    query: Query, candidates: Iterable[SearchEntry], neighbours: Mapping[str, Mapping[int, SearchEntry]], limit: int
) -> list[SearchEntry]:
    """Return the relevant candidates, best first. Context can lift an entry, but cannot make it relevant."""
    pool = {entry.id: entry for entry in candidates}
    matches = {key: query.matches(entry) for key, entry in pool.items()}
    best = max((sum(found.values()) for found in matches.values()), default=0) or 1
    own = {key: sum(found.values()) / best for key, found in matches.items()}
    lent = {key: _lent(own[key], query.meaning.get(key)) for key in pool}
    by_time = sorted((entry.time, lent[key]) for key, entry in pool.items() if lent[key])
    moments, strengths = [moment for moment, _ in by_time], [strength for _, strength in by_time]

    names = {term for entry in pool.values() if query.names(entry) == 1 for term in entry.name_terms.split()}
    for_time = _TELLS_TIME + (_TELLS_WHEN_ASKED if query.asks_when else 0)

    scored = []
    for key, entry in pool.items():
        around = {place: other.id for place, other in neighbours.get(key, {}).items() if other.id in pool}
        named, dated, meaning = query.names(entry), query.dated(entry), query.meaning.get(key, 0.0)
        answers = own[around[-1]] if -1 in around and _asks(pool[around[-1]], entry) else 0.0
        otherwise = answers or (dated and query.only_dates) or meaning >= CLOSE_IN_MEANING
        if not otherwise and sum(query.terms[term] for term in matches[key]) < 1:
            continue
        nearby = dict(matches[key])
        for other in around.values():
            nearby = matches[other] | nearby
        start = bisect_left(moments, entry.time - SITTING_SECONDS)
        end = bisect_right(moments, entry.time + SITTING_SECONDS)
        # Every passage of a note has the words of its name, so those that say them too are told apart.
        said = len(query.variants.keys() & words.terms(entry.text)) if named and entry.kind == "passage" else 0
        score = (
            own[key]
            + sum(weight * lent[around[place]] for place, weight in _NEIGHBOUR.items() if place in around)
            + (_ANSWER * lent[around[-1]] if answers else 0)
            + _WINDOW * sum(nearby.values()) / best
            + _SITTING * max(strengths[start:end], default=0)
            + _ENTITY * named
            + _SAID_IN_PASSAGE * said / max(len(query.terms), 1)
            + dated
            + (for_time if times.tells_when(entry.text) else 0)
            + (_QUESTION if entry.text.rstrip().endswith(_QUESTION_MARKS) else 0)
            + _MEANING * meaning
        )
        evidence = (frozenset(matches[key].items()), named, said, dated, answers)
        scored.append(
            _Scored(entry, score, own[key], evidence, meaning, bool(otherwise or matches[key].keys() - names))
        )

    scored.sort(key=lambda item: (round(item.score, 9), item.entry.order), reverse=True)
    # The best matches are put in order before the cut, so that the newest of them is never left out.
    _newer_first(scored, [n for n, item in enumerate(scored) if item.own == 1])
    chosen = scored[:limit]
    if not any(item.on_topic for item in chosen):
        chosen = [*[item for item in scored if item.on_topic][:1], *chosen][:limit]
    chosen.sort(key=lambda item: not item.on_topic)
    _newer_first(chosen, range(len(chosen)))
    return [item.entry for item in chosen]


def _lent(own: float, meaning: float | None) -> float:
    """Return the score that an entry lends its context. With a model, that is partly its closeness in meaning."""
    return own if meaning is None else 0.6 * own + 1.5 * max(0, meaning - 0.2)


def _asks(earlier: SearchEntry, later: SearchEntry) -> bool:
    """Say whether the earlier entry asks a question. One in mid-text counts only when someone else speaks next."""
    if earlier.name_terms and later.name_terms and earlier.entity != later.entity:
        return any(mark in earlier.text for mark in _QUESTION_MARKS)
    return earlier.text.rstrip().endswith(_QUESTION_MARKS)


def _newer_first(scored: list[_Scored], places: Iterable[int]) -> None:
    """Swap the entries at these places that match equally, until the newer come first."""
    groups: dict[Hashable, list[list[int]]] = {}
    for place in places:
        alike = groups.setdefault(scored[place].evidence, [])
        for group in alike:
            if abs(scored[group[0]].meaning - scored[place].meaning) < _EQUAL_IN_MEANING:
                group.append(place)
                break
        else:
            alike.append([place])
    for group in (group for alike in groups.values() for group in alike):
        items = sorted((scored[place] for place in group), key=lambda item: _recency(item.entry), reverse=True)
        for place, item in zip(group, items, strict=True):
            scored[place] = item


def _recency(entry: SearchEntry) -> tuple[str, int, str]:
    """Return a key that sorts the newest entry last. Of passages written together, the topmost is the newest."""
    commit, position, key = entry.order.rsplit("-", 2)
    return commit, -int(position) if entry.kind == "passage" else int(position), key

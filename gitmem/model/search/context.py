"""Ordering weaker matches by what was saved around them, which tells much in a conversation."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence

from gitmem.model.facts import SearchEntry
from gitmem.model.search.query import Query, weight_of
from gitmem.model.search.ranking import Match, recency

SITTING_SECONDS = 30 * 60
WINDOW = 4  # neighbours on each side

# Weights, relative to 1 for the best match of the query's own words.
_NEIGHBOUR = {-2: 0.2, -1: 0.2, 1: 0.2}  # by the neighbour's place: -1 was saved just before
_ANSWER = 0.5
_WINDOW = 0.4
_SITTING = 0.6
_ENTITY = 0.8
_DATE = 1.3
_MEANING = 2.5  # times the cosine

_QUESTION_MARKS = ("?", "？", "؟")

Neighbours = Mapping[str, Mapping[int, SearchEntry]]  # by an entry's id, then by their place beside it


def with_answers(matches: Sequence[Match], neighbours: Neighbours) -> list[Match]:
    """Put after each match that is a question the entry that was saved next, as a weak match."""
    known = {match.entry.id for match in matches}
    found = []
    for match in matches:
        found.append(match)
        following = neighbours.get(match.entry.id, {}).get(1)
        if following and following.id not in known and _asks(match.entry, following):
            found.append(Match(following, {}, 0, None, 0, False))
    return found


def in_context(query: Query, matches: Sequence[Match], neighbours: Neighbours) -> list[Match]:
    """Order the matches by their context, and add the answers to those that are questions."""
    by_id = {match.entry.id: match for match in matches}
    best = max((match.coverage for match in matches), default=0) or 1
    lent = {key: _lent(match.coverage / best, match.cosine) for key, match in by_id.items()}
    by_time = sorted((match.entry.time, lent[key]) for key, match in by_id.items())
    moments, strengths = [moment for moment, _ in by_time], [strength for _, strength in by_time]

    def score(match: Match) -> float:
        entry = match.entry
        around = {place: by_id[one.id] for place, one in neighbours.get(entry.id, {}).items() if one.id in by_id}
        nearby = dict(match.matched)
        for other in around.values():
            nearby = other.matched | nearby
        start, end = (
            bisect_left(moments, entry.time - SITTING_SECONDS),
            bisect_right(moments, entry.time + SITTING_SECONDS),
        )
        return round(
            match.coverage / best
            + sum(weight * lent[around[place].entry.id] for place, weight in _NEIGHBOUR.items() if place in around)
            + (_ANSWER * lent[around[-1].entry.id] if -1 in around and _asks(around[-1].entry, entry) else 0)
            + _WINDOW * weight_of(nearby) / query.weight / best
            + _SITTING * max(strengths[start:end], default=0)
            + _ENTITY * query.names(entry)
            + _DATE * max((match.matched.get(concept, 0) for concept in query.dated), default=0)
            + _MEANING * (match.cosine or 0),
            9,
        )

    return sorted(
        with_answers(matches, neighbours), key=lambda match: (score(match), recency(match.entry)), reverse=True
    )


def _lent(own: float, cosine: float | None) -> float:
    """Return the score that an entry lends its context. With a model, that is partly its closeness in meaning."""
    return own if cosine is None else 0.6 * own + 1.5 * max(0, cosine - 0.2)


def _asks(earlier: SearchEntry, later: SearchEntry) -> bool:
    """Say whether the earlier entry asks a question. One in mid-text counts only when someone else speaks next."""
    if earlier.name_terms and later.name_terms and earlier.entity != later.entity:
        return any(mark in earlier.text for mark in _QUESTION_MARKS)
    return earlier.text.rstrip().endswith(_QUESTION_MARKS)

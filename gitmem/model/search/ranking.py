"""Judging how well search entries answer a query. The README beside this file gives the reason for each signal."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gitmem.model.facts import SearchEntry
from gitmem.model.search import words
from gitmem.model.search.query import Concept, Matched, Query, weight_of

MOST_LEADING = 8

_STRONG = 0.55  # a relevance
# The share of the best score that others need, and how many there may be in all. A weak best says less about the rest.
_AFTER_STRONG = (0.75, MOST_LEADING)
_AFTER_WEAK = (0.7, 5)
_NEAR_TIE = 0.9
_WHOLE_CLAUSE = 0.8
_CLOSE_IN_MEANING = 0.25  # the cosine from which an entry is relevant with no word in common
_SAME_MEANING = 0.75  # the cosine that counts as a full match
_MEANING = 0.7  # its share of the relevance
_CUED = 0.25
_TIE_BREAK = 0.05
_LONG = 15  # words; a longer text has a query's words more often by chance
_FOCUS = 0.15


class Match(NamedTuple):
    entry: SearchEntry
    matched: Matched
    coverage: float  # the share of the query's weight that it has
    cosine: float | None  # with a model
    score: float  # for the order
    is_strong: bool


def judge(query: Query, entries: Iterable[SearchEntry], cosines: Mapping[str, float]) -> list[Match]:
    """Return the relevant entries, best first. Of those that match equally, the newer comes first."""
    found = []
    for entry in entries:
        matched, cosine = query.matches(entry), cosines.get(entry.id)
        if sum(concept.share for concept in matched) >= 1 or (cosine or 0) >= _CLOSE_IN_MEANING:
            coverage = weight_of(matched) / query.weight
            relevance = coverage if cosine is None else (1 - _MEANING) * coverage + _MEANING * cosine / _SAME_MEANING
            score = relevance * focus(entry) + _TIE_BREAK * (query.names(entry) + _said_by_passage(query, entry))
            found.append(Match(entry, matched, coverage, cosine, score, max(coverage, relevance) >= _STRONG))
    return sorted(found, key=_order, reverse=True)


def cues_first(query: Query, matches: list[Match]) -> list[Match]:
    """Count the words of a `when` a little more, since they were written to be asked for."""

    def rescored(match: Match) -> Match:
        terms = set(words.terms(match.entry.when))
        cued = {concept: credit for concept, credit in match.matched.items() if not terms.isdisjoint(concept.terms)}
        return match._replace(score=match.score + _CUED * weight_of(cued) / query.weight)

    return sorted((rescored(one) if one.entry.when else one for one in matches), key=_order, reverse=True)


def leading(query: Query, matches: list[Match]) -> list[Match]:
    """Take the best match for each thing that the query asks, and then the others before relevance falls off."""
    if not matches:
        return []
    taken = {match.entry.id: match for match in (matches[0], *_for_each_clause(query, matches))}
    share, most = _AFTER_STRONG if any(match.is_strong for match in taken.values()) else _AFTER_WEAK
    most = min(max(most, len(taken)), MOST_LEADING)
    near = (match for match in matches if match.score >= share * matches[0].score)
    return [*taken.values(), *(match for match in near if match.entry.id not in taken)][:most]


def newer_first(matches: list[Match]) -> list[Match]:
    """Put the newest of the facts that nearly tie with the best in front, since it may be what has changed."""

    def is_near(one: Match) -> bool:
        if one.cosine is not None and one.entry.when and one.coverage >= matches[0].coverage > 0:
            return True  # a model reads only the text, in which news of a change is less like the question
        return one.score >= _NEAR_TIE * matches[0].score

    near = [one for one in matches if one.entry.kind == "fact" and is_near(one)]
    if matches[:1] != near[:1] or not near:
        return matches
    newest = max(near, key=lambda match: (match.entry.order.split("-")[:2], match.score))
    return [newest, *(match for match in matches if match is not newest)]


def focus(entry: SearchEntry) -> float:
    """Return 1 for a text of a sentence's length, and a little less for a longer one."""
    return float((_LONG / max(entry.text.count(" "), _LONG)) ** _FOCUS)


def recency(entry: SearchEntry) -> tuple[str, int, str]:
    """Return a key that sorts the newest entry last. Of passages written together, the topmost is the newest."""
    commit, position, key = entry.order.rsplit("-", 2)
    return commit, -int(position) if entry.kind == "passage" else int(position), key


def _order(match: Match) -> tuple[float, tuple[str, int, str]]:
    return round(match.score, 9), recency(match.entry)


def _said_by_passage(query: Query, entry: SearchEntry) -> float:
    """Score how much of the query a passage says itself, since all of a note's passages have the words of its name."""
    if entry.kind != "passage":
        return 0
    return len(query.by_term.keys() & words.terms(entry.text)) / max(len(query.concepts), 1)


def _for_each_clause(query: Query, matches: list[Match]) -> list[Match]:
    """List the match that answers a clause of the query, for each clause that no earlier one answers.

    A clause of one word may only set the scene, so its match is strong only if most clauses have an answer.
    """
    clauses: dict[tuple[int, int], list[Concept]] = {}
    for concept in query.concepts:
        for place in concept.places:
            clauses.setdefault(place, []).append(concept)
    chosen, found, answered = [matches[0]], list[Match](), 0
    for _, concepts in sorted(clauses.items()) if len(clauses) > 1 else []:
        weight = sum(concept.weight for concept in concepts)
        covered = {one.entry.id: sum(c.weight * one.matched.get(c, 0) for c in concepts) / weight for one in matches}
        best = max(matches, key=lambda match: covered[match.entry.id])
        if covered[best.entry.id] < _WHOLE_CLAUSE:
            continue
        answered += 1
        if not any(covered[one.entry.id] >= _STRONG for one in chosen if one.entry is not best.entry):
            chosen.append(best)
            found.append(best._replace(is_strong=best.is_strong or len(concepts) > 1))
    return [match._replace(is_strong=match.is_strong or answered >= _STRONG * len(clauses)) for match in found]

"""Ranking whole notes, for a program that wants them in order and has no use for single passages."""

from datetime import date
from itertools import islice

from gitmem.memory.recall.candidates import Pool, with_pool
from gitmem.model import limits
from gitmem.model.facts import TRUSTED
from gitmem.model.search import ranking
from gitmem.model.search.query import Query, read_query, weight_of
from gitmem.model.search.ranking import Match
from gitmem.model.text import is_unicode, mend_unicode
from gitmem.store.scope import Scope

_CLOSEST = 100  # passages, which are candidates for their meaning alone
_FAINT = 0.5  # the share of its cosine that is the score of a passage which recall would not show


def rank_notes(scope: Scope, text: str, kind: str, prefix: str) -> tuple[dict[str, float], list[str]]:
    """Score the notes of one type whose names start with the prefix. Return those that match, best first, and warnings.

    Of a long query, only the start counts.
    """
    text = mend_unicode(text[: limits.QUERY_CHARACTERS])

    def search(pool: Pool) -> dict[str, float]:
        query, by_note = read_query(text, pool, date.today()), dict[str, list[Match]]()
        for match in _matches(pool, query, prefix):
            by_note.setdefault(match.entry.entity, []).append(match)
        names = [node.name for node in pool.views[0].graph.named(by_note) if node.type == kind]
        return {name: _score(query, by_note[name]) for name in names}

    scores, warnings = with_pool([scope], search, patience=None) if text.strip() and is_unicode(prefix) else ({}, [])
    return dict(sorted(scores.items(), key=lambda scored: (-scored[1], scored[0]))), warnings


def _matches(pool: Pool, query: Query, prefix: str) -> list[Match]:
    """Judge the passages under the prefix, best first. Those outside it cannot crowd them out, however many match."""
    pool.matches(query, TRUSTED, ["passage"], limit=1)  # with a model, this works out the cosines
    nearest = sorted(pool.cosines, key=pool.cosines.__getitem__, reverse=True)
    by_meaning = (entry for key in nearest for entry in pool.views[0].search.by_id(key) if entry.kind == "passage")
    candidates = pool.fetch(query, TRUSTED, ["passage"], pool.total + 1, prefix)
    closest = list(islice((entry for entry in by_meaning if entry.entity.startswith(prefix)), _CLOSEST))
    judged = ranking.judge(query, {entry.id: entry for entry in (*candidates, *closest)}.values(), pool.cosines)
    # Recall would leave out the rest, but a program asks for the nearest few however far they are.
    taken = {match.entry.id for match in judged}
    faint = ((entry, pool.cosines[entry.id]) for entry in closest if entry.id not in taken)
    return [*judged, *(Match(entry, {}, 0, cosine, _FAINT * cosine, False) for entry, cosine in faint)]


def _score(query: Query, matches: list[Match]) -> float:
    """Return the best passage's score, raised by the share of the query that only the note's other passages have."""
    concepts = {concept for match in matches for concept in match.matched}
    together = {concept: max(match.matched.get(concept, 0) for match in matches) for concept in concepts}
    gain = weight_of(together) / query.weight - matches[0].coverage if together else 0
    return round(matches[0].score + gain, 6)

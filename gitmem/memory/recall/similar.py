"""Finding the facts that a new one may replace, for its writer to judge."""

import math

from gitmem.cache.view import View
from gitmem.memory.recall.candidates import Pool
from gitmem.model.doubt.rivals import contradicts
from gitmem.model.doubt.statements import read_statement
from gitmem.model.entity import Fact
from gitmem.model.facts import LIVE, SearchEntry
from gitmem.model.search.gist import gist
from gitmem.model.search.query import read_query
from gitmem.model.search.words import plain_terms

_MOST = 3
_MOST_RIVALS = 5
_JUDGED = 40  # of the facts with most in common, and of the entity's latest
_UNSEEN_ENTRIES = 50  # so that a word is not common for occurring twice in a small scope
_SAME_ENTITY = 0.15
_OTHER_ENTITY = -0.1
_ANNOUNCED = 0.2  # if the new fact tells of a change
_ANNOUNCED_OF_ENTITY = 0.15  # more, for the same entity
_SAME_OPENING = 0.2
_ENOUGH = 0.35
_NEAR_BEST = 0.85


def similar_facts(view: View, fact: Fact, entity: str | None, without: str = "") -> list[SearchEntry]:
    """List the live facts that a new one may replace, likeliest first. `without` is the id of one to leave out."""
    text, cue = fact.text, frozenset(plain_terms(fact.when))
    pool = Pool([view])
    query = read_query(f"{text} {entity or ''}", pool, None, mends_typos=False)
    found = pool.fetch(query, LIVE, ["fact"])[:_JUDGED]
    if entity:
        found += view.search.facts(LIVE, limit=_JUDGED, entity=entity)
    ours, total = read_statement(text), view.search.total() + _UNSEEN_ENTRIES

    def weight(terms: frozenset[str]) -> float:
        return math.fsum(math.log(total / (view.search.lexicon.holders(term) + 1)) for term in terms)

    def likeness(one: frozenset[str], other: frozenset[str]) -> float:
        return weight(one & other) / (math.sqrt(weight(one) * weight(other)) or 1)

    def score(entry: SearchEntry) -> float:
        shared = likeness(ours.terms, read_statement(entry.text).terms)
        if cue and entry.when:  # two facts that matter at the same moments are likely about one thing
            shared = (shared + likeness(cue, frozenset(plain_terms(entry.when)))) / 2
        if entity and entry.about:
            of_the_same = _SAME_ENTITY + _ANNOUNCED_OF_ENTITY * ours.tells_of_change
            shared += of_the_same if entry.entity == entity else _OTHER_ENTITY
        return shared + _ANNOUNCED * ours.tells_of_change + _SAME_OPENING * (_opening(text) == _opening(entry.text))

    scored = sorted({(score(entry), entry.order, entry) for entry in found if entry.id != without}, reverse=True)
    if rivals := [entry for *_, entry in scored if entry.about == (entity or "") and contradicts(text, entry.text)]:
        return rivals[:_MOST_RIVALS]
    return [entry for one, _, entry in scored[:_MOST] if one >= max(_ENOUGH, _NEAR_BEST * scored[0][0])]


def _opening(text: str) -> list[str]:
    """Return a fact's first two words. Facts that open alike, as "Deadline is", are often two values of one thing."""
    parts = gist(text[:100]).split()
    if len(parts) == 1:  # a script without spaces has characters for words
        return list(parts[0][:2])
    return parts[: 2 if plain_terms(parts[0]) else 3]

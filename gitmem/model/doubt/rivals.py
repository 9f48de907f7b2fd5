"""Finding the newer fact that contradicts an older one. Only what is nearly certain counts as a rival."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from gitmem.model.doubt.statements import Statement, read_statement
from gitmem.model.facts import SearchEntry

if TYPE_CHECKING:
    from gitmem.model.entity import Entity

_RESTATED = 0.5  # the share of a fact's words that the news of its change repeats
_LEAST_RESTATED = 3  # words
_LIFTED = 0.75  # the share of a denial's words that a fact which takes it back repeats
_SIBLING = 2  # the most words by which the same sentence about another thing differs
_MOST_COMPARED = 20  # for each word, which keeps the cost in step with the number of facts
_ALIKE = 0.6  # the share of their words that two observations must have in common
_MOST_OBSERVATIONS = 200  # of an entity's observations, with a new one
_MOST_NAMED = 3


def contradicts(new: str, old: str) -> bool:
    """Say whether the new text gives another value for the same thing, or tells of a change to what the old says."""
    ours, theirs = read_statement(new), read_statement(old)
    return any(theirs.values.get(gap, value) != value for gap, value in ours.values.items()) or _updates(ours, theirs)


def rivals(facts: Iterable[SearchEntry], holding: Iterable[SearchEntry]) -> dict[str, SearchEntry]:
    """Map the id of each fact to its newest rival among those in `holding`. A rival is a fact of the same entity."""
    held: dict[str, list[SearchEntry]] = {}  # for each entity, newest first
    for entry in sorted(holding, key=lambda entry: entry.order, reverse=True):
        held.setdefault(entry.about, []).append(entry)
    older: dict[str, list[SearchEntry]] = {}  # reading a fact is the cost, so those with nothing newer are left unread
    for entry in facts:
        if entry.about in held and held[entry.about][0].is_later_than(entry):
            older.setdefault(entry.about, []).append(entry)
    found: dict[str, SearchEntry] = {}
    for about, entries in older.items():
        found |= _rivals_in_entity(entries, held[about])
    return found


def _rivals_in_entity(facts: Iterable[SearchEntry], newest_first: Iterable[SearchEntry]) -> dict[str, SearchEntry]:
    newest: dict[tuple[str, ...], dict[str, SearchEntry]] = {}  # for each gap, by value
    news: dict[str, list[SearchEntry]] = {}  # for each term, newest first
    for entry in newest_first:
        statement = read_statement(entry.text)
        for gap, value in statement.values.items():
            if len(fillings := newest.setdefault(gap, {})) < 2:
                fillings.setdefault(value, entry)
        if statement.tells_of_replacement:
            for term in statement.terms:
                news.setdefault(term, []).append(entry)
    found = {}
    for entry in facts:
        statement = read_statement(entry.text)
        others = [
            other
            for gap, value in statement.values.items()
            for filling, other in newest.get(gap, {}).items()
            if filling != value
        ]
        telling = min((news.get(term, []) for term in statement.subject), key=len, default=[])
        others += [other for other in telling[:_MOST_COMPARED] if _updates(read_statement(other.text), statement)]
        if later := [other for other in others if other.is_later_than(entry)]:
            found[entry.id] = max(later, key=lambda other: other.order)
    return found


def _updates(new: Statement, old: Statement) -> bool:
    if not (new.tells_of_replacement and old.subject and new.terms.issuperset(old.subject)):
        return False
    shared, dropped, added = old.terms & new.terms, old.terms - new.terms, new.terms - old.terms - {"now"}
    is_sibling = bool(added) and len(added) <= _SIBLING and len(dropped) <= _SIBLING
    return len(shared) >= max(_LEAST_RESTATED, _RESTATED * len(old.terms)) and not is_sibling


def likely_news(old: SearchEntry, facts: Sequence[SearchEntry]) -> SearchEntry | None:
    """Find the newest of an entity's facts that lifts the old one's "not", or tells of a change that fits it best.

    That is a guess, good enough to rank by and too weak to doubt by. `facts` come newest first.
    """
    if old not in facts:
        return None
    name, theirs = set(old.name_terms.split()), read_statement(old.text)

    def fit(ours: Statement, fact: SearchEntry) -> tuple[int, bool, bool]:
        other = read_statement(fact.text)
        return len((ours.terms & other.terms) - name), ours.has_number or not other.has_number, fact.retracted

    for new in facts:
        if new.retracted or not new.is_later_than(old):
            continue
        if any(fact.retracted and not new.is_later_than(fact) for fact in facts):
            break  # what it replaced has been dealt with
        ours = read_statement(new.text)
        if theirs.is_negated and not ours.is_negated and len(ours.terms & theirs.terms) > _LIFTED * len(theirs.terms):
            return new
        best = max(fit(ours, fact) for fact in facts if new.is_later_than(fact))
        if ours.tells_of_change and fit(ours, old) == best and any(best[:2]):
            return new
    return None


def similar_observations(entity: Entity, text: str, beside: Collection[str]) -> list[str]:
    """List the entity's observations that the text may replace, apart from those that are stated `beside` it.

    It reads the entity alone, since waiting for the cache would slow every add_observations.
    """
    ours = read_statement(text)
    stems = [term[:4] for term in ours.terms]
    latest = [old for old in entity.observations[::-1][:_MOST_OBSERVATIONS] if old not in beside]
    found = []
    for old in (old for old in latest if any(stem in old.lower() for stem in stems)):
        theirs = read_statement(old).terms
        shared = len(ours.terms & theirs)
        is_alike = theirs != ours.terms and shared > 1 and 2 * shared >= _ALIKE * (len(ours.terms) + len(theirs))
        if is_alike or contradicts(text, old):
            found.append(old)
    return found[:_MOST_NAMED]

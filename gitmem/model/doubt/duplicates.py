"""Finding the facts that say nearly the same, at a cost in step with their number."""

from collections.abc import Iterable, Iterator
from itertools import combinations

from gitmem.model.doubt.rivals import contradicts
from gitmem.model.doubt.statements import says_not
from gitmem.model.facts import SearchEntry
from gitmem.model.search.gist import gist
from gitmem.model.tiers import TIERS

_LEAST_TERMS = 2  # that two facts share
_TWO_MORE = range(7, 21)  # a fact with so many terms may have two that the other lacks; any other, one
_MOST_TERMS = 60  # a longer fact must have just the same ones
_OPPOSITES = [
    set(pair.split("/"))
    for pair in "before/after on/off to/from in/out up/down above/below over/under with/without more/less".split()
]

_Key = tuple[frozenset[str], bool]  # the terms, those of the entity's name too, and whether it says "not"


def near_duplicates(facts: Iterable[SearchEntry]) -> Iterator[tuple[SearchEntry, SearchEntry]]:
    """Pair facts with the same words, or all but one or two, and the same numbers. The one to keep comes first."""
    best: dict[_Key, SearchEntry] = {}
    for fact in sorted(facts, key=_worth, reverse=True):
        key = frozenset(fact.terms.split()), says_not(fact.text)
        if key[0] and (kept := best.setdefault(key, fact)) is not fact and _agree(kept, fact):
            yield kept, fact
    paired: set[_Key] = set()
    for (terms, is_negated), fact in best.items():
        for key in ((fewer, is_negated) for fewer in _nearly_all(terms, set(fact.name_terms.split()))):
            if key in best and key not in paired and _agree(fact, best[key]):
                paired.add(key)
                yield (fact, best[key]) if _worth(fact) > _worth(best[key]) else (best[key], fact)


def _nearly_all(terms: frozenset[str], of_name: set[str]) -> Iterator[frozenset[str]]:
    """Yield the terms without one word, without two, and without the entity's name."""
    if not _LEAST_TERMS < len(terms) <= _MOST_TERMS:
        return
    own = terms - of_name
    words = sorted(term for term in own if not any(map(str.isdigit, term)))
    if len(own) > _LEAST_TERMS:
        yield from (terms - {word} for word in words)
    if len(own) in _TWO_MORE:
        yield from map(terms.difference, combinations(words, 2))
    if terms & of_name and len(own) >= _LEAST_TERMS:  # the same fact, saved with no entity
        yield own


def _agree(one: SearchEntry, other: SearchEntry) -> bool:
    is_about_two_things = one.about and other.about and one.about != other.about
    return not (is_about_two_things or contradicts(one.text, other.text) or _are_opposites(one.text, other.text))


def _are_opposites(one: str, other: str) -> bool:
    """Say whether two texts differ in a small word such as "before", or in two words that have changed places."""
    ours, theirs = gist(one).split(), gist(other).split()
    differing = [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
    is_swap = len(ours) == len(theirs) and len(differing) == 2 and differing[0] == differing[1][::-1]
    only_ours, only_theirs = set(ours) - set(theirs), set(theirs) - set(ours)
    return is_swap or any(pair & only_ours and pair & only_theirs for pair in _OPPOSITES)


def _worth(fact: SearchEntry) -> tuple[int, int, bool, str]:
    return TIERS.index(fact.tier), len(fact.terms.split()), bool(fact.about), fact.order

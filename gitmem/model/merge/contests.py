"""Opposite answers to the question which of two facts is to stay. Merged plainly, they would take out both."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gitmem.model.doubt.rivals import contradicts
from gitmem.model.doubt.statements import read_statement
from gitmem.model.doubt.verdicts import verdict_key, verdicts_in
from gitmem.model.entity import Entity, Fact
from gitmem.model.facts import FACT_TYPE
from gitmem.model.markdown.links import blanked
from gitmem.model.merge.decisions import BASE, OURS, RIVALS, THEIRS, Rules, other_side, quote_both
from gitmem.model.merge.matching import Counterparts
from gitmem.model.text import quote

_MOST_WITH_A_TERM = 200  # a word that more of the facts have says nothing of which are rivals
_MOST_OTHER_TERMS = 2  # that one of two near duplicates has


class _Dropped(NamedTuple):
    """A fact of the base that one side has retracted or removed, and that the other still holds."""

    place: int  # of its match
    entity: Entity
    fact: Fact
    retracted: Fact | None  # as that side has it


def with_contested_facts(matches: list[Counterparts], rules: Rules) -> list[Counterparts]:
    """Have facts stay, with a report, where each side has dropped one of two rivals, or only one has kept both."""
    dropped = {side: list(_dropped_by(side, matches)) for side in (OURS, THEIRS)}
    contests = [
        (f"{RIVALS}: {quote_both(ours.fact.text, theirs.fact.text)}", {OURS: ours, THEIRS: theirs})
        for ours, theirs in _rivals(dropped[OURS], dropped[THEIRS], matches, rules)
    ]
    for side, some in dropped.items():
        for one in _kept_by_verdict(some, other_side(side), matches):
            decision = f"{quote(one.fact.text)} was kept on one side and dropped on the other; it stays"
            contests.append((decision, {side: one}))
    matches = list(matches)
    for decision, sides in contests:
        place = min(sides.values(), key=lambda one: one.fact.text).place
        winner = rules.winner(matches[place].name, decision)
        matches[place] = matches[place]._replace(remarks=(*matches[place].remarks, decision))
        for side, one in sides.items():
            if side != winner:
                matches[one.place] = _as_never_dropped(matches[one.place], one, side)
    return matches


def _dropped_by(side: int, matches: list[Counterparts]) -> Iterator[_Dropped]:
    for place, found in enumerate(matches):
        versions = found.versions
        base, own, other = versions[BASE], versions[side], versions[other_side(side)]
        if base and other and (own is None or own.facts != base.facts):
            has = {blanked(fact.text): fact for fact in (own.facts if own else ())}
            held = {blanked(fact.text) for fact in other.facts if not fact.retracted}
            for fact in base.facts:
                now = has.get(key := blanked(fact.text))
                if not fact.retracted and key in held and (now is None or now.retracted):
                    yield _Dropped(place, base, fact, now)


def _rivals(
    ours: list[_Dropped], theirs: list[_Dropped], matches: list[Counterparts], rules: Rules
) -> Iterator[tuple[_Dropped, _Dropped]]:
    if not (ours and theirs):
        return
    by_term: dict[str, list[int]] = {}
    by_text: dict[str, list[int]] = {}
    for number, other in enumerate(theirs):
        by_text.setdefault(other.fact.text, []).append(number)
        for term in read_statement(other.fact.text).terms:
            by_term.setdefault(term, []).append(number)
    for one in ours:
        numbers = {number for text in rules.rivals(one.entity, one.fact.text) for number in by_text.get(text, ())}
        sharing = (by_term.get(term, []) for term in read_statement(one.fact.text).terms)
        alike = {number for some in sharing if len(some) <= _MOST_WITH_A_TERM for number in some}
        numbers.update(number for number in alike if _are_alternatives(one, theirs[number]))
        for other in (theirs[number] for number in sorted(numbers)):
            if not (_is_replaced(one, OURS, matches) or _is_replaced(other, THEIRS, matches)):
                yield one, other


def _are_alternatives(one: _Dropped, other: _Dropped) -> bool:
    """Say whether two facts about one thing contradict each other, or say nearly the same."""
    if one.place != other.place and FACT_TYPE not in (one.entity.type, other.entity.type):
        return False
    fewer, more = sorted((read_statement(each.fact.text).terms for each in (one, other)), key=len)
    is_duplicate = len(fewer) > 1 and fewer <= more and len(more - fewer) <= _MOST_OTHER_TERMS
    return is_duplicate or _contradict(one.fact.text, other.fact.text)


def _contradict(one: str, other: str) -> bool:
    return contradicts(one, other) or contradicts(other, one)


def _is_replaced(one: _Dropped, side: int, matches: list[Counterparts]) -> bool:
    """Say whether the side has put another fact in its place, and so has not chosen between the two old ones."""
    found, had = matches[one.place], {fact.text for fact in one.entity.facts}
    new = (fact.text for entity in found.members[side] for fact in entity.facts if fact.text not in had)
    return blanked(one.fact.text) in found.corrected[side] or any(_contradict(one.fact.text, text) for text in new)


def _kept_by_verdict(dropped: list[_Dropped], side: int, matches: list[Counterparts]) -> Iterator[_Dropped]:
    """Yield the dropped facts of which this side has meanwhile said that they stay beside their rivals."""
    if not dropped:
        return
    gained = {}
    for place, found in enumerate(matches):
        had = {key for entity in found.members[BASE] for key in verdicts_in(entity)}
        if keys := {key for entity in found.members[side] for key in verdicts_in(entity)} - had:
            gained[place] = keys
    texts = [fact.text for place in gained for entity in matches[place].members[side] for fact in entity.facts]
    every_key = set[str]().union(*gained.values())
    for one in dropped:
        is_its_own = one.place in gained and one.entity.type == FACT_TYPE  # its rival has not changed, so is not here
        if is_its_own or any(verdict_key(one.fact.text, text) in every_key for text in texts):
            yield one


def _as_never_dropped(found: Counterparts, one: _Dropped, side: int) -> Counterparts:
    """Give the base the fact as the side that dropped it has it, so that the other side's counts as a change."""

    def changed(entity: Entity) -> Entity:
        now = one.retracted and one.retracted._replace(text=one.fact.text)
        return replace(entity, facts=tuple(filter(None, (now if fact == one.fact else fact for fact in entity.facts))))

    is_whole = not found.members[side] and len(one.entity.facts) == 1
    return found._replace(members=([] if is_whole else list(map(changed, found.members[BASE])), *found.members[1:]))

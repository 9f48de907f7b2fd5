"""What a commit did to facts, beyond adding and removing them: which it only carried along, and which it replaced."""

from collections.abc import Iterator
from typing import NamedTuple

from gitmem.model.entity import Fact, Side, without_shared_facts
from gitmem.model.history.items import fact_key
from gitmem.model.identity.pairing import Successors
from gitmem.model.markdown.links import blanked
from gitmem.model.search.words import plain_terms

_MOST_REPLACED = 20  # in one commit; more is an import or a rewrite
_RESTATED = 0.5  # the share of its words that a fact must keep, where the commit does not say what replaced what

Carried = dict[tuple[str, int], int]  # for an entity's item, the item that it was before


class Replacement(NamedTuple):
    old_entity: str
    old_text: str
    new_entity: str
    new_text: str


def carried(before: Side, after: Side, renamed: Successors) -> Carried:
    """Find the facts that keep their dates: a rename took them along or rewrote links, or only marks changed."""
    found: Carried = {}
    before, after = _changed_facts(before, after, renamed)
    for name in before.keys() & after.keys():
        if before[name].facts and after[name].facts:
            had, stated = set(before[name].facts), {fact.statement for fact in before[name].facts}
            same = (fact_key(fact.text) for fact in after[name].facts if fact not in had and fact.statement in stated)
            found |= {(name, key): key for key in same}
    if not renamed:
        return found
    for name, old in before.items():
        if new := after.get(renamed.get(name, name)):
            had, has = set(old.facts), set(new.facts)
            reworded = {_as_renamed(fact): fact for fact in new.facts if fact not in had}
            for fact in old.facts:
                if now := fact if fact in has else reworded.get(_as_renamed(fact)):
                    found[new.name, fact_key(now.text)] = found[name, fact_key(fact.text)] = fact_key(fact.text)
    return found


def replacements(before: Side, after: Side, renamed: Successors, is_stated: bool) -> Iterator[Replacement]:
    """Pair each fact that went with the one that took its place. If `is_stated`, the commit was such a replacement."""
    before, after = _changed_facts(before, after, renamed)
    was = {(renamed.get(name, name), fact.text): (name, fact) for name in before for fact in before[name].facts}
    if not was:
        return
    now = {(name, fact.text): fact for name in after for fact in after[name].facts}
    gone = [key for key, (_, fact) in was.items() if not fact.retracted and (key not in now or now[key].retracted)]
    came = [key for key, fact in now.items() if gone and fact.trusted and not (key in was and was[key][1].trusted)]
    if max(len(gone), len(came)) > _MOST_REPLACED:
        return
    for name, text in gone:
        terms, is_retracted = set(plain_terms(text)), (name, text) in now
        fitting = [key for key in came if (is_retracted or key[0] == name) and blanked(key[1]) != blanked(text)]
        shared, new = max(((len(terms.intersection(plain_terms(key[1]))), key) for key in fitting), default=(0, None))
        if new and (is_stated or shared >= max(_RESTATED * len(terms), 1)):
            yield Replacement(was[name, text][0], text, *new)


def _changed_facts(before: Side, after: Side, renamed: Successors) -> tuple[Side, Side]:
    """Leave out facts that stay as they are. In a rename, those matter too."""
    if renamed:
        return before, after
    was, now = dict(before), dict(after)
    for name in before.keys() & after.keys():
        was[name], now[name] = without_shared_facts(before[name], after[name])
    return was, now


def _as_renamed(fact: Fact) -> Fact:
    return fact._replace(text=blanked(fact.text), replaces="")

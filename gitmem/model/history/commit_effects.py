"""What a commit has done, judged from all its events together."""

from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from operator import or_

from gitmem.model.history.effects import ADDED, CHANGED, PIN_KEPT, PINNED, REMOVED, RETRACTED, UNPINNED
from gitmem.model.history.items import EXISTENCE, Event, fact_key
from gitmem.model.history.message import Message

Items = Mapping[tuple[str, int], int]  # for an item of the entity of some name, another item


def judged(
    by_parent: Sequence[list[Event]], carried: Items, replaced: Collection[tuple[str, str, str, str]], said: Message
) -> list[Event]:
    """Return a commit's events, from those since each of its parents, with what the whole commit tells of each.

    A merge has done only what holds since every parent. What a rename has `carried` along is not new, and nor is
    the pin of a correction. `replaced` has the old entity and text, and the new, of each fact that replaced another.
    """
    events = by_parent[0]
    for others in by_parent[1:]:
        theirs = {(one.entity, one.item): one.effect for one in others}
        shared = (one for one in events if (one.entity, one.item) in theirs)
        events = [one._replace(effect=one.effect & theirs[one.entity, one.item]) for one in shared]
    keeps_pins = said.takes_back or len(by_parent) > 1
    removed = {one.item: one.effect for one in events if one.effect & REMOVED}
    if not (carried or removed or keeps_pins):
        return events
    corrected = {(name, fact_key(new)): fact_key(old) for _, old, name, new in replaced if fact_key(old) in removed}
    if said.op == "update_memory" and len(removed) == 1:  # also where the fact is retracted, and so replaces none
        corrected = {(one.name, one.item): next(iter(removed)) for one in events if one.effect & ADDED}
    moved = set(carried.values())

    def judge(event: Event) -> Event:
        effect, key = event.effect, (event.name, event.item)
        former = carried.get(key, corrected.get(key)) if effect & ADDED else None
        if key in carried or (effect & REMOVED and event.item in moved):
            effect = CHANGED | effect & (PINNED | RETRACTED)
        had_pin = former is not None and (key in carried or removed[former] & UNPINNED)
        return event._replace(
            effect=effect | (PIN_KEPT if effect & PINNED and (keeps_pins or had_pin) else 0), former=former
        )

    return list(map(judge, events))


def overall(events: Collection[Event]) -> int:
    """Return all that a commit has done. An entity that is made only to hold a guess counts as part of that."""
    found = {one.effect for one in events if not (one.item == EXISTENCE and one.effect == ADDED)}
    return reduce(or_, found) if found else ADDED if events else 0

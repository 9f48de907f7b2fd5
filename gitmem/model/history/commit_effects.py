"""What a commit has done, judged from all its events together."""

from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from operator import or_

from gitmem.model.history.effects import ADDED, CHANGED, PIN_KEPT, PINNED, REMOVED, UNPINNED
from gitmem.model.history.items import EXISTENCE, Event
from gitmem.model.history.message import Message


def judged(by_parent: Sequence[list[Event]], carried: Mapping[tuple[str, int], int], said: Message) -> list[Event]:
    """Return a commit's events, from those since each of its parents, with what the whole commit tells of each.

    A merge has done only what holds since every parent. What a rename has `carried` along is only changed.
    """
    events = by_parent[0]
    for others in by_parent[1:]:
        same = {one[:4]: one.effect for one in others}
        events = [one._replace(effect=one.effect & same[one[:4]]) for one in events if one[:4] in same]
    if moved := set(carried.values()):
        events = [
            one._replace(effect=CHANGED)
            if (one.name, one.item) in carried or (one.effect & REMOVED and one.item in moved)
            else one
            for one in events
        ]
    corrected = {one.entity for one in events if one.effect & UNPINNED and one.effect & REMOVED}
    keeps_all = said.takes_back or len(by_parent) > 1
    return [
        one._replace(effect=one.effect | PIN_KEPT)
        if one.effect & PINNED and (keeps_all or one.entity in corrected)
        else one
        for one in events
    ]


def overall(events: Collection[Event]) -> int:
    """Return all that a commit has done. An entity that is made only to hold a guess counts as part of that."""
    found = {one.effect for one in events if not (one.item == EXISTENCE and one.effect == ADDED)}
    return reduce(or_, found) if found else ADDED if events else 0

"""How a file that has no id of its own comes by one.

A file may lack an id: it is older than format 3, imported or written by hand. Or it may have another's, as a copy does.
Which entity such a file is gets decided here, once, for the change that wrote it.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import filterfalse
from typing import NamedTuple

from gitmem.model.entity import Entity, Ids, Side
from gitmem.model.markdown.links import blanked

_ALIKE = 0.75  # the share of their lines that two files must have in common, for one to be the other renamed
_LEAST_SHARED = 3
_MOST_COMPARISONS = 10_000

Pair = tuple[Entity, Entity]  # as it was, and as it is


class Inherited(NamedTuple):
    ids: dict[str, Ids]  # by name, for each entity that is not new and without an id
    guessed: set[str]  # the names of those that only resemble their predecessors


def inherited(before: Side, after: Side, is_copy: Callable[[Entity], bool]) -> Inherited:
    """Find the ids of the files that a change wrote, given those that it replaced.

    `is_copy` says whether a new file only has its id from another entity, which the change left alone.
    """
    found, guessed = _by_written_id(before, after, is_copy)
    unknown = {name: new for name, new in after.items() if name not in found and not new.placeholder}
    if not (unknown and before):
        return Inherited(found, guessed)
    gone = _without_heir(before, found)
    for old, new in _evident_pairs(gone, unknown):
        found[new.name] = found.get(new.name, ()) + gone.pop(old.name).ids
    alike = list(_alike_pairs(gone, {name: new for name, new in unknown.items() if name not in found}))
    return Inherited(found | {new.name: old.ids for old, new in alike}, guessed | {new.name for _, new in alike})


def first_written(before: Side, after: Side) -> Iterator[tuple[str, str]]:
    """Pair a derived id with the different one that its file was then given. A purge or a rebase leads to that."""
    if underived := {name: old for name, old in before.items() if old.ids != old.written_ids}:
        known = {one for old in before.values() for one in old.ids}
        fresh = {name: new for name, new in after.items() if new.written_ids and new.ids[0] not in known}
        gone = _without_heir(underived, {name: new.ids for name, new in after.items()})
        for old, new in _evident_pairs(gone, fresh):
            if old.name != new.name or not (own := distinctive_parts(old)) or own & distinctive_parts(new):
                yield old.ids[0], new.ids[0]


def distinctive_parts(entity: Entity) -> set[object]:
    """Return what tells an entity from others: its facts, relations and lines.

    Headings are left out, as notes from one template share them, and so are links' targets, which renames change.
    """
    lines = (line for line in entity.note.split("\n") if line.strip() and not line.startswith("#"))
    texts = (*lines, *(fact.text for fact in entity.facts))
    return {*map(blanked, texts), *entity.relations}


def _without_heir(before: Side, found: dict[str, Ids]) -> dict[str, Entity]:
    taken = {one for ids in found.values() for one in ids}
    return {name: old for name, old in before.items() if old.ids and old.ids[0] not in taken}


def _by_written_id(before: Side, after: Side, is_copy: Callable[[Entity], bool]) -> Inherited:
    """Give each id to one of the files that have it. Any other is a copy, which stays apart in later versions too."""
    versions: dict[str, tuple[list[Entity], list[Entity]]] = {}
    for new in after.values():
        if new.ids:
            versions.setdefault(new.ids[0], ([], []))[1].append(new)
    for old in before.values():
        if old.written_ids and old.written_ids[0] in versions:
            versions[old.written_ids[0]][0].append(old)
    found = Inherited({}, set())
    for written, (olds, news) in versions.items():
        if not olds and (first := next(filterfalse(is_copy, sorted(news, key=lambda new: new.name)), None)):
            found.ids[first.name] = first.ids
        for old in sorted(olds, key=lambda old: (old.name not in after, old.ids[0] != written, old.name)):
            if free := [new for new in news if new.name not in found.ids]:
                heir = min(free, key=partial(_distance, old)) if free[1:] else free[0]
                found.ids[heir.name] = heir.ids if old.ids[0] == written else old.ids
                if free[1:] and heir.name != old.name and sum(new.stored == old.stored for new in free) != 1:
                    found.guessed.add(heir.name)
    return found


def _distance(old: Entity, new: Entity) -> tuple[object, ...]:
    shared = distinctive_parts(old) & distinctive_parts(new)
    return new.name != old.name, new.stored != old.stored, -len(shared), new.name


def _evident_pairs(gone: Side, came: Side) -> list[Pair]:
    """Pair files by their whole content, a recorded rename, their name or their path. A merge's host comes first."""
    if not gone:
        return []
    pairs = _with_same(gone, came, lambda one: (one.stored, None if distinctive_parts(one) else one.path))
    olds, news = _unpaired(gone, came, pairs)
    renames = list(_recorded_renames(olds, news))
    olds = _unpaired(olds, {}, renames)[0]
    pairs += [*((old, news[name]) for name, old in olds.items() if name in news), *renames]
    pairs += _with_same(*_unpaired(gone, came, pairs), lambda one: one.path)
    olds, news = _unpaired(gone, came, pairs)
    for old in olds.values():  # a revert in an earlier format has given it a former name back
        if name := next((name for name in reversed(old.formerly) if name in news), None):
            pairs.append((old, news.pop(name)))
    return pairs


def _unpaired(gone: Side, came: Side, pairs: list[Pair]) -> tuple[dict[str, Entity], dict[str, Entity]]:
    olds, news = {old.name for old, _ in pairs}, {new.name for _, new in pairs}
    return {n: one for n, one in gone.items() if n not in olds}, {n: one for n, one in came.items() if n not in news}


def _with_same(gone: Side, came: Side, key: Callable[[Entity], Hashable]) -> list[Pair]:
    """Pair the files that alone on each side have some key."""
    if len(gone) == len(came) == 1 and gone.keys() == came.keys():
        return []  # their name will pair them, at no cost
    olds, news = ([(key(one), one) for one in side.values()] for side in (gone, came))
    counts = Counter(found for found, _ in olds), Counter(found for found, _ in news)
    by_key = dict(news)
    return [(old, by_key[found]) for found, old in olds if found and counts[0][found] == counts[1][found] == 1]


def _recorded_renames(gone: Side, came: Side) -> Iterator[Pair]:
    """Follow `formerly`. Where a name has been used again, the file that has kept more of the old one is its heir."""
    heirs: dict[str, list[Entity]] = {}
    for new in came.values():
        for name in gone.keys() & new.formerly:
            heirs.setdefault(name, []).append(new)
    for name, candidates in sorted(heirs.items()):
        own, claims = distinctive_parts(gone[name]), []
        for new in (*candidates, *filter(None, [came.get(name)])):
            has_just_recorded_it = new.name != name and name not in gone.get(new.name, Entity("")).formerly
            claims.append((len(own & distinctive_parts(new)), has_just_recorded_it, new.name == name, new.name))
        shared, has_just_recorded_it, has_the_name, heir = max(claims)
        if (shared or has_just_recorded_it) and not has_the_name:
            yield gone[name], came[heir]


def _alike_pairs(gone: Side, came: Side) -> Iterator[Pair]:
    if len(gone) * len(came) <= _MOST_COMPARISONS:
        contents = {name: distinctive_parts(new) for name, new in came.items() if gone}
        for _, old in sorted(gone.items()):
            own = distinctive_parts(old)
            shared, name = max(((len(own & other), name) for name, other in contents.items()), default=(0, ""))
            if shared >= _LEAST_SHARED and shared >= _ALIKE * max(len(own), len(contents[name])):
                del contents[name]
                yield old, came[name]

"""Detecting renames: which entity after a change is which before it. With no ids, this goes by names and content."""

from collections.abc import Iterator, Mapping
from operator import attrgetter

from gitmem.model.entity import Entity
from gitmem.model.markdown.links import blanked
from gitmem.model.paths import path_behind

Side = Mapping[str, Entity]
Successors = dict[str, str]  # by each name before; entities that were merged into one have the same successor

_ALIKE = 0.5  # the share of lines that a file must keep to count as renamed rather than replaced
_MOST_COMPARISONS = 10_000
# What the names of two versions say of their being one entity, from the weakest sign to the strongest.
_NO_SIGN, _RENAMED_BACK, _SAME_NAME, _SAME_NAMES, _RENAMED, _SAME_FILE = range(6)


def successors(before: Side, after: Side, by_hand: bool = False) -> Successors:
    """Find what each entity is called afterwards. One that was deleted is left out.

    With `by_hand`, files may have been renamed by something that writes no former name into them.
    """
    heirs: dict[str, list[Entity]] = {}
    for entity in after.values():
        for name in entity.formerly:
            heirs.setdefault(name, []).append(entity)
    by_path = {entity.path: entity for entity in after.values() if _is_named_by_path(entity)}
    found: Successors = {}
    for name, old in before.items():
        candidates = [*(after[one] for one in (name, *old.formerly) if one in after), *heirs.get(name, ())]
        if old.path in by_path:
            candidates.append(by_path[old.path])
        if new := _best(old, candidates, before):
            found[name] = new.name
    if by_hand:
        pairs = ((before[old], after[new]) for old, new in found.items())
        fitting = {old.name: new.name for old, new in pairs if not (_is_replaced(old, new) and substance(old))}
        renamed = {new for old, new in fitting.items() if old != new}
        moves = moved_files(
            {name: entity for name, entity in before.items() if fitting.get(name) not in renamed},
            {name: entity for name, entity in after.items() if name not in renamed},
        )
        taken = set(moves.values())
        found = {old: new for old, new in found.items() if new not in taken} | moves
    return found


def pair(before: Side, after: Side) -> Successors:
    """Find successors one to one: of entities that were merged into one, only the host is paired."""
    return {host: new for new, (host, *_) in predecessors(successors(before, after), after).items()}


def predecessors(found: Successors, after: Side) -> dict[str, list[str]]:
    """For each entity afterwards, list those that it came from, with the host first."""
    grouped: dict[str, list[str]] = {}
    for old, new in found.items():
        grouped.setdefault(new, []).append(old)
    for new, olds in grouped.items():
        if len(olds) > 1:
            olds.sort(key=lambda old: (old != new, old not in after[new].formerly, old))
    return grouped


def moved_files(before: Side, after: Side) -> Successors:
    """Find the files that were renamed by hand, in chains and swaps too.

    A file that went and one that came are one entity if they have the same path, bytes, or most of their lines.
    """
    replaced = {name for name in before.keys() & after.keys() if _is_replaced(before[name], after[name])}
    gone, came = (
        [entity for name, entity in sorted(side.items()) if name not in other or name in replaced]
        for side, other in ((before, after), (after, before))
    )
    moves = dict(_matches(gone, came))
    taken = set(moves.values())

    def is_whole(old: Entity, new: Entity) -> bool:
        return old.stored == new.stored and bool(substance(old))  # empty entities of one type all have the same bytes

    # Text that was cut from a file that stays, and pasted into another, is no rename.
    return {
        old: new
        for old, new in moves.items()
        if old not in replaced or old in taken or is_whole(before[old], after[new])
    }


def revived_as(ended: Entity, created: Side, by_name: bool) -> str | None:
    """Return the name of the new entity that brings back an ended one. With `by_name`, its name and type are proof."""
    name = successors({ended.name: ended}, created).get(ended.name)
    if not name:
        return None
    new = created[name]
    is_namesake = by_name and (new.name, new.type) == (ended.name, ended.type)
    return name if is_namesake or new == ended or share_substance(ended, new) else None


def substance(entity: Entity) -> set[object]:
    """Return what tells an entity from others: its facts, relations and lines.

    Headings are left out, as notes from one template share them, and so are links' targets, which renames change.
    """
    lines = (line for line in entity.note.split("\n") if line.strip() and not line.startswith("#"))
    texts = (*lines, *(fact.text for fact in entity.facts))
    return {*map(blanked, texts), *entity.relations}


def share_substance(one: Entity, other: Entity) -> bool:
    begin_alike = bool(one.facts) and one.facts[:1] == other.facts[:1]  # which spares reading all of a long list
    return begin_alike or not substance(one).isdisjoint(substance(other))


def all_names(entity: Entity) -> set[str]:
    return {entity.name, *entity.formerly}


def _best(old: Entity, candidates: list[Entity], before: Side) -> Entity | None:
    """Choose an entity's successor, by shared content first, since names that have been used again can mislead."""
    if len(candidates) == 1 and (candidates[0].name, candidates[0].formerly) == (old.name, old.formerly):
        return candidates[0]
    own, ranked = substance(old), {}
    for new in candidates:
        sign, shared = _sign(old, new, before), own & substance(new)
        if sign == _NO_SIGN and new.name != old.name and new.name in before:
            shared -= substance(before[new.name])
        # An empty entity that something was merged into is empty again once that is undone.
        fits = bool(shared) or (sign == _SAME_NAME and not substance(new))
        # Relations are no evidence against it, since a merge into it rewrites those that led to the other.
        if sign or fits or (new.name == old.name and own <= set(old.relations)):
            has_its_type = not own and new.type == old.type  # which is all that an empty entity can show
            ranked[sign == _SAME_FILE, has_its_type, fits, sign, len(shared), new.name] = new
    return ranked[max(ranked)] if ranked else None


def _sign(old: Entity, new: Entity, before: Side) -> int:
    is_anothers = any(name in before and name not in old.formerly for name in new.formerly)
    if new.name == old.name:
        if new.formerly == old.formerly:
            return _SAME_NAMES
        return _NO_SIGN if is_anothers else _SAME_NAME
    if old.path == new.path and _is_named_by_path(new):
        return _SAME_FILE  # in a tree made by stock git, a newcomer has taken its name
    if old.name in new.formerly:
        earlier = (before[name] for name in all_names(new) if name in before and name != old.name)
        had_it_already = any(old.name in one.formerly and all_names(one) <= all_names(new) for one in earlier)
        return _NO_SIGN if had_it_already else _RENAMED
    return _NO_SIGN if new.name in before or is_anothers else _RENAMED_BACK


def _is_named_by_path(entity: Entity) -> bool:
    return "/" in entity.name and path_behind(entity.name) == entity.path


def _is_replaced(old: Entity, new: Entity) -> bool:
    return old.stored != new.stored and not share_substance(old, new)


def _matches(gone: list[Entity], came: list[Entity]) -> Iterator[tuple[str, str]]:
    unpaired = {entity.name: entity for entity in came}
    for same in (attrgetter("path"), attrgetter("stored")):
        by_key = {same(entity): entity for entity in unpaired.values()}
        left = []
        for old in gone:
            if (match := by_key.pop(same(old), None)) and match.name != old.name:
                yield old.name, unpaired.pop(match.name).name
            else:
                left.append(old)
        gone = left
    if len(gone) * len(unpaired) <= _MOST_COMPARISONS:
        contents = {name: substance(entity) for name, entity in unpaired.items()}
        for old in gone:
            own = substance(old)
            shares = ((len(own & other) / max(len(own), len(other), 1), name) for name, other in contents.items())
            share, name = max(shares, default=(0, ""))
            if share >= _ALIKE:
                del contents[name]
                yield old.name, name

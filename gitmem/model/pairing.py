"""Which entity on one side is which on another. Entities have no ids, so this goes by names and former names."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from gitmem.model.entity import Entity, Fact, real
from gitmem.model.paths import path_behind
from gitmem.model.sequences import note_lines

Side = Mapping[str, Entity]
Versions = tuple[Entity | None, Entity | None, Entity | None]  # base, ours, theirs


def trios(base: Side, ours: Side, theirs: Side, symmetric: bool) -> list[Versions]:
    if not symmetric:
        return list(_trios(base, ours, theirs, pair))
    return list(_trios(*_with_absorptions(base, ours, theirs), _pair_past_reused_names))


def pair(left: Side, right: Side) -> dict[str, str]:
    """Which entity on the right each one on the left is: by name, then by former name."""
    pairs = {name: name for name in left if name in right}
    lefts, rights = (sorted(name for name in side if name not in pairs) for side in (left, right))
    free = set(rights)
    candidates = [(old, name) for name in rights for old in reversed(right[name].formerly)]
    candidates += [(name, old) for name in lefts for old in reversed(left[name].formerly)]
    for one, other in sorted(candidates, key=sorted):
        if one in left and one not in pairs and other in free:
            pairs[one] = other
            free.remove(other)
    return pairs


def _pair_past_reused_names(left: Side, right: Side) -> dict[str, str]:
    """Like `pair`, but an entity that was renamed is not taken for a newcomer that has its old name."""

    def likeness(old: str, new: str) -> int:
        return len(_substance(left[old]) & _substance(right[new]))

    reused = {
        old
        for name, entity in right.items()
        for old in entity.formerly
        if old in left and old in right and likeness(old, name) > likeness(old, old)
        if name not in left or old not in left[name].formerly
    }
    pairs = pair(left, {name: entity for name, entity in right.items() if name not in reused}) if reused else {}
    # In a tree made by stock git, a newcomer can take the name of a file that has stayed where it was.
    outnamed = {
        entity.path: name for name, entity in right.items() if name not in left and path_behind(name) == entity.path
    }
    pairs |= {old: outnamed[entity.path] for old, entity in left.items() if old in right and entity.path in outnamed}
    rest = {name: right[name] for name in right.keys() - pairs.values()}
    return pairs | pair({name: left[name] for name in left.keys() - pairs.keys()}, rest)


def _substance(entity: Entity) -> set[object]:
    return {*(fact.text for fact in entity.facts), *entity.relations, *filter(str.strip, note_lines(entity.note))}


def _with_absorptions(*sides: Side) -> tuple[Side, Side, Side]:
    """Where one side merged an entity into another, move its items there on every side that has both.

    What the other side did to those items then applies in their new place.
    """
    base, ours, theirs = (dict(side) for side in sides)
    absorbed = {
        (old, name)
        for side in (ours, theirs)
        for name, host in side.items()
        for old in host.formerly
        if old in base and old not in side and name in base and old not in base[name].formerly
        if _substance(base[old]) & _substance(host) or not _substance(base[old])
    }
    for old, name in sorted(absorbed):
        guests, hosts = ([real(side.get(one)) for side in sides] for one in (old, name))
        # Where either name has passed to a third entity, nothing is moved.
        if not all(hosts) or len({guest.formerly for guest in guests if guest}) > 1:
            continue
        for side in (base, ours, theirs):
            if (guest := real(side.get(old))) and (host := real(side.get(name))):
                own = {fact.text for fact in host.facts}
                host = host.with_facts(fact for fact in guest.facts if fact.text not in own)
                side[name] = host.with_relations(guest.relations).renamed_from(*guest.formerly, old)
                side[old] = replace(guest, facts=(), relations=())
    return base, ours, theirs


def _trios(base: Side, ours: Side, theirs: Side, trace: Callable[[Side, Side], dict[str, str]]) -> Iterator[Versions]:
    in_ours, in_theirs = trace(base, ours), trace(base, theirs)
    for name in sorted(base):
        yield (
            base[name],
            ours[in_ours[name]] if name in in_ours else None,
            theirs[in_theirs[name]] if name in in_theirs else None,
        )
    our_new = {name: ours[name] for name in ours.keys() - in_ours.values()}
    their_new = {name: theirs[name] for name in theirs.keys() - in_theirs.values()}
    new: list[Versions] = [
        (None, our_new.pop(one), their_new.pop(other)) for one, other in pair(our_new, their_new).items()
    ]
    new += [(None, entity, None) for entity in our_new.values()]
    new += [(None, None, entity) for entity in their_new.values()]
    yield from sorted(new, key=lambda trio: sorted(version.name for version in trio if version))


class Moved(NamedTuple):
    """One fact of the base, what each side has made of it, and the merged entities that now hold its text."""

    versions: tuple[Fact, Fact | None, Fact | None]
    holders: list[str]


def moved_facts(base: Side, ours: Side, theirs: Side, merged: Side) -> Iterator[Moved]:
    """Names that were used again can mislead the pairing, and a fact then seems removed here and added there.

    Where former names tie the places together, it is still one fact.
    """
    held = [_holders(side) for side in (base, ours, theirs, merged)]
    for text in sorted(held[0].keys() & held[3].keys()):
        if all(side.get(text, {}).keys() == held[0][text].keys() for side in held[1:]):
            continue
        by_name: list[dict[str, set[str]]] = [{}, {}, {}, {}]
        for index, side, holders in zip(by_name, (base, ours, theirs, merged), held, strict=True):
            for name in holders.get(text, ()):
                for known_as in _names(side[name]):
                    index.setdefault(known_as, set()).add(name)
        for origin, fact in held[0][text].items():
            names = _names(base[origin])
            old, mine, other, now = ({one for name in names for one in index.get(name, ())} for index in by_name)
            if now and max(len(old), len(mine), len(other)) == 1:
                versions = (held[1][text][min(mine)] if mine else None), (held[2][text][min(other)] if other else None)
                yield Moved((fact, *versions), sorted(now))


def _holders(side: Side) -> dict[str, dict[str, Fact]]:
    holders: dict[str, dict[str, Fact]] = {}
    for name, entity in side.items():
        for fact in entity.facts:
            holders.setdefault(fact.text, {})[name] = fact
    return holders


def _names(entity: Entity) -> set[str]:
    return {entity.name, *entity.formerly}

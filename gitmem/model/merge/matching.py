"""Lining up the three sides of a merge, so that each entity's versions meet whatever they are called."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from gitmem.model.entity import Entity, Fact, real
from gitmem.model.merge.combining import absorb
from gitmem.model.merge.pairing import Side, Successors, all_names, predecessors, share_substance, successors
from gitmem.model.text import quote

Versions = tuple[Entity | None, Entity | None, Entity | None]  # base, ours, theirs
Traced = tuple[Successors, Successors]  # from the base to ours, and to theirs
Ties = Callable[[set[str]], Iterable[str]]  # adds the names that renames in history connect with these


class Match(NamedTuple):
    """One entity of a merge's result, as the entities that it comes from on each side, each with its host first."""

    members: tuple[list[Entity], list[Entity], list[Entity]]
    doubt: str = ""  # why they may not belong together
    # For ours and for theirs, the facts of the base whose links renames have rewritten, with their texts now.
    reworded: tuple[Mapping[str, str], Mapping[str, str]] = ({}, {})

    @property
    def versions(self) -> Versions:
        """Return one version a side. Entities that any side merged are joined on all, so that edits to either apply."""
        base, ours, theirs = (_as_one(members) for members in self.members)
        return base, ours, theirs


def match(base: Side, ours: Side, theirs: Side, traced: Traced | None = None, tied_to: Ties = set) -> list[Match]:
    """Line the sides up by what history has `traced`, or else by their names and contents."""
    in_ours, in_theirs = traced or (successors(base, ours), successors(base, theirs))
    hosts, split = _hosts(predecessors(in_ours, ours), predecessors(in_theirs, theirs))
    groups: dict[str, list[str]] = {}
    for name in sorted(base, key=lambda name: (name in hosts, name)):
        groups.setdefault(hosts.get(name, name), []).append(name)
    doubts = {
        hosts.get(host, host): f"{quote(guest)} was merged into it on one side, and into another on the other"
        for guest, choices in split.items()
        for host in choices
    }
    our_rest, their_rest = dict(ours), dict(theirs)
    matches = []
    for host, names in groups.items():
        mine, other = (
            [rest.pop(found[name]) for name in names if name not in split and found.get(name) in rest]
            for rest, found in ((our_rest, in_ours), (their_rest, in_theirs))
        )
        matches.append(Match(([base[name] for name in names], mine, other), doubts.get(host, "")))
    return matches + sorted(_new_matches(our_rest, their_rest, tied_to), key=_names)


def _hosts(*sides: dict[str, list[str]]) -> tuple[dict[str, str], dict[str, set[str]]]:
    """Map each entity of the base that a side has merged into another to that other, following chains.

    One that the two sides merged into different entities is returned apart, or those two would become one.
    """
    wanted: dict[str, set[str]] = {}
    for side in sides:
        for host, *guests in side.values():
            for guest in guests:
                wanted.setdefault(guest, set()).add(host)
    hosts: dict[str, str] = {}
    split: dict[str, set[str]] = {}

    def last(name: str) -> str:
        while name in hosts:
            name = hosts[name]
        return name

    for guest, choices in sorted(wanted.items(), key=lambda item: (len(item[1]), item[0])):
        ends = {last(choice) for choice in choices} - {guest}
        if len(ends) > 1:
            split[guest] = ends
        elif ends:
            hosts[guest] = ends.pop()
    return {guest: last(guest) for guest in hosts}, split


def _as_one(members: list[Entity]) -> Entity | None:
    if len(members) < 2:
        return next(iter(members), None)
    host, *guests = sorted(members, key=lambda entity: not real(entity))
    for guest in guests:
        host = absorb(host, guest)
    return host


def _new_matches(ours: dict[str, Entity], theirs: dict[str, Entity], tied_to: Ties) -> Iterator[Match]:
    """Pair the entities that both sides created, if they have or once had the same name."""
    known_as: dict[str, list[Entity]] = {}
    for entity in theirs.values():
        for name in all_names(entity):
            known_as.setdefault(name, []).append(entity)
    ranked = []
    for one in ours.values():
        if not known_as:
            break  # theirs created nothing, so history need not be asked
        names = tied_to(all_names(one))
        for other in {other.name: other for name in names for other in known_as.get(name, ())}.values():
            same_name, share_content = one.name == other.name, share_substance(one, other)
            if same_name or share_content or one.name in other.formerly or other.name in one.formerly:
                ranked.append(((not share_content, not same_name, sorted((one.name, other.name))), one, other))
    by_ours: dict[str, Match] = {}
    by_theirs: dict[str, Match] = {}
    for (apart, renamed, _), one, other in sorted(ranked, key=lambda item: item[0]):
        if one.name in ours and other.name in theirs:
            doubt = "both sides created it, and one has renamed it since; they are taken to be one"
            found = Match(([], [ours.pop(one.name)], [theirs.pop(other.name)]), doubt if apart and renamed else "")
            by_ours[one.name] = by_theirs[other.name] = found
        # Else one side may have merged into it an entity that the other still has apart.
        elif not apart and other.name in theirs and other.name in one.formerly and one.name in by_ours:
            by_ours[one.name].members[2].append(theirs.pop(other.name))
        elif not apart and one.name in ours and one.name in other.formerly and other.name in by_theirs:
            by_theirs[other.name].members[1].append(ours.pop(one.name))
    yield from by_ours.values()
    yield from (Match(([], [entity], [])) for entity in ours.values())
    yield from (Match(([], [], [entity])) for entity in theirs.values())


def _names(found: Match) -> list[str]:
    return sorted(entity.name for members in found.members for entity in members)


class Moved(NamedTuple):
    """One fact of the base, what each side has made of it, and the merged entities that now hold its text."""

    versions: tuple[Fact, Fact | None, Fact | None]
    holders: list[str]


def moved_facts(matches: list[Match], merged: Side) -> Iterator[Moved]:
    """Find the facts that seem removed in one entity and added in another, where former names tie the two together.

    That happens when the sides merge one entity into different ones, or when reused names mislead the pairing.
    """
    sides = [*({one.name: one for found in matches for one in found.members[n]} for n in range(3)), merged]
    match_of = {one.name: found for found in matches for one in found.members[0]}
    held = [_holders(side) for side in sides]
    for text in sorted(held[0].keys() & held[3].keys()):
        if all(side.get(text, {}).keys() == held[0][text].keys() for side in held[1:]):
            continue
        by_name: list[dict[str, set[str]]] = [{}, {}, {}, {}]
        for index, side, holders in zip(by_name, sides, held, strict=True):
            for name in holders.get(text, ()):
                for known_as in all_names(side[name]):
                    index.setdefault(known_as, set()).add(name)
        for origin, fact in held[0][text].items():
            # A file that was renamed with stock git has no former name in it.
            names = all_names(sides[0][origin]) | {one.name for side in match_of[origin].members[1:] for one in side}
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

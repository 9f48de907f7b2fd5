"""Lining up the three sides of a merge, so that each entity's versions meet whatever they are called."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from gitmem.model.entity import Entity, Fact, Side, real
from gitmem.model.identity.pairing import predecessors
from gitmem.model.merge.combining import absorb
from gitmem.model.merge.decisions import BASE, OURS, THEIRS, other_side
from gitmem.model.text import quote

Versions = tuple[Entity | None, Entity | None, Entity | None]  # base, ours, theirs
NewTexts = Mapping[int, Mapping[str, str]]  # for OURS and for THEIRS, by the text that a fact had

_NO_NEW_TEXTS: NewTexts = {OURS: {}, THEIRS: {}}


class Counterparts(NamedTuple):
    """One entity of a merge's result, as the entities that it comes from on each side, each with its host first."""

    members: tuple[list[Entity], list[Entity], list[Entity]]
    remarks: tuple[str, ...] = ()  # decisions that were made in lining it up
    reworded: NewTexts = _NO_NEW_TEXTS  # the facts whose links renames have rewritten
    corrected: NewTexts = _NO_NEW_TEXTS  # those that history shows to have been corrected, with their links blanked
    lookalikes: frozenset[str] = frozenset()  # blanked facts of which one side may only echo the other, links aside
    name: str = ""  # that it ends up with, once that is settled

    @property
    def versions(self) -> Versions:
        """Return one version a side. Entities that any side merged are joined on all, so that edits to either apply."""
        base, ours, theirs = (_as_one(members) for members in self.members)
        return base, ours, theirs

    @property
    def entities(self) -> list[Entity]:
        return [entity for members in self.members for entity in members]


def match(base: Side, ours: Side, theirs: Side, is_old: Callable[[Entity], bool]) -> list[Counterparts]:
    """Line the sides up by their ids. Two entities that the sides have just created under one name are one, too."""
    origins = predecessors(base, ours), predecessors(base, theirs)
    in_ours, in_theirs = ({old: new for new, olds in side.items() for old in olds} for side in origins)
    hosts, split = _hosts(*origins)
    groups: dict[str, list[str]] = {}
    for name in sorted(base, key=lambda name: (name in hosts, name)):
        groups.setdefault(hosts.get(name, name), []).append(name)
    doubts = {
        hosts.get(host, host): (f"{quote(guest)} was merged into it on one side, and into another on the other",)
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
        matches.append(Counterparts(([base[name] for name in names], mine, other), doubts.get(host, ())))
    new = _joined_by_name(_joined_by_id(matches, our_rest, their_rest), is_old)
    return matches + sorted(new, key=lambda found: sorted((one.name, one.ids) for one in found.entities))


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


def _joined_by_id(matches: list[Counterparts], ours: Side, theirs: Side) -> list[Counterparts]:
    """Add each entity that the base lacks to the match in which the other side has its id. Return the new matches."""
    in_base = {one for found in matches for entity in found.members[BASE] for one in entity.ids}
    holding: dict[int, dict[str, Counterparts]] = {OURS: {}, THEIRS: {}}
    for found in matches:
        for side, index in holding.items():
            index.update((one, found) for entity in found.members[side] for one in entity.ids if one not in in_base)
    new: list[Counterparts] = []
    rest = [*((OURS, entity) for entity in ours.values()), *((THEIRS, entity) for entity in theirs.values())]
    for side, entity in sorted(rest, key=lambda item: (-len(item[1].ids), item[1].ids, item[1].name)):
        others = holding[other_side(side)]
        if (joined := next((others[one] for one in entity.ids if one in others), None)) is None:
            new.append(joined := Counterparts(([], [], [])))
        joined.members[side].append(entity)
        if not joined.members[BASE] and (hosts := joined.members[other_side(side)]):
            joined.members[side].sort(key=lambda member: member.ids[0] != hosts[0].ids[0])
        holding[side].update(dict.fromkeys(entity.ids, joined))
    return new


def _joined_by_name(matches: list[Counterparts], is_old: Callable[[Entity], bool]) -> Iterator[Counterparts]:
    theirs = {found.members[THEIRS][0].name: found for found in matches if not found.members[OURS]}
    for found in matches:
        if ours := found.members[OURS]:
            other = None if found.members[THEIRS] else theirs.get(ours[0].name)
            if other and not any(is_old(one) for one in (*ours, *other.entities) if one.ids):
                found.members[THEIRS].extend(theirs.pop(ours[0].name).entities)
            yield found
    yield from theirs.values()


class MovedFact(NamedTuple):
    """One fact of the base, what each side has made of it, and the merged entities that now hold its text."""

    versions: tuple[Fact, Fact | None, Fact | None]
    holders: list[str]


def moved_facts(matches: list[Counterparts], merged: Side) -> Iterator[MovedFact]:
    """Find the facts that seem removed in one entity and added in another, where an id ties the two together.

    That happens when the sides merge one entity into different ones, or when one side undoes such a merge.
    """
    sides = [{one.name: one for found in matches for one in found.members[side]} for side in (BASE, OURS, THEIRS)]
    held = [_holders(side) for side in (*sides, merged)]
    in_base, in_ours, in_theirs, in_merged = held
    for text in sorted(in_base.keys() & in_merged.keys()):
        if all(holders.get(text, {}).keys() == in_base[text].keys() for holders in held[1:]):
            continue
        by_id: list[dict[str, set[str]]] = [{}, {}, {}, {}]
        for index, side, holders in zip(by_id, (*sides, merged), held, strict=True):
            for name in holders.get(text, ()):
                for one in side[name].ids:
                    index.setdefault(one, set()).add(name)
        for origin, fact in in_base[text].items():
            ids = sides[BASE][origin].ids
            old, mine, other, now = ({name for one in ids for name in index.get(one, ())} for index in by_id)
            if now and max(len(old), len(mine), len(other)) == 1:
                ours = in_ours[text][min(mine)] if mine else None
                theirs = in_theirs[text][min(other)] if other else None
                yield MovedFact((fact, ours, theirs), sorted(now))


def _holders(side: Side) -> dict[str, dict[str, Fact]]:
    holders: dict[str, dict[str, Fact]] = {}
    for name, entity in side.items():
        for fact in entity.facts:
            holders.setdefault(fact.text, {})[name] = fact
    return holders

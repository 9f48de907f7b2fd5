"""Following entities through history, one commit at a time.

Two distant states cannot show what became of an entity whose name was used again. Each commit between them can.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from gitmem.cache.ancestry import Ancestry
from gitmem.cache.view import View
from gitmem.model.entity import Entities, Entity, Relation
from gitmem.model.history import message
from gitmem.model.merge.pairing import Successors, all_names, predecessors, revived_as, share_substance, successors

# A part of an entity: its kind, and its text or relation.
Part = tuple[str, str | Relation]
EXISTENCE: Part = ("entity", "")
PartsByNames = list[tuple[set[str], set[Part]]]  # some parts of each entity, with all the names that it has had


def parts_of(entity: Entity | None) -> set[Part]:
    if entity is None:
        return set()
    found: set[Part] = set() if entity.placeholder else {EXISTENCE}
    found.update(("line", line) for line in entity.note.split("\n") if line.strip())
    found.update(("fact", fact.text) for fact in entity.facts)
    found.update(("relation", relation) for relation in entity.relations)
    return found


@dataclass
class Step:
    """What one commit did to the entities of one of its parents."""

    moves: dict[str, str | None] = field(default_factory=dict)  # the names that changed; None for a deletion
    ended: Entities = field(default_factory=dict)  # deleted, or merged into another
    created: Entities = field(default_factory=dict)
    unsure: set[str] = field(default_factory=set)  # changed, with nothing that it held to show what became of it
    added: PartsByNames = field(default_factory=list)
    removed: PartsByNames = field(default_factory=list)


class _Trail(NamedTuple):
    """What has become of an entity by some commit."""

    name: str | None  # None if it is deleted
    ended_as: Entity | None = None  # kept in case the deletion, or the merge into another, is undone


_Trails = dict[str, _Trail]  # by each entity's name at the start
# How one parent of a merge accounts for an entity, from the most telling to the least.
_SURE, _JOINED, _REVIVED, _ENDED, _UNSURE = range(5)
_Way = tuple[int, _Trail]


class Tracer:
    """Follows entities through the commits of one merge, and reads each commit only once."""

    def __init__(self, view: View, ancestry: Ancestry) -> None:
        self._view = view
        self._ancestry = ancestry
        self.step = cache(self._read_step)
        self.follow = cache(self._follow)
        self._renamed: dict[str, set[str]] = {}

    def read(self, commits: Iterable[str]) -> None:
        """Learn the renames in those of these commits that the cache lacks. Parents must come before their children."""
        for commit in commits:
            if commit not in self._view.history:
                for parent in self._view.repo.commit(commit).parents or (None,):
                    self.step(parent, commit)

    def tied_to(self, names: Iterable[str]) -> frozenset[str]:
        """Return these names, and every name that a rename connects with one of them."""
        tied: set[str] = set()
        new = set(names)
        while new:
            tied |= new
            recorded = {other for name in new for other in self._view.history.renamed_with(name)}
            new = recorded.union(*(self._renamed.get(name, ()) for name in new)) - tied
        return frozenset(tied)

    def _follow(self, start: str, end: str, names: frozenset[str]) -> Successors:
        """Find what these entities of `start` are called at `end`. None is found unless `end` descends from `start`."""
        trails: dict[str, _Trails] = {start: {}}  # only for the entities that something has happened to
        for commit in reversed(self._ancestry.only_in([end], [start])):
            parents = self._ancestry.parents(commit)
            known = {parent: trails[parent] for parent in parents if parent in trails}
            if len(parents) == len(known) == 1:
                trails[commit] = self._advanced(known[parents[0]], parents[0], commit, names, may_revive=False)
            elif known:
                trails[commit] = self._merged(known, commit, names)
        if end not in trails:
            return {}
        return {name: now for name in names if (now := trails[end].get(name, _Trail(name)).name) is not None}

    def bears_on(self, commit: str, names: Collection[str]) -> bool:
        """Say whether the commit may have changed any of these entities. Only the cache can show that it did not."""
        history = self._view.history
        if commit not in history or len(self._ancestry.parents(commit)) > 1:
            return True
        return any(name in names for name in history.touched_by(commit))

    def _read_step(self, parent: str | None, commit: str) -> Step:
        by_hand = message.parse(self._view.repo.commit(commit).message).may_hide_renames
        step = _step(*self._view.changes(parent, commit), by_hand)
        for old, new in step.moves.items():
            if new is not None:
                self._renamed.setdefault(old, set()).add(new)
                self._renamed.setdefault(new, set()).add(old)
        return step

    def _merged(self, known: dict[str, _Trails], commit: str, names: frozenset[str]) -> _Trails:
        """Carry trails through a merge. Where its change from one parent is no proof, the other parent decides."""
        unknown = [parent for parent in self._ancestry.parents(commit) if parent not in known]
        # An entity that comes in from an unknown side may well be one that was deleted on this side.
        after = {parent: self._advanced(known[parent], parent, commit, names, bool(unknown)) for parent in known}
        joined = {}
        unsure = {name for parent in known for name in self.step(parent, commit).unsure if name in names}
        for origin in unsure.union(*after.values()):
            ways = [
                self._way(known[one].get(origin, _Trail(origin)), after[one].get(origin, _Trail(origin)), one, commit)
                for one in known
            ]
            if unknown and all(rank == _UNSURE for rank, _ in ways):
                parent = next(iter(known))
                ways += self._ways_from(unknown[0], parent, known[parent].get(origin, _Trail(origin)), commit, names)
            joined[origin] = min(ways, key=lambda way: way[0])[1]
        return joined

    def _way(self, before: _Trail, after: _Trail, parent: str, commit: str) -> _Way:
        if before.name is None:
            return (_ENDED if after.name is None else _REVIVED), after
        if before.name in self.step(parent, commit).unsure:
            return _UNSURE, after
        return (_SURE if after.ended_as is None else _JOINED), after

    def _ways_from(self, other: str, parent: str, trail: _Trail, commit: str, names: frozenset[str]) -> list[_Way]:
        """Find the entity in a merge's other parent, by way of the commit where the two parents parted."""
        for base in self._ancestry.bases([parent], [other]):
            for origin, name in self.follow(base, parent, names).items():
                if name == trail.name and self._view.snapshot(base).get(origin):
                    there = self.follow(base, other, names).get(origin)
                    if there is None:
                        return [(_ENDED, _Trail(None, self._view.snapshot(parent).get(name)))]
                    now = _Trail(self.step(other, commit).moves.get(there, there), trail.ended_as)
                    return [self._way(_Trail(there), now, other, commit)]
        return []

    def _advanced(self, trails: _Trails, parent: str, commit: str, names: Collection[str], may_revive: bool) -> _Trails:
        step = self.step(parent, commit) if self.bears_on(commit, names) else Step()
        if not (step.moves or step.created):
            return trails
        later = {name: _Trail(name) for name in step.moves if name in names} | trails
        for origin, (name, ended_as) in later.items():
            if name is not None and name in step.moves:
                later[origin] = _Trail(step.moves[name], ended_as or step.ended.get(name))
        may_revive = may_revive or message.parse(self._view.repo.commit(commit).message).takes_back
        for origin, (_, ended_as) in trails.items():
            if ended_as and (name := revived_as(ended_as, step.created, by_name=may_revive)):
                later[origin] = _Trail(name)
        return later


def _step(before: Entities, after: Entities, by_hand: bool) -> Step:
    step, found = Step(), successors(before, after, by_hand)
    origins = predecessors(found, after)
    for name, old in before.items():
        new = found.get(name)
        if new != name:
            step.moves[name] = new
        if new is None or not share_substance(old, after[new]):
            step.unsure.add(name)
        if new is None or origins[new][0] != name:
            step.ended[name] = old
        if removed := parts_of(old) - parts_of(after[new] if new is not None else None):
            step.removed.append((all_names(old), removed))
    for name, entity in after.items():
        if name not in origins:
            step.created[name] = entity
        if added := parts_of(entity).difference(*(parts_of(before[old]) for old in origins.get(name, ()))):
            step.added.append((all_names(entity), added))
    return step

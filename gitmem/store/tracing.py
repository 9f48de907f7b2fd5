"""Following entities through history, one commit at a time.

Two distant states cannot show what became of an entity whose name was used again. Each commit between them can.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from gitmem.git.commits import Commit
from gitmem.index.ancestry import Ancestry
from gitmem.index.view import View
from gitmem.model import message
from gitmem.model.entity import Entities, Entity, Relation
from gitmem.model.pairing import Successors, all_names, predecessors, substance, successors

# A part of an entity: its kind, and its text or relation.
Part = tuple[str, str | Relation]
EXISTENCE: Part = ("entity", "")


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
    # With all the names of the entity in question.
    added: list[tuple[set[str], set[Part]]] = field(default_factory=list)
    removed: list[tuple[set[str], set[Part]]] = field(default_factory=list)


class _Trail(NamedTuple):
    """What has become of an entity by some commit."""

    name: str | None  # None if it is deleted
    ended_as: Entity | None = None  # kept in case the deletion, or the merge into another, is undone


class Tracer:
    """Serves one merge, and reads each commit only once."""

    def __init__(self, view: View, ancestry: Ancestry) -> None:
        self._view = view
        self._ancestry = ancestry
        self._steps: dict[tuple[str | None, str], Step] = {}
        self._renamed: dict[str, set[str]] = {}

    def read(self, commits: Iterable[str]) -> None:
        """Learn the renames in those of these commits that the cache lacks. Give each after its parents."""
        for commit in commits:
            if commit not in self._view.history:
                for parent in self._view.repo.commit(commit).parents or (None,):
                    self.step(parent, commit)

    def tied_to(self, names: Iterable[str]) -> frozenset[str]:
        """These names, and every name that a rename connects with one of them."""
        tied: set[str] = set()
        new = set(names)
        while new:
            tied |= new
            recorded = {other for name in new for other in self._view.history.renamed_with(name)}
            new = recorded.union(*(self._renamed.get(name, ()) for name in new)) - tied
        return frozenset(tied)

    def follow(self, start: str, end: str, names: Collection[str]) -> Successors:
        """Find what these entities of `start` are called at `end`. Empty if `end` does not descend from it."""
        trails: dict[str, dict[str, _Trail]] = {start: {}}  # only for the entities that something has happened to
        for commit in reversed(self._ancestry.only_in([end], [start])):
            parents = self._ancestry.parents(commit)
            known = [parent for parent in parents if parent in trails]
            # An entity that comes in from an unknown side of a merge may well be one that was deleted on this side.
            may_revive = len(known) < len(parents)
            results = [self._advanced(trails[parent], parent, commit, names, may_revive) for parent in known]
            if results:
                trails[commit] = _joined(results)
        if end not in trails:
            return {}
        return {name: now for name in names if (now := trails[end].get(name, _Trail(name)).name) is not None}

    def bears_on(self, commit: str, names: Collection[str]) -> bool:
        """False only where the cache shows that the commit changed none of these entities."""
        history = self._view.history
        if commit not in history or len(self._ancestry.parents(commit)) > 1:
            return True
        return any(name in names for name in history.touched_by(commit))

    def step(self, parent: str | None, commit: str) -> Step:
        if (parent, commit) not in self._steps:
            by_hand = message.parse(self._view.repo.commit(commit).message).op is None
            step = self._steps[parent, commit] = _step(*self._view.changes(parent, commit), by_hand)
            for old, new in step.moves.items():
                if new is not None:
                    self._renamed.setdefault(old, set()).add(new)
                    self._renamed.setdefault(new, set()).add(old)
        return self._steps[parent, commit]

    def _advanced(
        self, trails: dict[str, _Trail], parent: str, commit: str, names: Collection[str], may_revive: bool
    ) -> dict[str, _Trail]:
        step = self.step(parent, commit) if self.bears_on(commit, names) else Step()
        if not (step.moves or step.created):
            return trails
        later = {name: _Trail(name) for name in step.moves if name in names} | trails
        for origin, (name, ended_as) in later.items():
            if name is not None and name in step.moves:
                later[origin] = _Trail(step.moves[name], ended_as or step.ended.get(name))
        may_revive = may_revive or _takes_back(self._view.repo.commit(commit))
        for origin, (_, ended_as) in trails.items():
            if ended_as and (name := successors({ended_as.name: ended_as}, step.created).get(ended_as.name)):
                contents = substance(ended_as)
                if may_revive or not contents or contents & substance(step.created[name]):
                    later[origin] = _Trail(name)
        return later


def _takes_back(commit: Commit) -> bool:
    return message.parse(commit.message).op in ("revert", "undo", "restore")


def _joined(results: list[dict[str, _Trail]]) -> dict[str, _Trail]:
    """At a merge, an entity is where the first parent that still has it leads."""
    if len(results) == 1:
        return results[0]
    joined = {}
    for origin in {origin for trails in results for origin in trails}:
        choices = [trails.get(origin, _Trail(origin)) for trails in results]
        joined[origin] = min(choices, key=lambda trail: (trail.name is None, trail.ended_as is not None))
    return joined


def _step(before: Entities, after: Entities, by_hand: bool) -> Step:
    step, found = Step(), successors(before, after, by_hand)
    origins = predecessors(found, after)
    for name, old in before.items():
        new = found.get(name)
        if new != name:
            step.moves[name] = new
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

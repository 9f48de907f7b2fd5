"""Merging two histories: finding their base, and tracing its entities to each side."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from gitmem.cache.ancestry import Ancestry
from gitmem.cache.snapshot import Snapshot
from gitmem.cache.view import View
from gitmem.model.entity import Entities, Entity, same_file
from gitmem.model.history import message
from gitmem.model.merge.combining import combine
from gitmem.model.merge.entities import Merged, merge_matches, merged_name
from gitmem.model.merge.matching import Match, match
from gitmem.model.merge.pairing import Successors, all_names
from gitmem.store.merge.echoes import Echoes
from gitmem.store.merge.tracing import Tracer

Commits = tuple[str, ...]
# For ours and for theirs, an earlier tip that a squash or a forced push has taken out of its history.
Overwritten = tuple[str | None, str | None]


class State(NamedTuple):
    """Some entities of one commit, or of several commits merged."""

    commits: Commits
    entities: Entities
    origins: dict[str, dict[str, str]]  # for each commit that they come from, each name there with its name here


class MergeBases:
    """Finds the bases for one merge, looking only at entities that differ and those that renames tie to them."""

    def __init__(self, view: View, ancestry: Ancestry, moves: Collection[str] = ()) -> None:
        self._ancestry = ancestry
        self._moves = moves  # their commits whose removals are none, as they moved something to our scope
        self._view = view
        self._tracer = Tracer(view, ancestry)
        self._snapshot = cache(self._readable)
        self._states: dict[tuple[Commits, frozenset[str]], State] = {}

    def sides(
        self, ours: str, theirs: str, differing: Iterable[Entity], is_related: bool
    ) -> tuple[State, State, State]:
        """Return the base, ours and theirs. Unless the sides are related, the history of theirs is never read."""
        if is_related:
            self._tracer.read(reversed(self._ancestry.only_in([theirs], [ours])))
        names = self._tied_to(differing)
        return self._between((ours,), (theirs,), names), self._at(ours, names), self._at(theirs, names)

    def merge(
        self, base: State, ours: State, theirs: State, is_related: bool = True, overwritten: Overwritten = (None, None)
    ) -> tuple[Merged, list[Match]]:
        """Merge three states. Unless the sides are related, neither can hold an echo of the other."""
        names = self._tied_to(entity for state in (base, ours, theirs) for entity in state.entities.values())
        traced = self._traced(base, ours, names), self._traced(base, theirs, names)
        matches = match(base.entities, ours.entities, theirs.entities, traced, tied_to=self._tracer.tied_to)
        decisions = []
        if is_related:
            echoes = Echoes(self._view, self._tracer)
            our_deeds = echoes.deeds(self._ancestry.only_in(ours.commits, theirs.commits), names, overwritten[0])
            only_theirs = self._ancestry.only_in(theirs.commits, ours.commits)
            their_deeds = echoes.deeds([one for one in only_theirs if one not in self._moves], names, overwritten[1])
            settled = [echoes.settle(found, our_deeds, their_deeds) for found in matches]
            matches = [found for found, _ in settled if any(found.members)]
            decisions = [decision for _, found in settled for decision in found]
        merged = merge_matches(matches)
        return Merged(merged.entities, sorted(merged.decisions + decisions)), matches

    def _tied_to(self, entities: Iterable[Entity]) -> frozenset[str]:
        return self._tracer.tied_to(name for entity in entities for name in all_names(entity))

    def _at(self, commit: str, names: Collection[str]) -> State:
        entities = {name: entity for name in names if (entity := self._snapshot(commit).get(name))}
        return State((commit,), entities, {commit: {name: name for name in entities}})

    def _traced(self, base: State, side: State, names: frozenset[str]) -> Successors:
        found: Successors = {}
        for start, in_base in base.origins.items():
            for end, in_side in side.origins.items():
                for old, new in self._tracer.follow(start, end, names).items():
                    if in_base.get(old) in base.entities and in_side.get(new) in side.entities:
                        found.setdefault(in_base[old], in_side[new])
        return found

    def _between(self, left: Commits, right: Commits, names: frozenset[str]) -> State:
        commits = self._ancestry.bases(left, right)
        if (commits, names) not in self._states:
            # Several bases are merged into one. Taking any one of them would bring removed facts back.
            state = self._at(commits[0], names) if commits else State((), {}, {})
            for commit in commits[1:]:
                state = self._combined(state, self._at(commit, names), names)
            self._states[commits, names] = state
        state = self._states[commits, names]
        entities, origins = dict(state.entities), dict(state.origins)
        for imports, shared in self._imported_by_both(left, right, commits, names):
            origins |= {commit: {entity.name: entity.name for entity in shared} for commit in imports}
            for entity in shared:
                known = entities.get(entity.name, entity)
                entities[entity.name] = combine(known, replace(entity, note="", properties=()))
        return State(commits, entities, origins)

    def _combined(self, one: State, other: State, names: frozenset[str]) -> State:
        differing = [*_differing(one.entities, other.entities), *_differing(other.entities, one.entities)]
        tied = self._tied_to(differing) & names
        entities = {name: one.entities[name] for name in one.entities.keys() - tied}
        new_names: list[dict[str, str]] = [{}, {}]
        if tied:
            ours, theirs = (
                s._replace(entities={n: s.entities[n] for n in tied & s.entities.keys()}) for s in (one, other)
            )
            merged, matches = self.merge(self._between(one.commits, other.commits, tied), ours, theirs)
            entities |= merged.entities
            for found in matches:
                for side, members in zip(new_names, found.members[1:], strict=True):
                    side.update((member.name, merged_name(found)) for member in members)
        origins = {
            commit: {there: side.get(here, here) for there, here in known.items()}
            for state, side in zip((one, other), new_names, strict=True)
            for commit, known in state.origins.items()
        }
        return State(one.commits + other.commits, entities, origins)

    def _readable(self, commit: str) -> Snapshot:
        snapshot = self._view.snapshot(commit)
        if commit not in self._view.history:
            snapshot.changes_since(self._view.present)  # which finds the names that the cache does not list
        return snapshot

    def _imported_by_both(
        self, left: Commits, right: Commits, bases: Commits, names: Collection[str]
    ) -> Iterator[tuple[Commits, list[Entity]]]:
        """Find each two commits that imported one file, and the entities that they then had in common.

        Each side had these once, though not from the other. So what one side lacks of them, it has removed.
        """
        for digest in sorted(self._imported(left) & self._imported(right) - self._imported(bases)):
            one = self._importer(digest, self._ancestry.only_in(left, right))
            other = self._importer(digest, self._ancestry.only_in(right, left))
            if one and other:
                ours, theirs = self._at(one, names).entities, self._at(other, names).entities
                yield (one, other), [_in_common(ours[n], theirs[n]) for n in sorted(ours.keys() & theirs.keys())]

    def _imported(self, commits: Iterable[str]) -> set[str]:
        return {digest for commit in commits for digest in self._view.snapshot(commit).manifest().imported}

    def _importer(self, digest: str, commits: list[str]) -> str | None:
        for commit in map(self._view.repo.commit, reversed(commits)):
            is_import = message.parse(commit.message).op == "import"
            if is_import and digest in self._imported([commit.id]) - self._imported(commit.parents):
                return commit.id
        return None


def _differing(side: Entities, other: Entities) -> list[Entity]:
    return [entity for name, entity in side.items() if not same_file(entity, other.get(name))]


def _in_common(one: Entity, other: Entity) -> Entity:
    one, other = sorted((one, other), key=lambda entity: entity.stored + entity.path.encode())
    facts, relations = {fact.text for fact in other.facts}, set(other.relations)
    return replace(
        one,
        note=one.note if one.note == other.note else "",
        facts=tuple(fact for fact in one.facts if fact.text in facts),
        relations=tuple(relation for relation in one.relations if relation in relations),
        properties=tuple(entry for entry in one.properties if entry in other.properties),
    )

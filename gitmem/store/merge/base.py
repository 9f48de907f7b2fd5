"""Merging two histories: finding their base, and what history knows that the three states do not show."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from gitmem.cache.ancestry import Ancestry
from gitmem.cache.snapshot import Snapshot
from gitmem.cache.view import View
from gitmem.model.entity import Entities, Entity, same_file
from gitmem.model.history import message
from gitmem.model.identity.pairing import successors
from gitmem.model.merge.combining import combine
from gitmem.model.merge.decisions import MergeDecision, Rules
from gitmem.model.merge.entities import Merged, merge_matches
from gitmem.model.merge.matching import match
from gitmem.store.merge.echoes import EchoFinder

Commits = tuple[str, ...]
# For ours and for theirs, an earlier tip that a squash or a forced push has taken out of its history.
Overwritten = tuple[str | None, str | None]


class State(NamedTuple):
    """Some entities of one commit, or of several commits merged."""

    commits: Commits
    entities: Entities


class MergeBases:
    """Finds the bases for one merge, looking only at entities that differ and those that renames tie to them."""

    def __init__(self, view: View, ancestry: Ancestry, moves: Collection[str]) -> None:
        self._ancestry = ancestry
        self._moves = moves  # their commits whose removals are none, as they moved something to our scope
        self._view = view
        self._echoes = EchoFinder(view)
        self._snapshot = cache(self._readable)
        self._states: dict[tuple[Commits, frozenset[str]], State] = {}

    def sides(
        self, ours: str, theirs: str, differing: Iterable[Entity], is_related: bool
    ) -> tuple[State, State, State]:
        """Return the base, ours and theirs."""
        if is_related:
            self._view.identities.read(theirs)
        names = self._tied_to(differing)
        return self._base_of((ours,), (theirs,), names), self._at(ours, names), self._at(theirs, names)

    def merge(
        self,
        base: State,
        ours: State,
        theirs: State,
        is_related: bool = True,
        overwritten: Overwritten = (None, None),
        forced: tuple[MergeDecision, int] | None = None,
    ) -> Merged:
        """Merge three states. Unless the sides are related, neither can hold an echo of the other."""
        names = self._tied_to(entity for state in (base, ours, theirs) for entity in state.entities.values())
        is_old, decided = partial(self._is_old, base.commits), partial(self._decided, ours, theirs)
        rules = Rules(forced=forced, is_old=is_old, decided=decided, rivals=self._rivals)
        matches = match(base.entities, ours.entities, theirs.entities, rules.is_old)
        if is_related:
            only_ours = self._ancestry.only_in(ours.commits, theirs.commits)
            only_theirs = self._ancestry.only_in(theirs.commits, ours.commits)
            only_theirs = [commit for commit in only_theirs if commit not in self._moves]
            our_history = self._echoes.history_of(only_ours, names, overwritten[0])
            their_history = self._echoes.history_of(only_theirs, names, overwritten[1])
            matches = [self._echoes.settle(found, our_history, their_history) for found in matches]
        merged = merge_matches([found for found in matches if found.entities], rules)
        gone = [MergeDecision(found.name, said) for found in matches if not found.entities for said in found.remarks]
        return Merged(merged.entities, sorted(merged.decisions + gone))

    def _is_old(self, bases: Commits, entity: Entity) -> bool:
        commits = self._view.identities.commits_of(entity.ids) if bases else ()
        return any(self._ancestry.descends(base, commit) for base in bases for commit in commits)

    def _decided(self, ours: State, theirs: State, entity: Entity) -> set[str]:
        """Return what earlier merges have decided about an entity, on either side."""
        names = {entity.name, *self._view.identities.names_of(entity.ids)}
        commits = self._ancestry.only_in(theirs.commits, ours.commits)
        reports = (text for one in commits for text in message.parse(self._view.repo.commit(one).message).decisions)
        arriving = filter(None, map(MergeDecision.decode, reports))
        return self._view.history.decided(names) | {one.decision for one in arriving if one.entity in names}

    def _rivals(self, entity: Entity, text: str) -> set[str]:
        return {other for _, other in self._view.provenance.other_replacements(entity.name, text)}

    def _tied_to(self, entities: Iterable[Entity]) -> frozenset[str]:
        entities = list(entities)
        names = self._view.identities.names_of({one for entity in entities for one in entity.ids})
        return self._view.identities.tied_to(names.union(entity.name for entity in entities))

    def _at(self, commit: str, names: Collection[str]) -> State:
        return State((commit,), {name: entity for name in names if (entity := self._snapshot(commit).get(name))})

    def _base_of(self, left: Commits, right: Commits, names: frozenset[str]) -> State:
        commits = self._ancestry.bases(left, right)
        if (commits, names) not in self._states:
            # Several bases are merged into one. Taking any one of them would bring removed facts back.
            state = self._at(commits[0], names) if commits else State((), {})
            for commit in commits[1:]:
                state = self._combined(state, self._at(commit, names), names)
            self._states[commits, names] = state
        entities = dict(self._states[commits, names].entities)
        for shared in self._imported_by_both(left, right, commits, names):
            heirs = successors(shared, entities)
            for name, entity in shared.items():
                if known := entities.get(heirs.get(name, name)):
                    ids = tuple(dict.fromkeys(known.ids + entity.ids))
                    entity = replace(combine(known, replace(entity, note="", properties=())), ids=ids)
                entities[entity.name] = entity
        return State(commits, entities)

    def _combined(self, one: State, other: State, names: frozenset[str]) -> State:
        differing = [*_differing(one.entities, other.entities), *_differing(other.entities, one.entities)]
        tied = self._tied_to(differing) & names
        entities = {name: one.entities[name] for name in one.entities.keys() - tied}
        if tied:
            ours, theirs = (State(state.commits, only_named(state.entities, tied)) for state in (one, other))
            entities |= self.merge(self._base_of(one.commits, other.commits, tied), ours, theirs).entities
        return State(one.commits + other.commits, entities)

    def _readable(self, commit: str) -> Snapshot:
        snapshot = self._view.snapshot(commit)
        if commit not in self._view.history:
            snapshot.changes_since(self._view.present)  # which finds the names that the cache does not list
        return snapshot

    def _imported_by_both(
        self, left: Commits, right: Commits, bases: Commits, names: Collection[str]
    ) -> Iterator[Entities]:
        """For each two commits that imported one file, find the entities that they then had in common.

        Each side had these once, though not from the other. So what one side lacks of them, it has removed.
        """
        for digest in sorted(self._imported(left) & self._imported(right) - self._imported(bases)):
            one = self._importer(digest, self._ancestry.only_in(left, right))
            other = self._importer(digest, self._ancestry.only_in(right, left))
            if one and other:
                ours, theirs = self._at(one, names).entities, self._at(other, names).entities
                yield {name: _in_common(ours[name], theirs[name]) for name in sorted(ours.keys() & theirs.keys())}

    def _imported(self, commits: Iterable[str]) -> set[str]:
        return {digest for commit in commits for digest in self._view.snapshot(commit).manifest().imported}

    def _importer(self, digest: str, commits: list[str]) -> str | None:
        for commit in map(self._view.repo.commit, reversed(commits)):
            is_import = message.parse(commit.message).op == "import"
            if is_import and digest in self._imported([commit.id]) - self._imported(commit.parents):
                return commit.id
        return None


def only_named(entities: Entities, names: Iterable[str]) -> Entities:
    return {name: entities[name] for name in entities.keys() & names}


def _differing(side: Entities, other: Entities) -> list[Entity]:
    return [entity for name, entity in side.items() if not same_file(entity, other.get(name))]


def _in_common(one: Entity, other: Entity) -> Entity:
    one, other = sorted((one, other), key=lambda entity: entity.stored + entity.path.encode())
    facts, relations = {fact.text for fact in other.facts}, set(other.relations)
    return replace(
        one,
        ids=tuple(sorted({*one.ids, *other.ids})),
        note=one.note if one.note == other.note else "",
        facts=tuple(fact for fact in one.facts if fact.text in facts),
        relations=tuple(relation for relation in one.relations if relation in relations),
        properties=tuple(entry for entry in one.properties if entry in other.properties),
    )

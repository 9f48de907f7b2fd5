"""The base of a merge: what two histories last agreed on, as entities."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache

from gitmem.index.ancestry import Ancestry
from gitmem.index.snapshot import Snapshot
from gitmem.index.view import View
from gitmem.model import message
from gitmem.model.entity import Entities, Entity, same_file
from gitmem.model.merge import merge

Commits = tuple[str, ...]


class Bases:
    """For one merge. It looks only at entities that differ, and at those that renames tie to them."""

    def __init__(self, view: View, ancestry: Ancestry) -> None:
        self._ancestry = ancestry
        self._view = view
        self._snapshot = cache(self._readable)
        self._states: dict[tuple[Commits, frozenset[str]], Entities] = {}

    def tied_to(self, *sides: Entities) -> frozenset[str]:
        """These entities' names, and every name that a rename in this history connects with one of them."""
        names: set[str] = set()
        new = {name for side in sides for entity in side.values() for name in (entity.name, *entity.formerly)}
        while new:
            names |= new
            new = {other for name in new for other in self._view.history.renamed_with(name)} - names
        return frozenset(names)

    def entities(self, commit: str, names: Collection[str]) -> Entities:
        return {name: entity for name in names if (entity := self._snapshot(commit).get(name))}

    def between(self, left: Commits, right: Commits, names: frozenset[str]) -> Entities:
        commits = self._ancestry.bases(left, right)
        if (commits, names) not in self._states:
            # Several bases are merged into one. Taking any one of them would bring removed facts back.
            state = self.entities(commits[0], names) if commits else {}
            for number, commit in enumerate(commits[1:], 1):
                other = self.entities(commit, names)
                if tied := self.tied_to(_differing(state, other), _differing(other, state)) & names:
                    ours, theirs = ({name: side[name] for name in tied & side.keys()} for side in (state, other))
                    merged = merge(self.between(commits[:number], (commit,), tied), ours, theirs).entities
                    state = {name: state[name] for name in state.keys() - tied} | merged
            self._states[commits, names] = state
        base = dict(self._states[commits, names])
        for entity in self._imported_by_both(left, right, commits, names):
            known = base.get(entity.name, entity)
            base[entity.name] = known.with_facts((*entity.facts, *known.facts)).with_relations(entity.relations)
        return base

    def _readable(self, commit: str) -> Snapshot:
        snapshot = self._view.snapshot(commit)
        if commit not in self._view.history:
            snapshot.changes_since(self._view.present)  # which finds the names that the cache does not list
        return snapshot

    def _imported_by_both(
        self, left: Commits, right: Commits, bases: Commits, names: Collection[str]
    ) -> Iterator[Entity]:
        """Each side had these once, though not from the other. So what one side lacks of them, it has removed."""
        for digest in sorted(self._imported(left) & self._imported(right) - self._imported(bases)):
            ours = self._just_after(digest, self._ancestry.only_in(left, right), names)
            theirs = self._just_after(digest, self._ancestry.only_in(right, left), names)
            yield from (_in_common(ours[name], theirs[name]) for name in sorted(ours.keys() & theirs.keys()))

    def _imported(self, commits: Iterable[str]) -> set[str]:
        return {digest for commit in commits for digest in self._view.snapshot(commit).manifest().imported}

    def _just_after(self, digest: str, commits: list[str], names: Collection[str]) -> Entities:
        view = self._view
        for commit in map(view.repo.commit, reversed(commits)):
            is_import = message.parse(commit.message).op == "import"
            if is_import and digest in self._imported([commit.id]) - self._imported(commit.parents):
                return self.entities(commit.id, names)
        return {}


def _differing(side: Entities, other: Entities) -> Entities:
    return {name: entity for name, entity in side.items() if not same_file(entity, other.get(name))}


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

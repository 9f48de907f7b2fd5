"""Which entity each version of each file is, at any commit.

That is worked out one commit after another, from ids or else by `inherited`. The cache holds the result for the scope's
own commits. For others, such as those that a pull has brought, it is worked out when it is needed.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Container, Iterable
from dataclasses import replace
from functools import partial

from gitmem.cache.ancestry import Ancestry
from gitmem.cache.snapshot import Snapshot
from gitmem.cache.tables.history import History
from gitmem.cache.tables.lives import Identified, LifeStep
from gitmem.git.commits import Commit, in_order
from gitmem.git.objects import object_id
from gitmem.git.repository import Repository
from gitmem.model.entity import Entities, Entity, Ids
from gitmem.model.history import message
from gitmem.model.identity.pairing import successors
from gitmem.progress import Progress, silent

Difference = tuple[Entities, Entities]  # what differs between a parent and a commit, as it was and as it became


class Identities:
    def __init__(self, db: sqlite3.Connection, repo: Repository, history: History, ancestry: Ancestry) -> None:
        self._db = db
        self._repo = repo
        self._history = history
        self._lives = history.lives
        self._ancestry = ancestry
        self._foreign_claims: dict[str, set[str]] = {}
        self._ahead: str | None = None
        # What has been learned from commits that the cache lacks.
        self._differences: dict[str, list[Difference]] = {}
        self._derived = defaultdict[tuple[str, str], list[tuple[str, Ids]]](list)
        self._aliases = defaultdict[str, set[str]](set)
        self._steps = defaultdict[str, list[tuple[str, str]]](list)  # by id, each commit and the name there
        self._holders = defaultdict[str, set[str]](set)  # by name

    def __contains__(self, commit: object) -> bool:
        return commit in self._differences or commit in self._history

    def look_ahead(self, tip: str | None, claims: dict[str, set[str]]) -> None:
        """Answer for a tip that the tables have yet to reach, with these claims. It is read only if that is needed."""
        self._ahead, self._foreign_claims = tip, claims

    def snapshot(self, commit: str | None, with_ids: bool = True) -> Snapshot:
        """Open a commit's entities. Unless it is `with_ids`, each has only the ids that its file states."""
        identify = partial(self.of, commit) if commit and with_ids else None
        return Snapshot(self._db, self._repo, commit, self._foreign_claims, identify)

    def of(self, commit: str, entity: Entity) -> Entity:
        """Return a file that was read at this commit, with the ids that it has there."""
        if entity.placeholder:
            return entity
        if not entity.ids and commit not in self:
            self.read(commit)
        ids = self._derived_ids(commit, entity)
        return replace(entity, ids=self._as_written(ids)) if ids else entity

    def holder(self, snapshot: Snapshot, ids: Collection[str]) -> Entity | None:
        """Find the entity in a snapshot that is, or has taken in, the one with these ids."""
        ids = self._lives.with_aliases(ids)
        found = [one for name in self.names_of(ids) if (one := snapshot.get(name)) and set(one.identity) & set(ids)]
        return min(
            found,
            key=lambda one: (one.identity[0] not in ids, min(map(ids.index, set(one.identity) & set(ids)))),
            default=None,
        )

    def is_copy(self, snapshot: Snapshot, changed: Container[str], new: Entity) -> bool:
        """Say whether a new file has the id of an entity that is still there, or of a deleted one unlike it."""
        from gitmem.model.identity.inheriting import distinctive_parts

        if holder := self.holder(snapshot, new.ids[:1]):
            return holder.ids[0] == new.ids[0] and holder.name not in changed
        steps = [*reversed(self._steps.get(new.ids[0], ())), *self._lives.steps(new.ids[:1], are_deletions=False)]
        earlier = (step for step in steps if snapshot.commit and self._ancestry.descends(snapshot.commit, step[0]))
        last = next(filter(None, (self.snapshot(commit).get(name) for commit, name in earlier)), None)
        return bool(
            last
            and last.name != new.name
            and (had := distinctive_parts(last))
            and had.isdisjoint(distinctive_parts(new))
        )

    def names_of(self, ids: Collection[str]) -> set[str]:
        if ahead := self._ahead:
            self.read(ahead)
        return {*self._lives.names_of(ids), *(name for one in ids for _, name in self._steps.get(one, ()))}

    def commits_of(self, ids: Collection[str]) -> list[str]:
        """List the commits that created or changed these entities."""
        steps = [*self._lives.steps(ids, are_deletions=False), *(s for one in ids for s in self._steps.get(one, ()))]
        return [commit for commit, _ in steps]

    def tied_to(self, names: Iterable[str]) -> frozenset[str]:
        """Return these names, and every name that an entity with one of them has had, and so on."""
        tied: set[str] = set()
        new = set(names)
        while new:
            tied |= new
            new = (
                self.names_of(
                    {one for name in new for one in (*self._lives.holders(name), *self._holders.get(name, ()))}
                )
                - tied
            )
        return frozenset(tied)

    def difference(self, parent: str | None, commit: str) -> Difference:
        """Do as `View.changes`, without reading a commit again that has been `read`."""
        parents = self._repo.commit(commit).parents or (None,)
        if commit in self._differences and parent in parents:
            return self._differences[commit][parents.index(parent)]
        return self.snapshot(commit).changes_since(self.snapshot(parent))

    def read(self, tip: str) -> None:
        """Learn who is who in the commits up to this one that the cache lacks."""
        ahead, self._ahead = self._ahead, None
        for commit in in_order(filter(None, [tip, ahead]), self._repo.commit, self):
            differences, found = self.identify(commit)
            self._differences[commit.id] = differences
            for path, blob, ids in found.derived:
                self._derived[path, blob].insert(0, (commit.id, ids))
            for derived, written in found.aliases:
                self._aliases[derived].add(written)
            for step in found.steps:
                self._steps[step.entity].append((commit.id, step.name))
                self._holders[step.name].add(step.entity)

    def identify(
        self, commit: Commit, progress: Progress = silent, record: bool = False
    ) -> tuple[list[Difference], Identified]:
        """Compare a commit with each parent, whose entities are known, and give its own their ids.

        `record` saves the commit's claims to names. A merge has changed only what differs from all its parents.
        """
        from gitmem.model.identity.inheriting import first_written

        said, files = message.parse(commit.message), self.snapshot(commit.id, with_ids=False)
        parents = [self.snapshot(parent) for parent in commit.parents or (None,)]
        raw = [files.changes_since(parent, progress, record) for parent in parents]
        known = self._ids_in(commit, parents, raw)
        differences = [
            (before, {name: _with_ids(new, known.get(name, ())) for name, new in after.items()})
            for before, after in raw
        ]
        before, after = differences[0]
        changed = [new for name, new in after.items() if all(name in other for _, other in differences)]
        derived = [
            (new.path, object_id("blob", new.stored), new.ids)
            for new in changed
            if new.ids != new.written_ids or (said.op is None and new.ids and self._versions_like(new))
        ]
        if said.op == message.MIGRATE:
            changed = [new for new in changed if before.get(new.name) != new]
        steps = [LifeStep(one, new.name, False) for new in changed for one in new.identity]
        living = successors(before, after)
        gone = (old for name, old in before.items() if name not in living and all(name in one for one, _ in raw))
        steps += [LifeStep(old.identity[0], old.name, True) for old in gone]
        aliases = list(first_written(before, after)) if len(parents) == 1 else []
        return differences, Identified(steps, derived, aliases)

    def _ids_in(self, commit: Commit, parents: list[Snapshot], raw: list[Difference]) -> dict[str, Ids]:
        """Find the ids of every entity that differs from any parent."""
        from gitmem.model.identity.ids import derived_id
        from gitmem.model.identity.inheriting import inherited

        said = message.parse(commit.message)
        taken_over: Entities = {}  # by a merge, from one parent as it is
        if len(raw) > 1:
            for parent, (_, after) in zip(parents, raw, strict=True):
                names = {name for _, other in raw for name in other} - after.keys() - taken_over.keys()
                taken_over |= {name: entity for name in names if (entity := parent.get(name))}
        found = {name: entity.ids for name, entity in taken_over.items()}
        for parent, (before, after) in zip(parents, raw, strict=True):
            # gitmem itself never writes an id twice.
            is_copy = partial(self.is_copy, parent, before) if said.op is None else lambda new: False
            settled = {name: taken_over[name] for name in after.keys() & taken_over.keys()}
            accounted_for = successors(before, settled)
            gone = {name: old for name, old in before.items() if name not in accounted_for}
            written = {name: new for name, new in after.items() if name not in settled}
            for name, ids in inherited(gone, written, is_copy).ids.items():
                found[name] = tuple(dict.fromkeys((*found.get(name, ()), *ids)))
        own = {ids[0] for ids in found.values() if ids}
        for name, new in raw[0][1].items():
            if name not in found and not new.placeholder:
                earlier = self._revived(parents[0], new, said, own)
                found[name] = earlier or (derived_id(commit.id, name),)
                own.add(found[name][0])
        return {name: (*ids[:1], *(one for one in ids[1:] if one not in own)) for name, ids in found.items()}

    def _revived(self, parent: Snapshot, new: Entity, said: message.Message, taken: set[str]) -> Ids:
        """Find the ids of a deleted file that had none, and that a revert of gitmem's or of stock git's brings back."""
        if new.ids or not parent.commit or not (said.takes_back or said.op is None):
            return ()
        ids = self._derived_ids(parent.commit, new)
        if not ids and said.takes_back:
            ids = tuple(self._lives.holders(new.name)[:1] or sorted(self._holders.get(new.name, ()))[:1])
        holder = self.holder(parent, ids[:1]) if ids else None
        is_free = (
            ids and not ids[0].startswith("?") and ids[0] not in taken and not (holder and holder.ids[0] == ids[0])
        )
        return ids if is_free else ()

    def _versions_like(self, entity: Entity) -> list[tuple[str, Ids]]:
        if not (self._derived or self._lives.has_derived):
            return []
        key = entity.path, object_id("blob", entity.stored)
        return [*self._derived.get(key, ()), *self._lives.derived(*key)]

    def _derived_ids(self, commit: str, entity: Entity) -> Ids:
        versions = self._versions_like(entity)
        if not entity.ids and len({ids for _, ids in versions}) == 1:
            return versions[0][1]
        return next((ids for wrote, ids in versions if self._ancestry.descends(commit, wrote)), ())

    def _as_written(self, ids: Ids) -> Ids:
        aliases = (self._aliases.get(one, set()).union(self._lives.written_as(one)) or {one} for one in ids)
        return tuple(dict.fromkeys(new for some in aliases for new in sorted(some)))


def _with_ids(entity: Entity, ids: Ids) -> Entity:
    return entity if entity.ids == ids else replace(entity, ids=ids)

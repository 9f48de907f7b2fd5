"""Telling an entity's copies from its namesakes, by what history records. Likeness counts for nothing.

Each version of an entity comes of others: those in the commit's parents, the one that a revert or a restore brings
back, and the one in another scope that was copied or moved. A purge takes all that the entity came of, and all that
comes of that alone. An entity that has only taken it in loses what it took, and stays.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.git.objects import object_id
from gitmem.memory.purge.erase import Target, quotable_texts
from gitmem.model.entity import Entity, real, without_shared_facts
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.history.message import MOVE_IN, MOVE_OUT
from gitmem.store.store import Store


class Key(NamedTuple):
    commit: str
    name: str


@dataclass
class Version:
    """An entity as one commit changed it."""

    entry: LogEntry
    path: str
    blob: str
    texts: set[str]  # the facts and the paragraphs that it has gained
    is_placeholder: bool
    ids: tuple[str, ...]
    scopes: set[str] = field(default_factory=set)  # that have the commit
    earlier: set[Key] = field(default_factory=set)  # what it comes of in its own history
    brought: set[Key] = field(default_factory=set)  # and in other scopes'

    @property
    def sources(self) -> set[Key]:
        return self.earlier | self.brought


class Lineage:
    """Holds every version, in any scope, of the entities that have had these names."""

    def __init__(self, store: Store, names: Iterable[str]) -> None:
        self.versions: dict[Key, Version] = {}
        self._by_blob = defaultdict[tuple[str, str], list[Key]](list)  # by name and blob, each after its parents
        self._departures: list[tuple[LogEntry, Key]] = []  # each move's last commit, and the version that left
        self._kept_moves: set[Key] = set()  # the arrivals whose entities are still there
        self._undone: set[Key] = set()  # the arrivals and copies that were taken back
        self._parted: set[str] = set()  # the ids of entities that were merged into another, and are apart again
        self._scopes = list(map(store.scope, store.scopes()))
        self._names, due = set[str](), set(names)
        while due:
            self._names |= due
            for scope in self._scopes:
                due |= scope.read(self._renamed_with)
            due -= self._names
        for scope in self._scopes:
            scope.read(self._add_history)
        for scope in self._scopes:
            scope.read(self._link_copies)
        self._link_moves()

    def targets(self, start: Iterable[Key]) -> dict[str, Target]:
        """Work out what purging these versions takes from each scope that has them, a copy or a namesake."""
        origins = _reached(start, self._origins_of)
        heirs = defaultdict[Key, list[Key]](list)
        for key, version in self.versions.items():
            # A purge in the old scope spares what was moved out of it.
            for source in version.earlier if key in self._kept_moves else version.sources:
                heirs[source].append(key)
        touched = _reached(origins, heirs.__getitem__)
        joins = (key for key in touched - origins if not self.versions[key].sources <= touched)
        hosts = _reached(joins, lambda key: set(heirs[key]) - origins)
        doomed = touched - hosts
        names, texts = {key.name for key in doomed}, self._texts(doomed)
        targets = {}
        for scope in self._scopes:
            here = {key for key, version in self.versions.items() if scope.name in version.scopes}
            spared = {key for key in here - doomed if key.name in names and not self.versions[key].is_placeholder}
            host_names = {key.name for key in here & hosts}
            targets[scope.name] = Target(
                names=set(names),
                reused={key.name for key in spared},
                doomed={self.versions[key].blob for key in here & doomed},
                spared={self.versions[key].blob for key in spared},
                absorbed={name: texts - self._own_texts(here & hosts, touched) for name in host_names},
                held=texts,
            )
        return targets

    def _origins_of(self, key: Key) -> set[Key]:
        """Return what a version comes of, but for what lives on apart: an original that was copied, or a guest."""
        version = self.versions[key]
        lives_apart = key in self._undone or (version.earlier and version.entry.message.copied)
        sources = version.earlier if lives_apart else version.sources
        parted = self._parted - {version.ids[0]}
        return {key for key in sources if self.versions[key].ids[0] not in parted}

    def _texts(self, keys: Iterable[Key]) -> set[str]:
        return {text for key in keys for text in self.versions[key].texts}

    def _own_texts(self, hosts: set[Key], touched: set[Key]) -> set[str]:
        """Return what these versions have from anywhere but the purged entity."""
        return self._texts(_reached(hosts, lambda key: self.versions[key].sources) - touched)

    def _renamed_with(self, view: View) -> set[str]:
        return {other for name in self._names for other in view.history.lives.renamed_with(name)}

    def _add_history(self, view: View) -> None:
        changes = [(entry, name) for name in self._names for entry in view.history.log(name)]
        for entry, name in sorted(changes, key=lambda change: change[0].depth):
            key = Key(entry.commit, name)
            if key not in self.versions and (entity := view.snapshot(entry.commit).get(name)):
                self._add_version(view, entry, entity)
            if key in self.versions:
                self.versions[key].scopes.add(view.scope)
            if entry.message.op == MOVE_IN and real(view.present.get(view.name_now(name, entry))):
                self._kept_moves.add(key)
            if (entry.message.op == MOVE_IN or entry.message.copied) and view.provenance.is_undone(entry.commit):
                self._undone.add(key)
            if entry.message.op == MOVE_OUT and key not in self.versions:
                self._departures += [(entry, left) for left, _ in self._at(view, entry.parent, name)]

    def _add_version(self, view: View, entry: LogEntry, entity: Entity) -> None:
        name, known = entity.name, set(entity.ids)
        names = view.identities.names_of(entity.ids)
        places = [(parent, one) for parent in view.ancestry.parents(entry.commit) for one in sorted(names)]
        held = {key: old for place in places for key, old in self._at(view, *place) if known & set(old.ids)}
        earlier = {key: old for key, old in held.items() if old.ids[0] in known}
        if known and not earlier:  # it has come back, from its deletion or out of another entity
            keys = (Key(*step) for step in view.history.lives.steps(entity.ids[:1], are_deletions=False))
            past = (key for key in keys if key in self.versions and self.versions[key].ids[0] in known)
            last = next((key for key in past if view.ancestry.descends(entry.commit, key.commit)), None)
            earlier = dict(self._at(view, *last)) if last else {}
            self._parted.update(entity.ids[:1] if held else ())
        before = next(iter(earlier.values()), Entity(name))
        new = without_shared_facts(before, entity)[1]
        texts = {*quotable_texts(replace(new, note=""))}
        if new.note != before.note:
            texts.update(quotable_texts(new), new.note.split("\n\n"))
        key, blob = Key(entry.commit, name), object_id("blob", entity.stored)
        self.versions[key] = Version(
            entry, entity.path, blob, texts - {""}, entity.placeholder, entity.identity, earlier=set(earlier)
        )
        self._by_blob[name, blob].append(key)

    def _at(self, view: View, commit: str | None, name: str) -> Iterator[tuple[Key, Entity]]:
        """Yield the version that a commit has of the entity of this name, if it has one."""
        if commit and (entity := view.snapshot(commit).get(name)):
            for key in reversed(self._by_blob[name, object_id("blob", entity.stored)]):
                if key.commit in view.history and view.ancestry.descends(commit, key.commit):
                    yield key, entity
                    return

    def _link_copies(self, view: View) -> None:
        """Link each version that was copied from this scope. An earlier purge may have replaced the commit."""
        for key, version in self.versions.items():
            if copied := version.entry.message.copied:
                commit = copied if copied in view.history else view.history.replacement(copied)
                version.brought.update(source for source, _ in self._at(view, commit, key.name))

    def _link_moves(self) -> None:
        """Link the two halves of each move. They are one run, unless the move was cut short and run again."""
        for departure, left in self._departures:
            namesakes = (one for key, one in self.versions.items() if key.name == left.name)
            moves = [one for one in namesakes if one.entry.message.op == MOVE_IN]
            arrivals = [one for one in moves if one.entry.message.run == departure.message.run]
            if not arrivals:
                runs = {entry.message.run for entry, _ in self._departures}
                texts = self._texts(_reached([left], self._origins_of))
                arrivals = [one for one in moves if one.entry.message.run not in runs and one.texts <= texts]
            for arrival in arrivals:
                arrival.brought.add(left)


def _reached(start: Iterable[Key], step: Callable[[Key], Iterable[Key]]) -> set[Key]:
    reached = set(start)
    due = list(reached)
    while due:
        new = set(step(due.pop())) - reached
        reached |= new
        due += new
    return reached

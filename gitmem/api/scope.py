"""Reading and changing one scope from Python."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import ParamSpec, TypeVar

from gitmem.api import values
from gitmem.api.collection import Collection
from gitmem.api.values import Change, Commit, Entity, Fact, Finding, Moved, Relation
from gitmem.caller.caller import Caller
from gitmem.errors import BadInput, Refused
from gitmem.memory import fact_lists, facts, graph
from gitmem.memory.history.as_of import entity_as_of
from gitmem.memory.history.log import LogFilter, diff_revisions, list_commits
from gitmem.memory.notes.edit import extract_note, insert_link, rename_entity, set_note
from gitmem.memory.notes.read import find_backlinks, read_note
from gitmem.memory.notes.weights import survey_notes
from gitmem.memory.recall.search import recall_entries
from gitmem.memory.upkeep import moving, tidy
from gitmem.memory.upkeep.left_behind import remains_of
from gitmem.model.entity import Edge, Node
from gitmem.model.tiers import TIERS, Tier
from gitmem.store import scope
from gitmem.store.transaction import check_not_anothers, transaction
from gitmem.store.write.options import Outcome, WriteOptions

T = TypeVar("T")
P = ParamSpec("P")


class Scope:
    """A Scope is one memory, from `Store.scope`. Each write is one commit, and takes a `reason` for its message."""

    def __init__(self, caller: Caller, inner: scope.Scope) -> None:
        self._caller = caller
        self._scope = inner
        self.name: str = inner.name
        self.path: Path = inner.path

    @contextmanager
    def transaction(self, *, reason: str = "") -> Iterator["Scope"]:
        """Make all the block's writes to this scope one commit, or none if the block raises.

        Reads in the block see its writes. Other writers wait for it, so keep it short.
        """
        with transaction(self._scope, self._options(reason)) as notices:
            yield self
        for notice in notices:
            warnings.warn(notice, stacklevel=3)

    # The graph

    def create(self, name: str, type: str, observations: Iterable[str] = (), *, reason: str = "") -> bool:
        """Create an entity. Return False, with nothing changed, if the name is taken."""
        node = Node(name, type, _texts(observations))
        return bool(self._write(graph.create_entities, reason, [node]))

    def delete(self, name: str, *, reason: str = "") -> bool:
        """Delete an entity and every relation that touches it. Return False if there was no such entity."""
        return not self._write(graph.delete_entities, reason, [name])

    def rename(self, name: str, new_name: str, *, reason: str = "") -> None:
        """Rename an entity. Links and relations follow. If the new name is taken, the two entities become one."""
        self._write(rename_entity, reason, name, new_name)

    def add_observations(self, name: str, observations: Iterable[str], *, reason: str = "") -> list[str]:
        """Add observations to an entity, and return those that were new."""
        (result,) = self._write(graph.add_observations, reason, [(name, _texts(observations))])
        return list(result["addedObservations"])

    def delete_observations(self, name: str, observations: Iterable[str], *, reason: str = "") -> bool:
        """Delete observations from an entity. Return False if any of them was not there."""
        return not self._write(graph.delete_observations, reason, [(name, _texts(observations))])

    def relate(self, source: str, type: str, target: str, *, reason: str = "") -> bool:
        """Relate two entities that exist. Return False if they are so related already."""
        return bool(self._write(graph.create_relations, reason, [Edge(source, type, target)]))

    def unrelate(self, source: str, type: str, target: str, *, reason: str = "") -> bool:
        """Delete a relation. Return False if there was no such relation."""
        return not self._write(graph.delete_relations, reason, [Edge(source, type, target)])

    def get(self, name: str, *, at: str | datetime | None = None) -> Entity:
        """Return the entity, now or at a revision. Raise NotFound if there is none."""
        return values.of_entity(entity_as_of(self._existing, name, _revision(at)))

    def entities(self) -> list[Entity]:
        """Return all the entities, in order of name."""
        return self.search("")

    def search(self, text: str) -> list[Entity]:
        """Return the entities with the text in their name, type or an observation, ignoring case."""
        return list(map(values.of_entity, graph.entities_mentioning(self._existing, text)))

    def relations_to(self, name: str) -> list[Relation]:
        """Return the relations that lead to the entity."""
        return [Relation(*edge) for edge in graph.relations_to(self._existing, name)]

    # Facts

    def remember(
        self,
        text: str,
        *,
        entity: str | None = None,
        tier: Tier = "confirmed",
        source: str = "",
        replaces: str = "",
        until: str | date | None = None,
        when: str | Iterable[str] = "",
        files: Iterable[str | os.PathLike[str]] = (),
        reason: str = "",
    ) -> Fact:
        """Save one fact, or find its duplicate. The fact with the id `replaces` is retracted once this is confirmed.

        It comes up for the tasks, commands and errors in `when`, and the paths, folders and globs in `files`. It is in
        doubt after the day `until`, or once its code is gone.
        Raise Refused for a fact that was retracted.
        """
        paths, phrases = _files(files) or (), _when(when) or ""
        with self._scope.store.in_use():
            tier, end = _tier(tier) or "confirmed", _until(until) or ""
            saved = self._write(facts.save, reason, text, tier, source, entity, replaces, end, paths, phrases)
            if saved.status == "retracted":
                raise Refused("That fact was retracted.", f"update_fact({saved.id!r}, retracted=False) brings it back.")
            return self._fact(saved.id)

    def recall(self, query: str, *, tier: Tier | None = None, limit: int | None = None) -> list[Fact]:
        """Return the facts, relations and passages that answer the query, best first, each with its `match`.

        They are the confirmed and pinned ones, or `tier`'s. With no `limit`, stop where relevance falls off.
        """
        found = recall_entries(self._existing, query, _tier(tier), limit and _checked_limit(limit), places=self._places)
        return [replace(values.of_entry(hit.entry, hit.stale), match=hit.match) for hit in found.hits]

    def facts(
        self, *, tier: Tier | None = None, retracted: bool = False, entity: str | None = None, stale: bool = False
    ) -> list[Fact]:
        """Return the live or the retracted facts, newest first: all, or a tier's, an entity's or the stale ones."""
        found = fact_lists.list_facts(
            self._existing, _tier(tier), retracted, entity=entity, stale=stale, places=self._places
        )
        return [values.of_entry(entry, found.stale.get(entry.id)) for entry in found.entries]

    def update_fact(
        self,
        id: str,
        *,
        text: str | None = None,
        tier: Tier | None = None,
        retracted: bool | None = None,
        until: str | date | None = None,
        when: str | Iterable[str] | None = None,
        files: Iterable[str | os.PathLike[str]] | None = None,
        reason: str = "",
    ) -> Fact:
        """Correct, promote, demote, retract or bring back a fact. An empty `until`, `when` or `files` lifts that."""
        end, paths, phrases = _until(until), _files(files), _when(when)
        with self._scope.store.in_use():
            updated = self._write(facts.update, reason, id, _tier(tier), text, retracted, end, paths, phrases)
            return self._fact(updated.id)

    def correct(
        self,
        id: str,
        text: str | None = None,
        *,
        when: str | Iterable[str] | None = None,
        files: Iterable[str | os.PathLike[str]] | None = None,
        reason: str = "",
    ) -> Fact:
        """Give a fact a new text, and so a new id, or say when it matters."""
        return self.update_fact(id, text=text, when=when, files=files, reason=reason)

    def confirm(self, *ids: str, reason: str = "") -> list[Fact]:
        """Confirm facts in one commit: guesses, retracted ones, or stale ones that still hold."""
        with self._scope.store.in_use():
            return [self._fact(one.id) for one in self._write(facts.update_all, reason, ids, "confirmed", False)]

    def retract(self, *ids: str, reason: str = "") -> list[Fact]:
        """Retract facts in one commit."""
        with self._scope.store.in_use():
            return [self._fact(one.id) for one in self._write(facts.update_all, reason, ids, None, True)]

    # Upkeep

    def move(self, name_or_id: str, to: str, *, reason: str = "") -> Moved:
        """Move an entity, or one fact, to the scope `to`. Facts keep their tier, source and date."""
        moved = moving.move(self._existing, self._caller.for_writing(to), self._options(reason), name_or_id)
        for warning in (*moved.arrival.warnings, *moved.departure.warnings):
            warnings.warn(warning, stacklevel=2)
        left = remains_of(self._caller.store, self._scope, moved)
        lists = left.remotes, left.purge, left.also_purged, left.same_words, left.earlier_texts
        return Moved(moved.entity, *map(list, lists))

    def tidy(self) -> list[Finding]:
        """Return what needs a person: stale facts, duplicates, guesses, broken links. It changes nothing."""
        return list(map(values.of_finding, tidy.findings(self._existing, self._places)))

    # Notes

    def read_note(self, name: str, *, depth: int = 0) -> str:
        """Return the note that a link of this name leads to, with its linked notes expanded to the depth."""
        document = read_note(self._existing, name, depth)
        return document.text[: document.note_length]

    def set_note(self, name: str, text: str, *, reason: str = "") -> None:
        """Replace an entity's note, creating the entity if need be."""
        self._write(set_note, reason, name, text)

    def extract_note(self, name: str, new_name: str, first: int, last: int, *, reason: str = "") -> None:
        """Move the lines `first` to `last`, counted from 1, to a new note, and leave a link."""
        self._write(extract_note, reason, name, new_name, first, last)

    def insert_link(self, name: str, target: str, *, line: int = 0, text: str = "", reason: str = "") -> None:
        """Add a line of `text` and a link: before that line, or for 0 at the end."""
        self._write(insert_link, reason, name, target, line, text)

    def backlinks(self, name: str) -> list[str]:
        """Return the names of the entities whose text links to this one."""
        return find_backlinks(self._existing, name).links

    def note_weights(self) -> dict[str, float]:
        """Return each note's weight, which grows with the links that lead to it. The heaviest come first."""
        return {one.note.name: one.weight for one in survey_notes(self._existing).by_weight}

    def note_problems(self, *, threshold: float = 0.1) -> dict[str, list[str]]:
        """Return the notes that are "long" for their weight, the "orphans", and the targets of "broken" links."""
        survey = survey_notes(self._existing)
        return {
            "long": [one.note.name for one in survey.thin(threshold)],
            "orphans": [one.note.name for one in survey.orphans()],
            "broken": sorted({target for _, target in survey.broken}),
        }

    def collection(self, name: str) -> Collection:
        """Return the notes that a program keeps under exact keys: the entities of type `name`, named `name/KEY`."""
        return Collection(name, self._scope, lambda: self._existing, self._options)

    # History

    def log(
        self,
        entity: str | None = None,
        *,
        since: str | datetime | None = None,
        text: str | None = None,
        limit: int | None = None,
    ) -> list[Commit]:
        """List commits, newest first: all, or those that changed `entity`, follow `since`, or add or remove `text`."""
        only = LogFilter(_revision(since), text=text)
        found = list_commits(self._scope, entity, limit and _checked_limit(limit), only)
        self._caller.saw(self._scope, found[0].entry.commit if found else None)
        return list(map(values.of_logged, found))

    def diff(self, first: str | None = None, second: str | None = None, *, entity: str | None = None) -> list[Change]:
        """Return the changes between two revisions. One revision means that commit's own; none, the last commit's."""
        found = diff_revisions(self._scope, first, second, entity)
        self._caller.saw(self._scope, found.new if found.changes else None)
        return values.of_changes(found.changes)

    def revert(self, revision: str, *, dry_run: bool = False, reason: str = "") -> list[Change]:
        """Undo one commit, and keep all later work. A move is undone in both scopes; the result is this scope's."""
        return _changes(self._caller.revert(self._scope, self._options(reason, dry_run), revision)[0][1])

    def revert_run(self, run: str, *, dry_run: bool = False, reason: str = "") -> list[Change]:
        """Undo all that one run wrote to this scope."""
        return _changes(self._caller.revert_run(self._scope, self._options(reason, dry_run), run)[0][1])

    def restore(
        self, name: str, revision: str | None = None, *, dry_run: bool = False, reason: str = ""
    ) -> list[Change]:
        """Bring back a deleted entity, or an earlier version of one."""
        return _changes(self._caller.restore(self._scope, self._options(reason, dry_run), name, revision))

    @property
    def _existing(self) -> scope.Scope:
        return self._caller.require(self.name)

    @property
    def _places(self) -> tuple[str, ...]:
        return self._caller.actor.places

    def _options(self, reason: str, dry_run: bool = False) -> WriteOptions:
        check_not_anothers(self._scope)
        if self._scope.tip is None and not dry_run:
            self._caller.for_writing(self.name)  # which ties a new scope to the project that it is named for
        return self._caller.options(reason, dry_run)

    def _write(self, operation: "scope.Write[P, T]", reason: str, *arguments: P.args, **keywords: P.kwargs) -> T:
        return _warned(operation(self._scope, self._options(reason), *arguments, **keywords)).value

    def _fact(self, key: str) -> Fact:
        return values.of_entry(facts.get(self._scope, key))


def _changes(outcome: Outcome[T]) -> list[Change]:
    return values.of_changes(_warned(outcome).changes)


def _warned(outcome: Outcome[T]) -> Outcome[T]:
    for warning in outcome.warnings:
        warnings.warn(warning, stacklevel=4)  # the line that called the public method
    return outcome


def _texts(texts: Iterable[str]) -> list[str]:
    """List the observations. A lone string is one observation, not its characters."""
    listed = [texts] if isinstance(texts, str) else list(texts)
    if not all(isinstance(text, str) for text in listed):
        raise BadInput("An observation is not a string.", "Give a list of strings.")
    return listed


def _tier(tier: Tier | None) -> Tier | None:
    if tier not in (None, *TIERS):
        raise BadInput(f"{tier!r} is not a tier.", f"The tiers are: {', '.join(TIERS)}")
    return tier


def _revision(given: str | datetime | None) -> str | None:
    return given.astimezone().isoformat(timespec="seconds") if isinstance(given, datetime) else given


def _until(given: str | date | None) -> str | None:
    return given.isoformat() if isinstance(given, date) else given


def _when(given: str | Iterable[str] | None) -> str | None:
    return given if given is None or isinstance(given, str) else ", ".join(given)


def _files(given: Iterable[str | os.PathLike[str]] | None) -> list[str] | None:
    if isinstance(given, str | os.PathLike):
        return [os.fspath(given)]
    return None if given is None else [os.fspath(file) for file in given]


def _checked_limit(limit: int) -> int:
    if limit < 0:
        raise BadInput(f"The limit is {limit}.", "Give 0 or more.")
    return limit

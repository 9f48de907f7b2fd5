"""The values that the Python interface returns. They are copies: changing the memory does not change them."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from gitmem.memory.history.log import Logged
from gitmem.memory.notes.collection import Stored
from gitmem.memory.sync import exchange
from gitmem.memory.upkeep import tidy
from gitmem.model import entity, times
from gitmem.model.facts import SearchEntry
from gitmem.model.history import changes
from gitmem.model.tiers import Tier


class Relation(NamedTuple):
    source: str
    type: str
    target: str


@dataclass(frozen=True)
class Entity:
    name: str
    type: str
    observations: list[str]
    """These are the entity's confirmed and pinned facts."""
    note: str
    relations: list[Relation]
    """These are the relations that lead from the entity."""


@dataclass(frozen=True)
class Fact:
    """A Fact is one statement of an entity or, from `recall`, also a relation or a passage of a note."""

    id: str
    text: str
    tier: Tier
    entity: str
    source: str
    retracted: bool
    time: datetime
    match: Literal["strong", "weak"] | None = field(default=None, compare=False)  # from `recall`
    until: str | None = None
    stale: str | None = field(default=None, compare=False)  # why it is stale, from `recall` and `facts`
    when: str = ""
    files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Note:
    """A Note is one text of a collection. Its times are those of commits, and so are whole seconds."""

    key: str
    text: str
    created: datetime
    updated: datetime


@dataclass(frozen=True)
class Finding:
    """A Finding is something that needs a person. `fix` is what `gitmem tidy` would propose."""

    kind: tidy.Kind
    reason: str
    facts: list[Fact]
    entities: list[str]
    moved_to: str | None
    fix: str | None


@dataclass(frozen=True)
class Moved:
    """A Moved says what the old scope and its `remotes` still hold, in their history, after a move.

    `purge` has the arguments of the `gitmem purge` that removes that. It changes the scopes in `also_purged` too, and
    the entities in `same_words`, which have a moved fact's words. It leaves that fact's `earlier_texts`.
    """

    entity: str
    remotes: list[str]
    purge: list[str]
    also_purged: list[str]
    same_words: list[str]
    earlier_texts: list[str]


@dataclass(frozen=True)
class Commit:
    id: str
    time: datetime
    author: str
    client: str | None
    run: str | None
    subject: str
    reason: str
    entities: list[str]


@dataclass(frozen=True)
class Change:
    """A Change says what happened to one entity. `before` and `after` are None where it did not exist."""

    name: str
    status: Literal["created", "deleted", "renamed", "changed"]
    before: Entity | None
    after: Entity | None


@dataclass(frozen=True)
class Synced:
    """A Synced reports one scope's exchange with one remote. If the remote as a whole failed, `scope` is None."""

    remote: str
    scope: str | None
    received: int
    sent: int
    decided: list[str]
    error: str | None


def of_entity(stored: entity.Entity) -> Entity:
    relations = [Relation(stored.name, *relation) for relation in stored.relations]
    return Entity(stored.name, stored.type, stored.observations, stored.note, relations)


def of_entry(entry: SearchEntry, stale: str | None = None) -> Fact:
    stored = entry.id, entry.text, entry.tier, entry.entity, entry.source, bool(entry.retracted), _time(entry.time)
    return Fact(*stored, until=entry.until or None, stale=stale or None, when=entry.when, files=tuple(entry.patterns))


def of_stored(stored: Stored) -> Note:
    return Note(stored.key, stored.text, _time(stored.created), _time(stored.updated))


def of_finding(one: tidy.Finding) -> Finding:
    facts = [of_entry(entry) for entry in one.facts]
    return Finding(one.kind, one.reason, facts, list(one.entities), one.moved_to, one.proposal)


def of_logged(logged: Logged) -> Commit:
    entry, message = logged.entry, logged.entry.message
    who = entry.author, message.client, message.run
    return Commit(entry.commit, _time(entry.time), *who, message.subject, message.reason, logged.entities)


def of_changes(found: list[changes.Change]) -> list[Change]:
    return [Change(c.name, c.status, *(of_entity(e) if e else None for e in (c.before, c.after))) for c in found]


def of_synced(one: exchange.Synced) -> Synced:
    error = str(one.error) if one.error else None
    return Synced(one.remote, one.scope, one.received, one.sent, list(map(str, one.decisions)), error)


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(times.bounded(seconds), UTC)

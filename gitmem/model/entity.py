"""What memory is made of: entities, facts, relations and properties."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gitmem.model.diff import common_ends
from gitmem.model.tiers import Tier

DEFAULT_TYPE = "note"
UNKNOWN_TYPE = "unknown"  # for an entity that was brought in with none

Ids = tuple[str, ...]


class Fact(NamedTuple):
    """One statement of an entity. Within that entity, its exact text is its identity."""

    text: str
    tier: Tier = "confirmed"
    source: str = ""
    retracted: bool = False
    time: str = ""  # set where history cannot tell it, as after an import or a move
    replaces: str = ""  # the id of a fact to retract as soon as this one is confirmed
    until: str = ""  # the last day, or the moment, at which it holds
    when: str = ""  # phrases that name the tasks, commands and errors for which it should come up
    files: tuple[str, ...] = ()  # the paths, folders and globs that bring it up
    unknown_marks: tuple[str, ...] = ()  # those of a later release, as they were written

    @property
    def trusted(self) -> bool:
        return self.tier != "tentative" and not self.retracted

    @property
    def writings(self) -> tuple[str, ...]:
        """Return the parts in which someone may have written anything at all."""
        return self.text, self.source, self.until, self.when, *self.files, *self.unknown_marks

    @property
    def statement(self) -> "Fact":
        """Return the fact without its end and its cues, which can change without its being stated again."""
        return self._replace(until="", when="", files=())

    def confirmed(self) -> "Fact":
        """Return the fact as stated afresh to be true. A fact that is trusted already stays as it is."""
        return self if self.trusted else self._replace(tier="confirmed", retracted=False, time="")


class Relation(NamedTuple):
    type: str
    target: str


class Property(NamedTuple):
    """A front matter entry that gitmem does not use, kept as the lines it was written in."""

    key: str
    lines: str


@dataclass(frozen=True, slots=True)
class Entity:
    name: str
    type: str = DEFAULT_TYPE
    note: str = ""
    facts: tuple[Fact, ...] = ()
    relations: tuple[Relation, ...] = ()
    formerly: tuple[str, ...] = ()
    properties: tuple[Property, ...] = ()
    # Not an entity in its own right: it only holds the relations of a source that is missing.
    placeholder: bool = False
    # Empty until the write path has chosen a place for the file.
    path: str = ""
    # The file that this was read from, so that writing it back keeps a person's formatting.
    stored: bytes = field(default=b"", compare=False, repr=False)
    # Its own id, then those of the entities that were merged into it. Empty until it is written, and in a placeholder.
    ids: Ids = field(default=(), compare=False)
    # What its file says of them. Where that is nothing, or a copy of another's, history has given it its `ids`.
    written_ids: Ids = field(default=(), compare=False, repr=False)

    @property
    def identity(self) -> Ids:
        """Return what history knows it by: its ids or, for a placeholder, its name."""
        return self.ids or (f"?{self.name}",)

    @property
    def has_type(self) -> bool:
        return self.type not in ("", UNKNOWN_TYPE)

    @property
    def names(self) -> set[str]:
        return {self.name, *self.formerly}

    @property
    def observations(self) -> list[str]:
        """Return the texts of the trusted facts, which are all that the graph tools see."""
        return [fact.text for fact in self.facts if fact.trusted]

    def with_facts(self, facts: Iterable[Fact]) -> "Entity":
        """Return the entity with facts added at the end. A fact whose text is there replaces the old one in place."""
        by_text = {fact.text: fact for fact in (*self.facts, *facts)}
        return replace(self, facts=tuple(by_text.values()))

    def renamed_from(self, *names: str) -> "Entity":
        earlier = dict.fromkeys((*self.formerly, *names))
        return replace(self, formerly=tuple(name for name in earlier if name != self.name))

    def with_relations(self, relations: Iterable[Relation]) -> "Entity":
        return replace(self, relations=tuple(dict.fromkeys((*self.relations, *relations))))


Entities = dict[str, Entity]
Side = Mapping[str, Entity]  # of a change or a merge


def placeholder(name: str) -> Entity:
    return Entity(name, placeholder=True)


def real(entity: Entity | None) -> Entity | None:
    """Return the entity, or None if it is only a placeholder."""
    return None if entity is None or entity.placeholder else entity


def same_file(one: Entity | None, other: Entity | None) -> bool:
    """Say whether two entities are equal in formatting as well as in meaning."""
    if one is None or other is None:
        return one is other
    return one == other and one.stored == other.stored and (one.ids == other.ids or not (one.ids and other.ids))


def differing(pairs: Iterable[tuple[Entity | None, Entity | None]]) -> tuple[Entities, Entities]:
    """Return the old and the new entities of the pairs that are not the same file."""
    changed = [(old, new) for old, new in pairs if not same_file(old, new)]
    return {old.name: old for old, _ in changed if old}, {new.name: new for _, new in changed if new}


def without_shared_facts(one: Entity, other: Entity) -> tuple[Entity, Entity]:
    """Return two versions less the facts that both begin or end with, so that comparing them costs what differs."""
    head, tail = common_ends(one.facts, other.facts)
    ours, theirs = (version.facts[head : len(version.facts) - tail] for version in (one, other))
    return replace(one, facts=ours), replace(other, facts=theirs)


class Node(NamedTuple):
    """An entity as the graph tools see it."""

    name: str
    type: str
    observations: list[str]

    def mentions(self, lowered: str) -> bool:
        return any(lowered in text.lower() for text in (self.name, self.type, *self.observations))


class Edge(NamedTuple):
    source: str
    type: str
    target: str

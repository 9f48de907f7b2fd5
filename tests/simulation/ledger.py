"""A plain model of what memory should hold. It knows nothing of git, files or merges.

Every fact, line and relation has a text of its own, and every entity a type of its own, which no rename changes.
The ledger records each time that someone adds or removes an item, and what they knew of it then.
"""

import re
from collections import defaultdict
from typing import NamedTuple

RETRACTED = "retracted "  # before a fact's key, the key of its retraction


class Event(NamedTuple):
    item: str
    present: bool
    overrules: frozenset[int]  # the events of this item that its author knew of


class Place(NamedTuple):
    name: str
    identity: str
    target: str | None = None  # the name that it links or relates to


class Seen:
    """What a scope really holds: the places of each item, and the identity behind each name."""

    def __init__(self, entities):
        self.entities = {entity.name: entity for entity in entities if not entity.placeholder}
        self.identities = {name: entity.type for name, entity in self.entities.items()}
        self.places = defaultdict(list)
        for entity in entities:
            for text in (*(fact.text for fact in entity.facts), *filter(None, entity.note.split("\n"))):
                link = re.search(r"\[\[(?:.*\|)?(.*)\]\]", text)  # a label has the name that no file can
                self.places[key(text)].append(Place(entity.name, entity.type, link and link[1]))
            for fact in entity.facts:
                if fact.retracted:
                    self.places[RETRACTED + key(fact.text)].append(Place(entity.name, entity.type))
            for kind, target in entity.relations:
                self.places[kind].append(Place(entity.name, entity.type, target))
        self.places = dict(self.places)

    @property
    def items(self):
        return set(self.places)


class Fault(NamedTuple):
    kind: str  # "lost", "back", "twice", "misplaced" or "misdirected"
    item: str
    places: list[Place]


def key(text):
    """A rename may rewrite the link at the end of a text, but never its first word."""
    return text.split()[0]


class Ledger:
    """What a replica knows is a set of event numbers. Syncing joins two such sets."""

    def __init__(self):
        self.events = []
        self.owners = {}  # the identity that each item was given to
        self.targets = {}  # the identity that it links or relates to
        self.deleted = set()  # identities that have been deleted somewhere, so that links to them may lead anywhere
        self.unchecked = set()  # items that someone has knowingly put in two places
        self._joined = {}

    def record(self, known, added=(), removed=()):
        """Returns what is known afterwards. A removed fact takes its retraction along, whoever made that."""
        removed = {*removed, *(RETRACTED + item for item in removed if item.startswith("fact"))}
        first = len(self.events)
        for items, present in ((added, True), (removed, False)):
            for item in sorted(items):
                self.events.append(Event(item, present, self.about(known, {item})))
        return known | frozenset(range(first, len(self.events)))

    def about(self, known, items):
        return frozenset(number for number in known if self.events[number].item in items)

    def expected(self, known):
        """Whether each item must be present. One that two people disagree on, neither knowing of the other, is None."""
        overruled = frozenset().union(*(self.events[number].overrules for number in known))
        verdicts = defaultdict(set)
        for number in known - overruled:
            verdicts[self.events[number].item].add(self.events[number].present)
        return {item: min(said) if len(said) == 1 else None for item, said in verdicts.items()}

    def join(self, one, other):
        """From now on, these two identities are one entity."""
        if self._root(one) != self._root(other):
            self._joined[self._root(one)] = self._root(other)

    def is_same(self, one, other):
        return self._root(one) == self._root(other)

    def faults(self, known, seen):
        expected = self.expected(known)
        for item in sorted((expected.keys() | seen.items) - self.unchecked):
            places, wanted = seen.places.get(item, []), expected.get(item, False)
            fact = item.removeprefix(RETRACTED)
            if fact != item and (fact not in seen.items or fact in self.unchecked):
                continue
            if wanted and not places:
                yield Fault("lost", item, seen.places.get(fact, []))
            elif wanted is False and places:
                yield Fault("back", item, places)
            elif len(places) > 1:
                yield Fault("twice", item, places)
            elif places and item in self.owners and not self.is_same(self.owners[item], places[0].identity):
                yield Fault("misplaced", item, places)
            elif places and self._is_misdirected(item, places[0], seen):
                yield Fault("misdirected", item, places)

    def _is_misdirected(self, item, place, seen):
        if item not in self.targets or any(self.is_same(self.targets[item], gone) for gone in self.deleted):
            return False
        meant = [name for name, identity in seen.identities.items() if self.is_same(identity, self.targets[item])]
        return bool(meant) and place.target not in meant

    def _root(self, identity):
        while identity in self._joined:
            identity = self._joined[identity]
        return identity

"""A plain model of what memory should hold. It knows nothing of git, files or merges.

Every fact, line and relation begins with a word of its own, which no rename or correction changes. A fact's wording and
each of its marks is an item too. Entities share their types and their names, so the ledger knows each by the id that it
was created with, and takes two for one only when it has seen why. It records each time that someone adds or removes an
item, and what they knew of it then.
"""

import re
from collections import defaultdict
from typing import NamedTuple

# Before a fact's key, the key of each of its marks.
RETRACTED, PINNED, ENDED, CUED = MARKS = ("retracted ", "pinned ", "ended ", "cued ")
NOTED = "noted "  # before what is no item, and only shows who knows of some event


class Event(NamedTuple):
    item: str
    present: bool
    overrules: frozenset[int]  # the events of this item that its author knew of


class Place(NamedTuple):
    name: str
    identity: str | None
    target: str | None = None  # the name that it links or relates to


class Seen:
    """What a scope really holds: the places of each item, and the identity behind each name."""

    def __init__(self, entities):
        self.entities = {entity.name: entity for entity in entities if not entity.placeholder}
        self.identities = {name: entity.ids[0] for name, entity in self.entities.items()}
        self.places = defaultdict(list)
        for entity in entities:
            here = Place(entity.name, self.identities.get(entity.name))
            for text in (*(fact.text for fact in entity.facts), *filter(None, entity.note.split("\n"))):
                link = re.search(r"\[\[(?:.*\|)?(.*)\]\]", text)  # a label has the name that no file can
                self.places[key(text)].append(here._replace(target=link and link[1]))
            for item in (item for fact in entity.facts for item in items_in(fact) - {key(fact.text)}):
                self.places[item].append(here)
            for kind, target in entity.relations:
                self.places[kind].append(here._replace(target=target))
        self.places = dict(self.places)

    @property
    def items(self):
        return set(self.places)


class Fault(NamedTuple):
    kind: str  # "lost", "back", "twice", "misplaced" or "misdirected"
    item: str
    places: list[Place]


def key(text):
    """A rename may rewrite the link at the end of a text, and a correction its second word, but never its first."""
    return text.split()[0]


def wording(text):
    return f"{(re.findall('wording[0-9]+', text) or ['first'])[0]} {key(text)}"


def items_in(fact):
    marks = zip(MARKS, (fact.retracted, fact.tier == "working", fact.until, fact.when), strict=True)
    return {key(fact.text), wording(fact.text), *(mark + key(fact.text) for mark, is_set in marks if is_set)}


def subject(item):
    """The fact that a mark or a wording belongs to, and else the item itself."""
    return item.split()[-1]


class Ledger:
    """What a replica knows is a set of event numbers. Syncing joins two such sets."""

    def __init__(self):
        self.events = []
        self.owners = {}  # the identity that each item was given to
        self.targets = {}  # the identity that it links or relates to
        self.deleted = set()  # identities that have been deleted somewhere, so that links to them may lead anywhere
        self.unchecked = set()  # items that someone has knowingly put in two places, or purged
        self.unmarked = set()  # facts whose marks are not checked: they have moved, or a report has put one in doubt
        self._joined = {}

    def record(self, known, added=(), removed=()):
        """Returns what is known afterwards. A removed fact takes its marks along, whoever made those."""
        removed = {*removed, *(mark + item for item in removed for mark in MARKS if item.startswith("fact"))}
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
        for event in (self.events[number] for number in known - overruled):
            if not event.item.startswith(NOTED):
                verdicts[event.item].add(event.present)
        return {item: min(said) if len(said) == 1 else None for item, said in verdicts.items()}

    def join(self, one, other):
        """From now on, these two identities are one entity."""
        if self._root(one) != self._root(other):
            self._joined[self._root(one)] = self._root(other)

    def is_same(self, one, other):
        return self._root(one) == self._root(other)

    def is_joined(self, identity):
        return identity in self._joined or identity in self._joined.values()

    def faults(self, known, seen):
        expected = self.expected(known)
        for item in sorted(expected.keys() | seen.items, key=lambda item: (" " in item, item)):
            places, wanted, fact = seen.places.get(item, []), expected.get(item, False), subject(item)
            if (
                fact in self.unchecked
                or (fact != item and fact not in seen.items)
                or (item.startswith(MARKS) and fact in self.unmarked)
            ):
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

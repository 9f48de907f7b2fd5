"""An entity reduced to hashes: enough to be the base of a merge, with no text for a purge to remove."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from gitmem.model.diff import hunks, note_lines
from gitmem.model.entity import Entity, Fact, Property

_Keyed = TypeVar("_Keyed", Fact, Property)

_LENGTH = 8
_UNKNOWN = "\ud800"  # stands for a text that neither side has any longer, and is in none that can be stored


class Outline(NamedTuple):
    """Holds a hash of each part, one after another. A fact or a property has one of its key, then one of its whole."""

    type: str
    lines: str
    facts: str
    relations: str
    properties: str

    @property
    def content(self) -> str:
        """Return what stands for all but the front matter. It is empty for an entity that holds nothing."""
        return self.lines + self.facts + self.relations


def name_hash(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]


def short_hash(*texts: object) -> str:
    return name_hash("\0".join(map(str, texts)))[:_LENGTH]


def outline_of(entity: Entity) -> Outline:
    return Outline(
        short_hash(entity.type),
        "".join(map(short_hash, note_lines(entity.note))),
        "".join(short_hash(fact.text) + _whole(fact) for fact in entity.facts),
        "".join(map(_whole, entity.relations)),
        "".join(short_hash(entry.key) + _whole(entry) for entry in entity.properties),
    )


def filled_in(outline: Outline, ours: Entity, theirs: Entity) -> Entity:
    """Return the entity that was outlined, under our name, with each text taken from the side that still has it."""
    lines = {short_hash(line): line for side in (ours, theirs) for line in note_lines(side.note)}
    relations = {_whole(relation): relation for side in (ours, theirs) for relation in side.relations}
    properties = (*ours.properties, *theirs.properties)
    return replace(
        ours,
        type=next((side.type for side in (ours, theirs) if short_hash(side.type) == outline.type), _UNKNOWN),
        note="\n".join(lines.get(key, _UNKNOWN + key) for key in _hashes(outline.lines)),
        facts=tuple(_keyed(outline.facts, (*ours.facts, *theirs.facts), lambda fact: Fact(fact.text))),
        relations=tuple(relations[key] for key in _hashes(outline.relations) if key in relations),
        properties=tuple(_keyed(outline.properties, properties, lambda entry: Property(entry.key, _UNKNOWN))),
        stored=b"",
    )


def new_hashes(old: Entity, new: Entity) -> Iterator[tuple[str, str]]:
    """Yield each run of hashes that stands for something which `new` has replaced or lost, with its replacement."""
    if old.name != new.name:
        yield name_hash(old.name), name_hash(new.name)
    for was, now, width in zip(outline_of(old), outline_of(new), (1, 1, 2, 1, 2), strict=True):
        before, after = (_hashes(joined, width * _LENGTH) for joined in (was, now))
        for hunk in hunks(before, after):
            if len(hunk.lines) == hunk.end - hunk.start:
                yield from zip(before[hunk.start : hunk.end], hunk.lines, strict=True)
            elif hunk.end > hunk.start:
                yield "".join(before[hunk.start : hunk.end]), "".join(hunk.lines)


def _whole(item: Iterable[object]) -> str:
    """Hash the fields that are set, so that a field which a later release adds changes no hash."""
    return short_hash(*(f"{number}:{value}" for number, value in enumerate(item) if value))


def _hashes(joined: str, length: int = _LENGTH) -> list[str]:
    return [joined[start : start + length] for start in range(0, len(joined), length)]


def _keyed(joined: str, known: tuple[_Keyed, ...], changed: Callable[[_Keyed], _Keyed]) -> Iterator[_Keyed]:
    """Yield the items that were outlined. One that both sides have changed since is stood in for."""
    by_key, by_whole = {short_hash(item[0]): item for item in known}, {_whole(item): item for item in known}
    hashes = _hashes(joined)
    for key, whole in zip(hashes[::2], hashes[1::2], strict=True):
        if key in by_key:
            yield by_whole.get(whole) or changed(by_key[key])

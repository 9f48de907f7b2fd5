"""The parts of an entity that have a history of their own: existence, properties, passages, facts, relations."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gitmem.model.cutting.blocks import blocks
from gitmem.model.entity import Entity, Fact, Property, Relation, Side, real, without_shared_facts
from gitmem.model.facts import FACT_TYPE
from gitmem.model.history import effects
from gitmem.model.identity.pairing import pair
from gitmem.model.notes import is_core

EXISTENCE = 0


def key(*parts: str) -> int:
    """Return a 64-bit hash of the parts, signed as SQLite stores it."""
    text = ""
    for part in parts:
        text += f"{len(part)}:{part}"
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


NAME, CORE = key("name"), key("core")  # the items that stand for its name, and for all of a core note


def fact_key(text: str) -> int:
    return key("fact", text)


def relation_key(relation: Relation) -> int:
    return key("relation", *relation)


def property_key(entry: Property) -> int:
    return key("property", entry.lines)


def passage_key(text: str) -> int:
    return key("passage", text)


def passages(note: str) -> list[str]:
    """List the texts of a note's blocks, without repeats."""
    return list(dict.fromkeys(block.text for block in blocks(note))) if note else []


class Event(NamedTuple):
    name: str
    entity: str  # its own id
    item: int
    text: str
    effect: int  # the bits of `effects`
    former: int | None = None  # the fact that this one was, before a correction or a rename


def items(entity: Entity | None) -> dict[int, tuple[str, object]]:
    """Return each item's text and state by its key, in the file's order."""
    if entity is None:
        return {}
    found: dict[int, tuple[str, object]] = {EXISTENCE: ("", True)} if real(entity) else {}
    found.update((property_key(entry), (entry.lines, True)) for entry in entity.properties)
    found.update((passage_key(text), (text, True)) for text in passages(entity.note))
    found.update((fact_key(fact.text), (fact.text, fact)) for fact in entity.facts)
    found.update((relation_key(relation), (" ".join(relation), True)) for relation in entity.relations)
    return found


def changed(before: Side, after: Side) -> Iterator[Event]:
    """Yield an event for each item that was added, altered or removed. A rename alters only the name."""
    pairs = pair(before, after)
    earlier = {new: before[old] for old, new in pairs.items()}
    versions: list[tuple[Entity | None, Entity | None]] = [(old, None) for n, old in before.items() if n not in pairs]
    for was, now in sorted([*versions, *((earlier.get(name), new) for name, new in after.items())], key=_order):
        name, own = (latest := now or was or Entity("")).name, latest.identity[0]
        if was and was.name != name:
            says_otherwise = latest.type != FACT_TYPE and any(map(_is_pinned, latest.facts))
            yield Event(
                name, own, NAME, f"{was.name} {name}", effects.CHANGED | (effects.PINNED if says_otherwise else 0)
            )
        if is_core(now) and not (was and (was.name, was.note) == (name, latest.note)):
            yield Event(name, own, CORE, "", effects.PINNED | effects.IN_CORE)
        elif is_core(was) and not is_core(now):
            yield Event(name, own, CORE, "", effects.UNPINNED)
        if was and now:
            # Hashing the facts that stay would make a write cost what the entity holds.
            was, now = without_shared_facts(was, now)
            same = set(was.facts).intersection(now.facts)
            was, now = (replace(one, facts=tuple(f for f in one.facts if f not in same)) for one in (was, now))
        old, new = items(was), items(now)
        for item, (text, _) in (new | old).items():
            if not old or old.get(item) != new.get(item):
                effect = _effect(old.get(item), new.get(item))
                yield Event(name, own, item, name if item == EXISTENCE else text, effect)


def _effect(old: tuple[str, object] | None, new: tuple[str, object] | None) -> int:
    was, now = (side[1] if side and isinstance(side[1], Fact) else None for side in (old, new))
    if now and now.tier == "tentative" and not now.retracted and not (was and was.tier != "tentative"):
        return effects.GUESSED
    effect = effects.CHANGED if old and new else effects.ADDED if new else effects.REMOVED
    if was and now and (now.retracted > was.retracted or now.until not in ("", was.until)):
        effect |= effects.RETRACTED
    if _is_pinned(now) and not _is_pinned(was):
        return effect | effects.PINNED | (effects.PIN_KEPT if was and was.tier == "working" else 0)
    return effect | (effects.UNPINNED if _is_pinned(was) and not _is_pinned(now) else 0)


def _is_pinned(fact: Fact | None) -> bool:
    return bool(fact and fact.trusted and fact.tier == "working")


def _order(versions: tuple[Entity | None, Entity | None]) -> tuple[str, bool]:
    was, now = versions
    return (now or was or Entity("")).name, now is not None

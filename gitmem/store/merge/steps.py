"""What single commits added to entities, removed from them and corrected in them."""

from dataclasses import dataclass, field

from gitmem.model.entity import Entities, Entity, Fact, Relation
from gitmem.model.identity.pairing import predecessors

# A part of an entity: its kind, and its text or relation.
Part = tuple[str, str | Relation]
EXISTENCE: Part = ("entity", "")
PartsByKeys = list[tuple[set[str], set[Part]]]  # some parts of each entity, with what it is known by

_MARK = "mark"  # the first word of the kind of a fact's mark, which goes on with the field and its value
_PLAIN = Fact("")
_MARKED_FIELDS = ("retracted", "tier", "until", "when", "files")


def mark_parts(fact: Fact) -> dict[Part, str]:
    """Return each mark that a fact has, with its field."""
    values = {field: getattr(fact, field) for field in _MARKED_FIELDS} if fact[1:] != _PLAIN[1:] else {}
    return {
        (f"{_MARK} {one} {value}", fact.text): one for one, value in values.items() if value != getattr(_PLAIN, one)
    }


def is_mark(part: Part) -> bool:
    return part[0].startswith(_MARK)


def parts_of(entity: Entity | None) -> set[Part]:
    if entity is None:
        return set()
    found: set[Part] = set() if entity.placeholder else {EXISTENCE}
    found.update(("line", line) for line in entity.note.split("\n") if line.strip())
    found.update(("fact", fact.text) for fact in entity.facts)
    found.update(mark for fact in entity.facts for mark in mark_parts(fact))
    found.update(("relation", relation) for relation in entity.relations)
    return found


@dataclass
class Step:
    """What one commit did to the entities of one of its parents."""

    renames: bool = False
    added: PartsByKeys = field(default_factory=list)
    removed: PartsByKeys = field(default_factory=list)
    exchanged: list[tuple[set[str], str, str]] = field(default_factory=list)  # an entity's one old and one new fact


def _keys(entity: Entity) -> set[str]:
    """Return an entity's ids. One whose file has none goes by its names too, as a rebase gives its copy other ids."""
    return {*entity.identity, *(() if entity.written_ids else entity.names)}


def step_between(before: Entities, after: Entities) -> Step:
    step, origins = Step(), predecessors(before, after)
    heirs = {old: after[new] for new, olds in origins.items() for old in olds}
    for name, old in before.items():
        step.renames |= name not in heirs or heirs[name].name != name
        if removed := parts_of(old) - parts_of(heirs.get(name)):
            step.removed.append((_keys(old), removed))
    for name, entity in after.items():
        olds = [before[old] for old in origins.get(name, ())]
        if added := parts_of(entity).difference(*map(parts_of, olds)):
            step.added.append((_keys(entity), added))
            had, has = {fact.text for old in olds for fact in old.facts}, {fact.text for fact in entity.facts}
            if len(had - has) == len(has - had) == 1:
                step.exchanged.append((_keys(entity), min(had - has), min(has - had)))
    return step

"""The difference between two states of memory, in memory's own terms."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from gitmem.model.diff import hunks, note_lines
from gitmem.model.entity import Entity, Fact, Relation, Side, real, without_shared_facts
from gitmem.model.identity.pairing import pair
from gitmem.model.text import count, one_line, shorten, to_json
from gitmem.model.tiers import spoken

Status = Literal["created", "deleted", "renamed", "changed"]


@dataclass(frozen=True, slots=True)
class Change:
    """What happened to one entity. `before` and `after` are None where it did not exist."""

    name: str
    before: Entity | None
    after: Entity | None
    facts_added: list[Fact]
    facts_removed: list[Fact]
    facts_changed: list[tuple[Fact, Fact]]
    relations_added: list[Relation]
    relations_removed: list[Relation]
    lines_added: list[str]
    lines_removed: list[str]

    @property
    def status(self) -> Status:
        if self.before and self.after:
            return "changed" if self.before.name == self.after.name else "renamed"
        return "deleted" if self.before else "created" if self.after else "changed"

    @property
    def takes_away(self) -> bool:
        retracts = any(new.retracted and not old.retracted for old, new in self.facts_changed)
        removes = any((self.facts_removed, self.relations_removed, self.lines_removed))
        return self.status == "deleted" or retracts or removes

    @property
    def fields(self) -> dict[str, tuple[str, str]]:
        """Return the old and new value of the name, type, path and each property, where they changed."""
        if not (self.before and self.after):
            return {}
        old, new = (
            {f"property {key}": lines for key, lines in entity.properties}
            | {"name": entity.name, "type": entity.type, "path": entity.path}
            for entity in (self.before, self.after)
        )
        pairs = {key: (old.get(key, ""), new.get(key, "")) for key in old | new}
        return {key: values for key, values in pairs.items() if values[0] != values[1]}


def compare(before: Side, after: Side) -> list[Change]:
    pairs = pair(before, after)
    versions = [(old, after[pairs[name]] if name in pairs else None) for name, old in before.items()]
    changes = [_change(old, new) for old, new in versions if old != new]
    changes += [_change(None, after[name]) for name in after.keys() - pairs.values()]
    return sorted(changes, key=lambda change: (change.name, change.after is not None))


def _change(before: Entity | None, after: Entity | None) -> Change:
    old, new = without_shared_facts(before, after) if before and after else (before or Entity(""), after or Entity(""))
    old_facts, new_facts = ({fact.text: fact for fact in entity.facts} for entity in (old, new))
    old_relations, new_relations = set(old.relations), set(new.relations)
    old_lines = note_lines(old.note)
    edits = list(hunks(old_lines, note_lines(new.note))) if old.note != new.note else []
    return Change(
        name=new.name if after else old.name,
        before=real(before),
        after=real(after),
        facts_added=[fact for fact in new.facts if fact.text not in old_facts],
        facts_removed=[fact for fact in old.facts if fact.text not in new_facts],
        facts_changed=[(f, new_facts[f.text]) for f in old.facts if new_facts.get(f.text, f) != f],
        relations_added=[relation for relation in new.relations if relation not in old_relations],
        relations_removed=[relation for relation in old.relations if relation not in new_relations],
        lines_added=[line for hunk in edits for line in hunk.lines],
        lines_removed=[line for hunk in edits for line in old_lines[hunk.start : hunk.end]],
    )


def losses_first(changes: Iterable[Change]) -> list[Change]:
    """Sort the deleted entities first, and then those that lose something."""
    return sorted(changes, key=lambda change: (change.status != "deleted", not change.takes_away))


def digest(changes: Iterable[Change]) -> str:
    """Return a hash of the changes as a person reads them."""
    read = ((change.name, change.status, *lines_of(change)) for change in changes)
    return hashlib.sha256(ascii(list(read)).encode()).hexdigest()[:32]


def summarise(changes: list[Change]) -> str:
    """Return a commit's subject, such as "Add 2 observations to Alice"."""
    statuses = {change.status for change in changes} - {"changed"}
    if len(statuses) == 1:
        (status,) = statuses
        verb = {"created": "Create", "deleted": "Delete", "renamed": "Rename"}[status]
        main = [change for change in changes if change.status == status]
        if status == "renamed" and len(main) == 1 and main[0].before:
            return f"Rename {_label(main[0].before.name)} to {_label(main[0].name)}"
        return f"{verb} {_names(main)}"
    kinds = {
        ("Add", "observation", "to"): sum(len(change.facts_added) for change in changes),
        ("Remove", "observation", "from"): sum(len(change.facts_removed) for change in changes),
        ("Update", "observation", "of"): sum(len(change.facts_changed) for change in changes),
        ("Add", "relation", "from"): sum(len(change.relations_added) for change in changes),
        ("Remove", "relation", "from"): sum(len(change.relations_removed) for change in changes),
    }
    present = [(words, number) for words, number in kinds.items() if number]
    if len(present) == 1 and not statuses and not any(c.lines_added or c.lines_removed for c in changes):
        (((verb, noun, preposition), number),) = present
        return f"{verb} {count(number, noun)} {preposition} {_names(changes)}"
    return f"Edit {_names(changes)}" if changes else "Reformat files"


def _names(changes: list[Change]) -> str:
    if len(changes) > 2:
        return count(len(changes), "entity")
    return " and ".join(_label(change.name) for change in changes)


def _label(name: str) -> str:
    return one_line(shorten(name, 40))


def lines_of(change: Change) -> Iterator[tuple[str, str]]:
    """Yield the change as a person reads it, each line with its sign: "+", "-" or "~"."""
    for key, (old, new) in change.fields.items():
        yield "~", f"{key}: {old or '(none)'} -> {new or '(none)'}"
    if not (change.before and change.after):
        for sign, entity in (("-", change.before), ("+", change.after)):
            yield from ((sign, f"front matter: {lines.strip()}") for _, lines in (entity.properties if entity else ()))
    for sign, lines, facts, relations in (
        ("-", change.lines_removed, change.facts_removed, change.relations_removed),
        ("+", change.lines_added, change.facts_added, change.relations_added),
    ):
        yield from ((sign, f"note: {line}") for line in lines)
        yield from ((sign, f.text if f == Fact(f.text, time=f.time) else f"{f.text} ({marks_of(f)})") for f in facts)
        yield from ((sign, f"{kind} [[{target}]]") for kind, target in relations)
    for was, now in change.facts_changed:
        marks = "stated again" if marks_of(was) == marks_of(now) else f"{marks_of(was)} -> {marks_of(now)}"
        yield "~", f"{now.text} ({marks})"


def marks_of(fact: Fact) -> str:
    until, source = fact.until and f"until {fact.until}", fact.source and f"from {fact.source}"
    cues = fact.when and f"when {to_json(fact.when)}", f"for {' '.join(fact.files)}" if fact.files else ""
    state = spoken(fact.tier), "retracted" if fact.retracted else ""
    return ", ".join(filter(None, (*state, until, *cues, *fact.unknown_marks, source)))

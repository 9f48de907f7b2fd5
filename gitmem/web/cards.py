"""The sides of an item in Review, each with all that a person needs to choose: its marks, and the text around it."""

from collections.abc import Iterable, Sequence

from gitmem.memory import browse, fact_lists
from gitmem.memory.upkeep.sides import ConflictSide
from gitmem.model.diff import note_lines
from gitmem.model.entity import Fact
from gitmem.model.facts import SearchEntry
from gitmem.model.text import Json, count, shorten
from gitmem.model.tiers import spoken
from gitmem.store.scope import Scope
from gitmem.web.serialize import CONTEXT, of_entry

_LOST_PIN = "Keeping this side alone loses the pin of: {}"


def of_facts(scope: Scope, entries: Sequence[SearchEntry]) -> list[Json]:
    """Describe a guess, a stale fact, or two facts that are at odds."""

    def side(entry: SearchEntry) -> Json:
        warnings = [f"Confirming it retracts: {old.text}" for old in fact_lists.predecessors(scope, entry)]
        if entry.tier != "working":
            warnings += [_LOST_PIN.format(other.text) for other in entries if other.tier == "working"]
        saved = browse.saved_by(scope, entry)
        return {
            "lines": [entry.text],
            "fact": {"id": entry.id, "written": entry.text},
            "entity": entry.about,
            "marks": _marks(entry, entry.patterns),
            "warnings": warnings,
            "source": shorten(entry.source, 200),
            "by": saved and of_entry(saved),
        }

    return list(map(side, entries))


def of_twins(scope: Scope, names: Sequence[str]) -> list[Json]:
    """Describe entities whose names look alike. Their files tell them apart."""
    return [
        {
            "lines": [shorten(text, 200) for text in (one.observations or [one.note])[:3] if text],
            "entity": one.name,
            "marks": [one.path, count(len(one.observations), "fact")],
        }
        for one in browse.entities_named(scope, names)
    ]


def of_conflict(scope: Scope, both: Sequence[ConflictSide]) -> list[Json]:
    """Describe a conflict's sides. One person may have written both, so each says where it was written."""
    made_here = browse.made_here(scope) if both else set()

    def side(own: ConflictSide, other: ConflictSide) -> Json:
        before, after = _around(own, other)
        ours, theirs = sorted(_facts_of(own) - _facts_of(other)), sorted(_facts_of(other) - _facts_of(own))
        lost = [] if any(map(_is_pinned, ours)) else filter(_is_pinned, theirs)
        return {
            "origin": "Written on this machine" if own.written.commit in made_here else "Written elsewhere",
            "before": before,
            "lines": own.lines,
            "after": after,
            "deleted": not own.entities,
            "marks": list(dict.fromkeys(mark for fact in ours for mark in _marks(fact, fact.files))),
            "warnings": [_LOST_PIN.format(fact.text) for fact in lost],
            "by": of_entry(own.written),
        }

    return [side(own, other) for own, other in zip(both, reversed(both), strict=True)]


def _around(own: ConflictSide, other: ConflictSide) -> tuple[list[str], list[str]]:
    """Return the lines of the note before and after the disputed ones, which one side may lack."""
    for side in (own, other):
        for entity in side.entities.values():
            lines = [line for line in note_lines(entity.note) if line.strip()]
            if places := [number for number, line in enumerate(lines) if line in side.lines]:
                return lines[max(places[0] - CONTEXT, 0) : places[0]], lines[places[-1] + 1 :][:CONTEXT]
    return [], []


def _facts_of(side: ConflictSide) -> set[Fact]:
    return {fact._replace(time="") for entity in side.entities.values() for fact in entity.facts}


def _is_pinned(fact: Fact) -> bool:
    return fact.trusted and fact.tier == "working"


def _marks(fact: Fact | SearchEntry, files: Iterable[str]) -> list[str]:
    marks = [
        "retracted" if fact.retracted else spoken(fact.tier),
        fact.until and f"until {fact.until}",
        fact.when and f"when: {shorten(fact.when, 200)}",
        *(f"for {pattern}" for pattern in files),
    ]
    return list(filter(None, marks))

"""Who wrote each part of an entity."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cache
from typing import Literal, NamedTuple

from gitmem.cache.view import View
from gitmem.memory import graph
from gitmem.model import notes
from gitmem.model.diff import hunks
from gitmem.model.entity import Entity, Fact, Relation, without_shared_facts
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.markdown import links
from gitmem.model.text import fold
from gitmem.store.scope import reads


class Blamed(NamedTuple):
    kind: Literal["note", "observation", "relation"]
    item: tuple[int, str] | Fact | Relation  # a note's line comes with its number
    entry: LogEntry


class _Version(NamedTuple):
    """An entity with every link and relation under its target's present name, so that a rename changes nothing."""

    lines: list[str]
    items: list[Hashable]


@reads
def blame_entity(view: View, name: str) -> list[Blamed]:
    """Credit each part to the newest commit that has it while no parent does, under any of the entity's names.

    The cost follows this entity's history, not the scope's.
    """
    entity = graph.require(view, name)
    present, names = _version(view, entity, view.resolve("HEAD")), view.history.names_of(name)
    lines: dict[int, LogEntry] = {}
    items: dict[Hashable, LogEntry] = {}
    wanted, entries = set(present.items), list(view.history.select(name=name))
    for entry in entries:
        if len(lines) == len(present.lines) and len(items) == len(wanted):
            break
        versions, parents = _step(view, entry, names)
        for version in versions:
            for item in wanted.intersection(version.items).difference(*(old.items for old in parents)):
                items.setdefault(item, entry)
            inherited = {new for old in parents for new in _same_lines(old.lines, version.lines).values()}
            for then, now in _same_lines(version.lines, present.lines).items():
                if then not in inherited:
                    lines.setdefault(now, entry)
    # A line that only moved cannot be traced by position, and goes to the oldest commit that has its text.
    moved = {number: line for number, line in enumerate(present.lines) if number not in lines}
    oldest = _first_with(view, set(moved.values()), entries, names)
    lines |= {number: oldest.get(line, entries[0]) for number, line in moved.items()}
    listed: list[Fact | Relation] = [*entity.facts, *entity.relations]
    return [
        *(Blamed("note", (n + 1, text), lines[n]) for n, text in enumerate(notes.lines(entity.note))),
        *(
            Blamed("observation" if isinstance(item, Fact) else "relation", item, items.get(key, entries[0]))
            for item, key in zip(listed, present.items, strict=True)
        ),
    ]


def _step(view: View, entry: LogEntry, names: dict[str, int]) -> tuple[list[_Version], list[_Version]]:
    """Return the entity's versions in a commit and in its parents. Of a plain change, return only what differs."""
    new = [(entity, entry) for entity in _entities(view, entry.commit, names, entry)]
    parents = view.ancestry.parents(entry.commit)
    old = [(entity, view.resolve(parent)) for parent in parents for entity in _entities(view, parent, names, entry)]
    if len(new) == len(old) == len(parents) == 1 and not view.history.renames_in(entry):
        was, now = without_shared_facts(old[0][0], new[0][0])
        if was.note == now.note:
            was, now = replace(was, note=""), replace(now, note="")
        old, new = [(was, old[0][1])], [(now, entry)]
    return [_version(view, *one) for one in new], [_version(view, *one) for one in old]


def _first_with(view: View, lines: set[str], entries: list[LogEntry], names: dict[str, int]) -> dict[str, LogEntry]:
    """Map each line to the oldest of the commits whose note has it."""
    found: dict[str, LogEntry] = {}
    for entry in reversed(entries):
        for entity in _entities(view, entry.commit, names, entry) if len(found) < len(lines) else ():
            found = dict.fromkeys(lines.intersection(_version(view, entity, entry).lines), entry) | found
    return found


def _entities(view: View, commit: str, names: dict[str, int], entry: LogEntry) -> list[Entity]:
    snapshot = view.snapshot(commit)
    return [entity for name, until in names.items() if entry.depth <= until and (entity := snapshot.get(name))]


def _version(view: View, entity: Entity, entry: LogEntry) -> _Version:
    @cache
    def now(name: str) -> str:
        return view.name_now(name, entry)

    def steady(text: str) -> str:
        def target(written: str) -> str:
            name, mark, heading = written.partition("#")
            return fold(now(name.rpartition("/")[2])) + mark + heading

        return links.rewrite(text, target)

    relations = (Relation(kind, now(target)) for kind, target in entity.relations)
    return _Version(notes.lines(steady(entity.note)), [*(steady(fact.text) for fact in entity.facts), *relations])


def _same_lines(old: list[str], new: list[str]) -> dict[int, int]:
    """Map the old number of each line that stayed to its new number."""
    same: dict[int, int] = {}
    start = shift = 0
    for hunk in hunks(old, new):
        same.update((n, n + shift) for n in range(start, hunk.start))
        start, shift = hunk.end, shift + len(hunk.lines) - (hunk.end - hunk.start)
    return same | {n: n + shift for n in range(start, len(old))}

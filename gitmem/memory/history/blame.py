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
from gitmem.model.identity.ids import plain_name
from gitmem.model.markdown import links
from gitmem.model.text import fold
from gitmem.store.scope import reads


class Blamed(NamedTuple):
    kind: Literal["note", "observation", "relation"]
    item: tuple[int, str] | Fact | Relation  # a note's line comes with its number
    entry: LogEntry


class _Known(NamedTuple):
    ids: tuple[str, ...]
    names: set[str]


class _Version(NamedTuple):
    """An entity with every link and relation under its target's present name, so that a rename changes nothing."""

    lines: list[str]
    items: list[Hashable]


@reads
def blame_entity(view: View, name: str) -> list[Blamed]:
    """Credit each part to the newest commit that has it while no parent does.

    What an undo has brought back goes to whoever had written it.
    The cost follows this entity's history, not the scope's.
    """
    entity = graph.require(view, name)
    present = _version(view, entity, view.resolve("HEAD"))
    known = _Known(entity.ids, view.identities.names_of(entity.ids))
    lines: dict[int, LogEntry] = {}
    items: dict[Hashable, LogEntry] = {}
    wanted, entries = set(present.items), list(view.history.select(entity.ids))
    entries.sort(key=lambda entry: entry.message.takes_back)
    for entry in entries:
        if len(lines) == len(present.lines) and len(items) == len(wanted):
            break
        versions, parents = _step(view, entry, known)
        for version in versions:
            for item in wanted.intersection(version.items).difference(*(old.items for old in parents)):
                items.setdefault(item, entry)
            inherited = {new for old in parents for new in _same_lines(old.lines, version.lines).values()}
            for then, now in _same_lines(version.lines, present.lines).items():
                if then not in inherited:
                    lines.setdefault(now, entry)
    # A line that only moved cannot be traced by position, and goes to the oldest commit that has its text.
    moved = {number: line for number, line in enumerate(present.lines) if number not in lines}
    oldest = _first_with(view, set(moved.values()), entries, known)
    lines |= {number: oldest.get(line, entries[0]) for number, line in moved.items()}
    listed: list[Fact | Relation] = [*entity.facts, *entity.relations]
    return [
        *(Blamed("note", (n + 1, text), lines[n]) for n, text in enumerate(notes.lines(entity.note))),
        *(
            Blamed("observation" if isinstance(item, Fact) else "relation", item, items.get(key, entries[0]))
            for item, key in zip(listed, present.items, strict=True)
        ),
    ]


def _step(view: View, entry: LogEntry, known: _Known) -> tuple[list[_Version], list[_Version]]:
    """Return the entity's versions in a commit and in its parents. Of a plain change, return only what differs."""
    new = [(entity, entry) for entity in _entities(view, entry.commit, known)]
    parents = view.ancestry.parents(entry.commit)
    old = [(entity, view.resolve(parent)) for parent in parents for entity in _entities(view, parent, known)]
    if len(new) == len(old) == len(parents) == 1 and new[0][0].name == old[0][0].name:
        was, now = without_shared_facts(old[0][0], new[0][0])
        if was.note == now.note:
            was, now = replace(was, note=""), replace(now, note="")
        old, new = [(was, old[0][1])], [(now, entry)]
    return [_version(view, *one) for one in new], [_version(view, *one) for one in old]


def _first_with(view: View, lines: set[str], entries: list[LogEntry], known: _Known) -> dict[str, LogEntry]:
    """Map each line to the oldest of the commits whose note has it."""
    found: dict[str, LogEntry] = {}
    for entry in reversed(entries):
        if len(found) < len(lines):
            for entity in _entities(view, entry.commit, known):
                found = dict.fromkeys(lines.intersection(_version(view, entity, entry).lines), entry) | found
    return found


def _entities(view: View, commit: str, known: _Known) -> list[Entity]:
    """List the entity at a commit, and those that have been merged into it since."""
    found = map(view.snapshot(commit).get, sorted(known.names))
    return [entity for entity in found if entity and not set(known.ids).isdisjoint(entity.ids)]


def _version(view: View, entity: Entity, entry: LogEntry) -> _Version:
    @cache
    def now(name: str) -> str:
        """Find what a link meant. One that was written before its target means whoever came to have that name."""
        if not view.history.lives.renamed_with(name):
            return name
        if view.snapshot(entry.commit).get(name):
            return view.name_now(name, entry)
        later = [one for one in view.history.log(name) if one.depth > entry.depth]
        return view.name_now(name, later[-1]) if later else name

    def steady(text: str) -> str:
        def target(written: str) -> str:
            name, mark, heading = written.partition("#")
            return fold(plain_name(now(name.rpartition("/")[2]))) + mark + heading

        return links.rewrite(text, target)

    relations = (Relation(kind, plain_name(now(target))) for kind, target in entity.relations)
    return _Version(notes.lines(steady(entity.note)), [*(steady(fact.text) for fact in entity.facts), *relations])


def _same_lines(old: list[str], new: list[str]) -> dict[int, int]:
    """Map the old number of each line that stayed to its new number."""
    same: dict[int, int] = {}
    start = shift = 0
    for hunk in hunks(old, new):
        same.update((n, n + shift) for n in range(start, hunk.start))
        start, shift = hunk.end, shift + len(hunk.lines) - (hunk.end - hunk.start)
    return same | {n: n + shift for n in range(start, len(old))}

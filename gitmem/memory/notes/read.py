"""Reading notes, with the notes that they link to."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

from gitmem.cache.tables.notes import Note
from gitmem.cache.view import View
from gitmem.errors import BadInput
from gitmem.memory.graph import missing
from gitmem.model import limits, notes
from gitmem.model.entity import Entity
from gitmem.model.markdown import links
from gitmem.store.scope import Scope, reads


class Document(NamedTuple):
    name: str
    version: str
    text: str
    note_length: int  # the rest of the text is observations and relations


class Backlinks(NamedTuple):
    name: str
    links: list[str]
    relations: list[tuple[str, str]]  # each source and type


@reads
def read_note(view: View, name: str, depth: int = 0, numbered: bool = False) -> Document:
    """Read a note. Each linked note's text follows the line that links to it, down to `depth`, and only once."""
    if depth > limits.EXPANSION_DEPTH:
        raise BadInput(f"The depth is {depth}; the limit is {limits.EXPANSION_DEPTH}.", "Expand fewer levels.")
    entity = _find(view, name)
    text = _render(entity, _expansions(view, entity, depth), numbered)
    shown = tuple(r for r in entity.relations if not view.graph.is_hidden(r.target))
    details = notes.details(replace(entity, relations=shown))
    return Document(entity.name, notes.version(entity), text + details, len(text))


@reads
def find_backlinks(view: View, name: str) -> Backlinks:
    target = _find(view, name).name
    edges = sorted(view.graph.shown(view.graph.edges_to([target])))
    sources = [source for source in view.notes.linking_to(target) if source != target]
    return Backlinks(target, sources, [(edge.source, edge.type) for edge in edges])


def list_notes(scope: Scope, start: str, limit: int) -> list[Note]:
    return scope.read(lambda view: view.notes.listed(start, limit))


def _linked(view: View, target: str) -> Entity | None:
    resolved = view.notes.resolve(target)
    return view.present.get(resolved.handle.name) if resolved else None


def _find(view: View, name: str) -> Entity:
    limits.check_name(name)
    entity = _linked(view, name)
    if entity is None:
        raise missing(view, name, otherwise="Check the name, or create the note.")
    return entity


_Expansions = dict[tuple[str, int], list[Entity]]  # by the linking note and its line's index


def _expansions(view: View, root: Entity, depth: int) -> _Expansions:
    """Find the notes to expand, breadth first, so that each is shown where most of its own links still fit."""
    found: _Expansions = {}
    seen, queue = {root.name}, deque([(root, 0)])
    while queue and queue[0][1] < depth:
        entity, level = queue.popleft()
        line = counted = 0
        for link in links.find(entity.note, entity.path):
            line, counted = line + entity.note.count("\n", counted, link.start), link.start
            if (target := _linked(view, link.target)) and target.name not in seen:
                seen.add(target.name)
                found.setdefault((entity.name, line), []).append(target)
                queue.append((target, level + 1))
    return found


def _render(entity: Entity, expansions: _Expansions, numbered: bool = False) -> str:
    shown = []
    for index, line in enumerate(notes.lines(entity.note)):
        shown.append(f"{index + 1}| {line}" if numbered else line)
        for target in expansions.get((entity.name, index), ()):
            shown.append(notes.expansion(target.name, _render(target, expansions)))
    return notes.with_lines(entity.note, shown)

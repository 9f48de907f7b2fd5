"""Looking around a scope: one entity with its versions, lists of entities, and an entity's neighbours."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import NotFound
from gitmem.memory import graph
from gitmem.memory.history.lives import find_life
from gitmem.memory.history.restore import list_deleted
from gitmem.memory.recall.search import best_entries
from gitmem.model import limits
from gitmem.model.entity import Edge, Entity, real
from gitmem.model.facts import SearchEntry, is_hidden
from gitmem.model.history import items
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.markdown import links
from gitmem.model.text import shorten
from gitmem.store.scope import Scope, reads

_LATEST_COMMITS = 200


class EntityVersion(NamedTuple):
    entity: Entity
    at: str | None  # the commit that it is taken from; None for the present
    log: list[LogEntry]
    is_deleted: bool
    renamed_to: list[str]
    leading_here: list[tuple[str, str]]  # each link's or relation's type, and its source


class Neighbourhood(NamedTuple):
    types: dict[str, str | None]  # by name
    edges: list[Edge]  # a link has no type
    is_cut: bool


def counts(scope: Scope) -> tuple[int, int, list[str]]:
    """Return how many entities and tentative facts the scope has, and which clients have written to it."""
    return scope.read(lambda view: (view.graph.size(), view.search.tentative(), sorted(view.history.clients())))


def names_from(scope: Scope, start: str, most: int, with_deleted: bool = False) -> list[str]:
    deleted = [label for label, _ in list_deleted(scope, most)] if with_deleted else []
    return scope.read(lambda view: view.graph.names_from(start, most)) + deleted


def types(scope: Scope, most: int) -> list[tuple[str, int]]:
    return scope.read(lambda view: view.graph.types(most))


@reads
def names_like(view: View, typed: str, most: int) -> list[str]:
    """List the names that may be meant by what someone has typed. One that is in history is listed first."""
    exact = [typed] if view.history.log(typed, 1) else []
    found = list(dict.fromkeys([*exact, *view.graph.names_with(typed, most)]))
    return (found or view.graph.near(typed))[:most]


@reads
def first_lines(view: View, names: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Return each name with the entity's first facts, or the start of its note."""
    entities = (view.present.get(name) or Entity(name) for name in names)
    return [
        (one.name, [shorten(text, 200) for text in (one.observations or [one.note])[:3] if text]) for one in entities
    ]


@reads
def saved_by(view: View, entry: SearchEntry) -> LogEntry | None:
    """Return the commit that first gave a fact to its entity."""
    return view.history.first_change(entry.entity, items.fact_key(entry.text))


def names_changed_since(scope: Scope, commit: str | None) -> tuple[set[str], set[str]]:
    """Return the names of the entities that differ from those of a commit: as they were, and as they are."""
    before, after = scope.read(lambda view: view.changes(commit if commit in view.history else None, view.tip))
    return set(before), set(after)


def link_target(scope: Scope, path: str, written: str) -> str | None:
    """Return the entity that a link in the file `path` leads to."""
    is_markdown = written.startswith(links.AS_FILE)
    target = links.of_markdown(written[1:], path) if is_markdown else links.of_wikilink(written, path)
    resolved = scope.read(lambda view: view.notes.resolve(target)) if target else None
    return resolved.handle.name if resolved else None


@reads
def entity_version(view: View, name: str, revision: str | None, most_commits: int, most_links: int) -> EntityVersion:
    """Find an entity as it is, as it was at a revision, or as it last was if it has been deleted."""
    life = find_life(view, name)
    log = list(islice(view.history.select(life.ids), most_commits))
    at = view.resolve(revision).commit if revision else life.commit if life.deletion else None
    then = view.snapshot(at)
    shown = real(view.identities.holder(then, life.ids) or then.get(name) if at else life.entity)
    if shown is None:
        raise NotFound(f"{name} did not exist then.", "Choose another version.")
    now = (life.host or life.entity).name
    renamed = [] if life.deletion or now == name else [now]
    if renamed and not at:  # it is shown as it last was under this name
        at = next((one.parent for one in view.history.log(name) if view.snapshot(one.parent).get(name)), None)
        shown = real(view.snapshot(at).get(name)) or shown
    leading = [("links here", source) for source in view.notes.linking_to(name)[:most_links] if source != name]
    leading += [(edge.type, edge.source) for edge in view.graph.edges_around(name, most_links)[1]]
    return EntityVersion(shown, at, log, life.deletion is not None, renamed, leading)


@reads
def find_entities(
    view: View, text: str, start: str, most: int, kind: str | None = None
) -> list[tuple[Entity, list[str]]]:
    """Find the entities that match a text, each with its matching parts.

    With no text, list them from `start` on, or those of one type.
    """
    limits.check_query(text)
    names = [node.name for node in view.graph.named([text])] if text else view.graph.alphabetical(start, kind, most)
    matches: dict[str, list[str]] = {name: [] for name in names}
    if text:
        for entry in best_entries(view, text):
            texts = matches.setdefault(entry.entity, [])
            if entry.kind != "name":
                texts.append(entry.text)
    if text and len(matches) < most:
        for node in islice(view.graph.matching(text), most):
            matches.setdefault(node.name, [one for one in node.observations if text.lower() in one.lower()])
    return [(view.present.get(name) or Entity(name), texts) for name, texts in islice(matches.items(), most)]


@reads
def neighbourhood(view: View, name: str | None, most: int) -> Neighbourhood:
    """Find up to `most` entities within two steps of one entity or, with no name, of those that changed last."""
    queue = [graph.require(view, name).name] if name else _changed_last(view, most // 2)
    steps, edges = dict.fromkeys(queue, 0), set[Edge]()
    is_cut = not name and view.graph.size() > len(queue) == most // 2
    for one in queue:
        found = [edge for some in view.graph.edges_around(one, most) for edge in view.graph.shown(some)]
        found += [Edge(one, "", target) for target in view.notes.linked_from(one, most)]
        if steps[one] == 0:
            found += [Edge(source, "", one) for source in view.notes.linking_to(one)[:most]]
        for edge in found:
            if (other := edge.target if edge.source == one else edge.source) not in steps and steps[one] < 2:
                is_cut |= len(steps) >= most
                if len(steps) < most:
                    steps[other] = steps[one] + 1
                    queue.append(other)
            if other in steps:
                edges.add(edge)
    types = {node.name: node.type for node in view.graph.named(steps)}
    return Neighbourhood({one: types.get(one) for one in steps}, sorted(edges), is_cut)


def _changed_last(view: View, most: int) -> list[str]:
    entries = islice(view.history.select(), _LATEST_COMMITS)
    latest = (name for entry in entries for name in view.history.touched(entry, _LATEST_COMMITS))
    shown = (name for name in latest if (one := real(view.present.get(name))) and not is_hidden(one))
    found: dict[str, None] = {}
    while len(found) < most and (name := next(shown, None)) is not None:
        found[name] = None
    return list(found)

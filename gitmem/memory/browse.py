"""Looking around a scope: one entity with its versions, lists of entities, and an entity's neighbours."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import NotFound
from gitmem.memory import graph
from gitmem.memory.doubt.reasons import Doubts
from gitmem.memory.history.lives import Life, find_life
from gitmem.memory.history.restore import list_deleted
from gitmem.memory.recall.candidates import Pool
from gitmem.memory.recall.search import best_entries
from gitmem.model import limits
from gitmem.model.entity import Edge, Entity, real
from gitmem.model.facts import LIVE, SearchEntry, fact_id, is_hidden
from gitmem.model.history import items
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.markdown import links
from gitmem.model.search.query import read_query
from gitmem.model.search.ranking import leading
from gitmem.store.scope import Scope, reads

_LATEST_COMMITS = 200
_MOST_SHOWN = 3  # parts of an entity that was found


class EntityVersion(NamedTuple):
    entity: Entity
    at: str | None  # the commit that it is taken from; None for the present
    log: list[LogEntry]
    leading_here: list[tuple[str, str]]  # each link's or relation's type, and its source


class Found(NamedTuple):
    entity: Entity
    matches: list[str]  # its parts that match
    stale: dict[str, str]  # why each of those is stale, if it is


class Neighbourhood(NamedTuple):
    types: dict[str, str | None]  # by name
    edges: list[Edge]  # a link has no type
    is_cut: bool


def size_and_clients(scope: Scope) -> tuple[int, list[str]]:
    """Return how many entities the scope has, and which clients have written to it."""
    return scope.read(lambda view: (view.graph.size(), sorted(view.history.clients())))


def names_from(scope: Scope, start: str, most: int, with_deleted: bool = False) -> list[str]:
    deleted = [label for label, _ in list_deleted(scope, most)] if with_deleted else []
    return scope.read(lambda view: view.graph.names_from(start, most)) + deleted


def types(scope: Scope, most: int) -> list[tuple[str, int]]:
    return scope.read(lambda view: view.graph.types(most))


@reads
def names_like(view: View, typed: str, most: int) -> list[str]:
    """List the names that may be meant by what someone has typed. One that is in history is listed first."""
    exact = []
    with suppress(NotFound):
        exact = [typed] if find_life(view, typed) else []
    found = list(dict.fromkeys([*exact, *view.graph.names_with(typed, most)]))
    return (found or view.graph.near(typed))[:most]


@reads
def entities_named(view: View, names: Sequence[str]) -> list[Entity]:
    return [view.present.get(name) or Entity(name) for name in names]


@reads
def made_here(view: View) -> set[str | None]:
    """Return the commits that were made on this machine."""
    return {one.now for one in view.local.own_commits()}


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
def entity_version(view: View, life: Life, revision: str | None, most_commits: int, most_links: int) -> EntityVersion:
    """Find an entity as it is, as it was at a revision, or as it last was if it is gone."""
    log, name = list(islice(view.history.select(life.ids), most_commits)), life.entity.name
    at = life.commit if life.deletion or life.host else None
    shown = real(life.entity)
    if revision:
        at = view.resolve(revision).commit
        shown = real(view.identities.holder(view.snapshot(at), life.ids))
    if shown is None:
        raise NotFound(f"{name} did not exist then.", "Choose another version.")
    if (holder := view.present.get(name)) and holder.identity != life.ids:  # what leads to the name means that one
        return EntityVersion(shown, at, log, [])
    sources = [("links here", source) for source in view.notes.linking_to(name)[:most_links] if source != name]
    sources += [(edge.type, edge.source) for edge in view.graph.edges_around(name, most_links)[1]]
    return EntityVersion(shown, at, log, sources)


@reads
def entries_by_id(view: View, keys: Iterable[str]) -> list[SearchEntry]:
    return [entry for key in keys for entry in view.search.by_id(key)[:1]]


@reads
def entries_like(view: View, text: str, most: int, also: Iterable[str] = ()) -> list[SearchEntry]:
    """List the entries with the ids in `also`, and then the facts and passages that are nearest to a text.

    Guesses count too. A retracted fact is not searched, so it must have the very text in it.
    """
    found = [entry for key in sorted(also) for entry in view.search.by_id(key)]
    if text := text.strip():
        pool = Pool([view])
        query = read_query(text, pool, None)
        found += [match.entry for match in leading(query, pool.matches(query, LIVE, ("fact", "passage")))[:most]]
        retracted = view.search.facts(["retracted"])
        found += islice((entry for entry in retracted if text.casefold() in entry.text.casefold()), most)
    return list(dict.fromkeys(found))


@reads
def earlier_wordings(view: View, key: str) -> list[str]:
    """List the texts whose place the fact with this id has taken."""
    known = (old for entry in view.search.by_id(key) for old in view.provenance.replaced_by(entry.entity, entry.text))
    return sorted({text for _, text in known})


@reads
def find_entities(view: View, text: str, start: str, most: int, kind: str | None, places: Sequence[str]) -> list[Found]:
    """Find the entities that match a text, typos and all, each with its matching parts.

    With no text, list them from `start` on, or those of one type.
    """
    limits.check_query(text)
    names = [node.name for node in view.graph.named([text])] if text else view.graph.alphabetical(start, kind, most)
    matches: dict[str, list[str]] = {name: [] for name in names}
    if text:
        for entry in best_entries(view, text, mends_typos=True):
            texts = matches.setdefault(entry.entity, [])
            if entry.kind != "name":
                texts.append(entry.text)
    if text and len(matches) < most:
        for node in islice(view.graph.matching(text), most):
            matches.setdefault(node.name, [one for one in node.observations if text.lower() in one.lower()])
    doubts = Doubts(view, places)

    def found(name: str, texts: list[str]) -> Found:
        entity = view.present.get(name) or Entity(name)
        shown = (texts or entity.observations)[:_MOST_SHOWN]
        entries = (entry for one in shown for entry in view.search.by_id(fact_id(name, one)))
        stale = {entry.text: doubt.reason for entry in entries if (doubt := doubts.of(entry)) and doubt.is_stale}
        return Found(entity, sorted(texts[:_MOST_SHOWN], key=stale.__contains__), stale)

    return [found(*match) for match in islice(matches.items(), most)]


@reads
def neighbourhood(view: View, name: str | None, most: int) -> Neighbourhood:
    """Find up to `most` entities within two steps of one entity or, with no name, of those that changed last."""
    queue = [graph.require(view, name).name] if name else _changed_last(view, most // 2)
    steps, edges = dict.fromkeys(queue, 0), set[Edge]()
    is_cut = not name and len(queue) == most // 2 and view.graph.size() > len(queue)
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

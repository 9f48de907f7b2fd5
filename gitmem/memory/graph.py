"""The knowledge graph, with the operations and JSON shapes of the official MCP memory server."""

import base64
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from gitmem.cache.view import View
from gitmem.errors import BadInput, NotFound
from gitmem.memory.doubt.code import Code
from gitmem.memory.doubt.stating import cite, state_observations
from gitmem.memory.recall.reverted import without_old_wordings
from gitmem.memory.recall.search import best_entries, notes_with
from gitmem.model import credentials, limits, times
from gitmem.model.entity import UNKNOWN_TYPE, Edge, Entity, Fact, Node, Relation, real
from gitmem.model.facts import TRUSTED, SearchEntry, is_hidden
from gitmem.model.search.words import has_several_words
from gitmem.model.text import Json, one_line, quote, quote_all, shorten
from gitmem.store.scope import Readable, reads, writes
from gitmem.store.write.draft import Draft

# Which relations come with a set of entities: those with either end in it, or those with both.
RelationRule = Literal["touching", "between"]


@dataclass(frozen=True, slots=True)
class Paging:
    limit: int | None = None
    cursor: str | None = None
    names_only: bool = False


EVERYTHING = Paging()

_MOST_ENDING = 10_000
_RANKED_ENTITIES = 10
_RANKED_NOTICE = "Nothing contains the whole query, so these are ranked matches for its words, best first."


def bad_cursor(cursor: str) -> BadInput:
    return BadInput(f"{quote(cursor)} is not a cursor.", "Pass the last reply's nextCursor, or none to start.")


def missing(view: View, *names: str, otherwise: str = "Create it first, or check the name.") -> NotFound:
    shown = (one_line(shorten(credentials.masked(name[:700]), 200)) for name in names[:10])
    cause = "\n".join(f"Entity with name {name} not found" for name in shown)
    near = list(dict.fromkeys(other for name in names[:10] for other in view.graph.near(name)))
    return NotFound(cause, f"Did you mean {quote_all(near)}?" if near else otherwise)


def require(view: View, name: str) -> Entity:
    entity = view.present.get(name)
    if entity is None or entity.placeholder:
        deleted = entity is None and view.history.log(name, 1)
        raise missing(view, name, otherwise="`gitmem restore` can bring it back." if deleted else "Check the name.")
    return entity


def get(scope: Readable, name: str) -> Entity:
    return scope.read(lambda view: require(view, name))


def has(scope: Readable, name: str) -> bool:
    return scope.read(lambda view: real(view.present.get(name)) is not None)


def entities_mentioning(scope: Readable, text: str) -> list[Entity]:
    limits.check_query(text)
    return scope.read(lambda view: [require(view, node.name) for node in view.graph.matching(text)])


def relations_to(scope: Readable, name: str) -> list[Edge]:
    limits.check_name(name)
    return sorted(scope.read(lambda view: view.graph.edges_to([name])))


@writes("create_entities")
def create_entities(draft: Draft, entities: Sequence[Node]) -> list[Json]:
    """Create entities. A name that exists is skipped, and one that is given twice gets the observations of both."""
    created: list[Json] = []
    code = Code(draft.actor.places)
    grouped: dict[str, Node] = {}
    for name, kind, texts in entities:
        grouped.setdefault(name, Node(name, kind, [])).observations.extend(texts)
    for name, kind, texts in grouped.values():
        if not name.strip():
            raise BadInput("An entity's name cannot be empty.", 'Give each entity a "name".')
        held = draft.load(name)
        if held and (is_hidden(held) or _is_only_tentative(held)):
            entity = replace(held, type=kind)
        elif held is None or held.placeholder:
            entity = draft.new(name, kind)
        else:
            continue
        texts = without_old_wordings(draft, name, texts)
        draft.put(entity := _stated(entity, texts))
        for text in texts:
            cite(draft, code, name, text)
        created.append(_node(Node(entity.name, entity.type, entity.observations)))
    return created


@writes("create_relations")
def create_relations(draft: Draft, relations: Sequence[Edge]) -> list[Json]:
    ends = dict.fromkeys(name for edge in relations for name in (edge.source, edge.target))
    if absent := [name for name in ends if (end := draft.get(name)) is None or is_hidden(end)]:
        raise missing(draft.view, *absent)
    created: set[Edge] = set()
    for source, wanted in _by_source(relations).items():
        entity = _require(draft, source)
        created.update(Edge(source, *new) for new in set(wanted).difference(entity.relations))
        draft.put(entity.with_relations(wanted))
    return [_edge(edge) for edge in dict.fromkeys(relations) if edge in created]


@writes("add_observations")
def add_observations(draft: Draft, additions: Sequence[tuple[str, list[str]]]) -> list[Json]:
    results = []
    known: dict[str, set[str]] = {}
    stated: dict[str, list[str]] = {}
    for name, texts in additions:
        if name not in known:
            known[name] = set(_require(draft, name).observations)
        texts = without_old_wordings(draft, name, texts)
        added = [text for text in texts if text not in known[name]]
        known[name].update(added)
        stated.setdefault(name, []).extend(texts)
        results.append({"entityName": name, "addedObservations": added})
    code = Code(draft.actor.places)
    for name, texts in stated.items():
        draft.put(_stated(state_observations(draft, code, _require(draft, name), texts), texts))
    return results


@writes("delete_entities")
def delete_entities(draft: Draft, names: Sequence[str]) -> list[str]:
    """Delete entities and every relation that touches them. Like the other deletes, return what was not found."""
    not_found = [quote(name) for name in dict.fromkeys(names) if draft.get(name) is None]
    remove_entities(draft, names)
    return not_found


def remove_entities(draft: Draft, names: Sequence[str]) -> None:
    """Remove entities from a draft, with the relations that lead to them. A core note keeps its relations."""
    remove_relations(draft, [edge for edge in draft.view.graph.edges_to(names) if draft.may_change(edge.source)])
    for name in names:
        if draft.load(name):
            draft.remove(name)


@writes("delete_observations")
def delete_observations(draft: Draft, deletions: Sequence[tuple[str, list[str]]]) -> list[str]:
    unwanted: dict[str, dict[str, None]] = {}
    for name, texts in deletions:
        unwanted.setdefault(name, {}).update(dict.fromkeys(texts))
    not_found = []
    for name, doomed in unwanted.items():
        if entity := draft.get(name):
            known = {fact.text for fact in entity.facts}
            not_found += [f"{quote(text)} of {quote(name)}" for text in doomed if text not in known]
            draft.put(replace(entity, facts=tuple(fact for fact in entity.facts if fact.text not in doomed)))
        else:
            not_found.append(f"the entity {quote(name)}")
    return not_found


@writes("delete_relations")
def delete_relations(draft: Draft, relations: Sequence[Edge]) -> list[str]:
    return [" ".join(map(quote, edge)) for edge in remove_relations(draft, relations)]


@reads
def read_graph(view: View, page: Paging = EVERYTHING) -> Json:
    """Return one page of the graph. Each relation is on exactly one page: that of its source."""
    start = _start(page)
    nodes, end = _take(view.graph.matching(start=start), page)
    edges = [] if page.names_only else view.graph.shown(view.graph.edges_in_range(start, end))
    return _reply(nodes, edges, page, end)


@reads
def search_nodes(view: View, text: str, rule: RelationRule = "touching", page: Paging = EVERYTHING) -> Json:
    """Find the entities with `text` in their name, type or an observation, ignoring case.

    If several words match nothing together, return the best matches for the single words, best first, with a notice.
    """
    limits.check_query(text)
    nodes, end = _take(view.graph.matching(text, _start(page)), page)
    ranked = not nodes and not page.cursor and has_several_words(text)
    if ranked:
        best = dict.fromkeys(entry.entity for entry in best_entries(view, text))
        most = min(page.limit or _RANKED_ENTITIES, _RANKED_ENTITIES)
        nodes = [node for name in islice(best, most) for node in view.graph.named([name])]
    names = set() if page.names_only else {node.name for node in nodes}
    edges = _touching(view, names)
    if rule == "between":
        # The other end may be a match on another page.
        edges = [edge for edge in edges if edge.source in names]
        others = view.graph.named({edge.target for edge in edges} - names)
        names |= {node.name for node in others if node.mentions(text.lower())}
        edges = [edge for edge in edges if edge.target in names]
    return _reply(nodes, edges, page, end) | ({"notice": _RANKED_NOTICE} if ranked and nodes else {})


@reads
def open_nodes(view: View, names: Sequence[str], rule: RelationRule = "touching") -> Json:
    nodes = view.graph.named(names)
    found = {node.name for node in nodes}
    edges = _touching(view, found)
    return _reply(nodes, [e for e in edges if rule == "touching" or {e.source, e.target} <= found], EVERYTHING)


@reads
def count_tentative(view: View, text: str, names: Sequence[str]) -> int:
    """Count the tentative facts that a search for `text`, or a look at these entities, leaves out."""
    return view.search.tentative_with(text, set(names))


@reads
def ended_observations(view: View, names: Collection[str]) -> list[str]:
    """List the observations of these entities whose `until` has passed."""
    return [fact.text for fact in ended_facts(view) if fact.entity in names]


def ended_facts(view: View) -> list[SearchEntry]:
    ending = (fact for fact in view.search.with_end(_MOST_ENDING) if fact.standing in TRUSTED)
    return [fact for fact in ending if (times.end_of(fact.until) or 0) < time.time()]


@reads
def notes_left_out(view: View, text: str, names: Sequence[str]) -> list[str]:
    """Name the notes that a search for `text`, or a look at these entities, does not show."""
    if not view.notes.any_has_text():
        return []
    return list(dict.fromkeys([*(notes_with(view, text) if text.strip() else []), *view.notes.with_text(names)]))


def _require(draft: Draft, name: str) -> Entity:
    if (entity := draft.get(name)) is None:
        raise missing(draft.view, name)
    return entity


def _is_only_tentative(entity: Entity) -> bool:
    """Say whether the entity exists only to hold a tentative fact, which must not keep it from being created."""
    return entity.type == UNKNOWN_TYPE and bool(entity.facts) and not entity.observations


def _stated(entity: Entity, texts: Iterable[str]) -> Entity:
    """Return the entity with these observations. Stating the text of a tentative or retracted fact confirms it."""
    known = {fact.text: fact for fact in entity.facts}
    return entity.with_facts(known.get(text, Fact(text)).confirmed() for text in texts)


def _by_source(edges: Iterable[Edge]) -> dict[str, dict[Relation, None]]:
    grouped: dict[str, dict[Relation, None]] = {}
    for source, kind, target in edges:
        grouped.setdefault(source, {})[Relation(kind, target)] = None
    return grouped


def remove_relations(draft: Draft, edges: Iterable[Edge]) -> list[Edge]:
    """Remove these relations, and return those that were not there."""
    not_found = []
    for source, unwanted in _by_source(edges).items():
        entity = draft.load(source)
        known = set(entity.relations if entity else ())
        not_found += [Edge(source, *relation) for relation in unwanted if relation not in known]
        if entity:
            draft.put(replace(entity, relations=tuple(r for r in entity.relations if r not in unwanted)))
    return not_found


def _touching(view: View, names: set[str]) -> list[Edge]:
    return view.graph.shown(list({*view.graph.edges_from(names), *view.graph.edges_to(names)}))


def _start(page: Paging) -> str:
    """Return the name that a page starts at. The cursor is that name, so writes between pages shift nothing."""
    try:
        return base64.b64decode(page.cursor or "", b"-_", validate=True).decode()
    except ValueError:
        raise bad_cursor(page.cursor or "") from None


def _take(nodes: Iterator[Node], page: Paging) -> tuple[list[Node], str | None]:
    """Return one page of nodes, and the name that the next page starts at."""
    taken = list(islice(nodes, page.limit))
    following = next(nodes, None)
    return taken, following.name if following else None


def _reply(nodes: list[Node], edges: list[Edge], page: Paging, following: str | None = None) -> Json:
    reply: Json = {
        "entities": [{"name": n.name, "entityType": n.type} if page.names_only else _node(n) for n in nodes],
        "relations": [_edge(edge) for edge in sorted(edges)],
    }
    if following is not None:
        reply["nextCursor"] = base64.urlsafe_b64encode(following.encode()).decode()
    return reply


def _node(node: Node) -> Json:
    return {"name": node.name, "entityType": node.type, "observations": node.observations}


def _edge(edge: Edge) -> Json:
    return {"from": edge.source, "to": edge.target, "relationType": edge.type}

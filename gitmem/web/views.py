"""What the page reads."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from gitmem.cache.tables.history import Selection
from gitmem.cache.view import View
from gitmem.errors import GitmemError, NotFound
from gitmem.git.refs import branch
from gitmem.memory import conflicts, facts, graph, remotes, scopes
from gitmem.memory.history.blame import blame_entity
from gitmem.memory.history.log import LogFilter, diff_revisions, list_commits, some_changes
from gitmem.memory.recall.search import best_entries
from gitmem.model import limits, times
from gitmem.model.entity import Entity, Fact, real
from gitmem.model.facts import fact_id, is_hidden
from gitmem.model.text import Json, shorten
from gitmem.store.state import StateFile
from gitmem.web import prose
from gitmem.web.request import PageRequest
from gitmem.web.serialize import MOST_CHARACTERS, PAGE, of_changes, of_entry

_INLINE = 3  # entities of each commit in the timeline
_FACTS = 100
_NEIGHBOURS = 100
_MOST_NODES = 70


def pulse(request: PageRequest) -> Json:
    """It differs whenever anything that the page shows may have."""
    store = request.store
    with store.lock.threads:
        tips = {name: store.repo.refs.get(branch(name)) for name in store.scopes()}
    return {"tips": tips, "sync": StateFile(store.repo, "sync").read()}


def overview(request: PageRequest) -> Json:
    scope, store = request.scope, request.store
    entities, tentative, clients = scope.read(lambda v: (v.graph.size(), v.search.tentative(), v.history.clients()))
    standing = [
        one._asdict() | {"last_sync": one.last_sync and times.iso(one.last_sync)} for one in remotes.sync_status(scope)
    ]
    return {
        "scope": scope.name,
        "scopes": sorted({scope.name, *store.live_scopes()}),
        "exists": scope.tip is not None,
        "deleted": scope.is_deleted,
        "path": str(scope.path),
        "entities": entities,
        "waiting": tentative + len(conflicts.waiting(scope)),
        "clients": sorted(clients),
        "remotes": standing,
    }


def timeline(request: PageRequest) -> Json:
    only = LogFilter(
        request.get("since"), request.get("until"), client=request.get("client"), after=request.get("after")
    )
    name = request.get("entity")
    found = list_commits(request.scope, name, PAGE + 1, only, most_names=0)

    def changes(commit: str) -> Json:
        if name:
            return of_changes(diff_revisions(request.scope, commit, entity=name).changes)
        return of_changes(*some_changes(request.scope, commit, 0, _INLINE)) | {"next": _INLINE}

    return {
        "commits": [of_entry(entry) | changes(entry.commit) for entry, _ in found[:PAGE]],
        "more": len(found) > PAGE,
    }


def commit(request: PageRequest) -> Json:
    start = request.number("start")
    return of_changes(*some_changes(request.scope, request["commit"], start, PAGE - 2)) | {"next": start + PAGE - 2}


def entity(request: PageRequest) -> Json:
    """As it is, as it was `at` a commit, or as it last was if it has been deleted."""
    name, start = request["name"], request.number("start")

    def query(view: View) -> tuple[Json, bool]:
        graph.require_history(view, name)
        log = list(islice(view.history.select(Selection(name=name)), request.number("versions") + PAGE + 1))
        present = real(view.present.get(name))
        at = view.resolve(request["at"]).commit if request.get("at") else None if present else log[0].parent
        snapshot = view.snapshot(at)
        shown = (
            next(filter(None, (real(snapshot.get(old)) for old in view.history.names_of(name))), None)
            if at
            else present
        )
        if shown is None:
            raise NotFound(f"{name} did not exist then.", "Choose another version.")
        renamed = [] if present else view.graph.renamed_from(name)
        versions = {
            "versions": list(map(of_entry, log[request.number("versions") :][:PAGE])),
            "older": len(log) > request.number("versions") + PAGE,
        }
        state = {"at": at, "deleted": present is None and not renamed, "renamed": renamed[:1]}
        return _of_entity(view, shown, start) | _leading_to(view, name) | versions | state, at is None

    found, is_present = request.scope.read(query)
    if is_present:
        with suppress(NotFound):  # it has been deleted a moment ago
            who = {
                part.item.text: part.entry for part in blame_entity(request.scope, name) if isinstance(part.item, Fact)
            }
            ids = {fact_id(name, text): entry for text, entry in who.items()}
            for fact in found["facts"]:
                fact["blame"] = of_entry(ids[fact["id"]]) if fact["id"] in ids else None
    return found


def _of_entity(view: View, shown: Entity, start: int) -> Json:
    def fact(one: Fact) -> Json:
        standing = "retracted" if one.retracted else one.tier
        text = prose.line(view, shorten(one.text, MOST_CHARACTERS))
        return {"id": fact_id(shown.name, one.text), "text": text, "tier": standing, "source": shorten(one.source, 200)}

    return {
        "name": shown.name,
        "type": shown.type,
        "path": shown.path,
        "formerly": shown.formerly[:PAGE],
        "properties": [shorten(lines, 300) for _, lines in shown.properties[:PAGE]],
        "note": prose.document(view, shown.note),
        "facts": list(map(fact, shown.facts[start : start + _FACTS])),
        "factCount": len(shown.facts),
        "next": start + _FACTS if start + _FACTS < len(shown.facts) else None,
        "relations": [[kind, prose.leads_to(view, target) or target] for kind, target in shown.relations[:_NEIGHBOURS]],
        "relationCount": len(shown.relations),
    }


def _leading_to(view: View, name: str) -> Json:
    found = [["links here", source] for source in view.notes.linking_to(name)[: _NEIGHBOURS + 1] if source != name]
    found += [[edge.type, edge.source] for edge in view.graph.edges_around(name, _NEIGHBOURS + 1)[1]]
    return {"backlinks": found[:_NEIGHBOURS], "moreBacklinks": len(found) > _NEIGHBOURS}


def review(request: PageRequest) -> Json:
    scope, store = request.scope, request.store
    guesses = facts.list_facts(scope, "tentative", cursor=request.get("cursor"), limit=PAGE)
    forks = []
    for name in store.scopes():
        with suppress(GitmemError):
            other = store.scope(name)
            if other.tip and not other.is_deleted and not scope.has(other.tip) and scopes.shares_history(scope, other):
                forks.append(name)
    merges = conflicts.waiting(scope)
    return {
        "facts": [
            facts.as_json(one)
            | {"own": not one.name_terms, "retracts": [old.text for old in facts.predecessors(scope, one)]}
            for one in guesses.entries
        ],
        "factCount": scope.read(lambda view: view.search.tentative()),
        "cursor": guesses.next_cursor,
        "merges": [conflict.as_json() for conflict in merges[:PAGE]],
        "mergeCount": len(merges),
        "forks": forks[:PAGE],
    }


def search(request: PageRequest) -> Json:
    """With no query, every entity by name."""
    text = (request.get("q") or "").strip()
    limits.check_query(text)

    def query(view: View) -> Json:
        if not text:
            names = view.graph.names_from(request.get("from") or "", PAGE + 1)
            return {
                "entities": [_card(view, name, []) for name in names[:PAGE]],
                "next": next(iter(names[PAGE:]), None),
            }
        matches: dict[str, list[str]] = {node.name: [] for node in view.graph.named([text])}
        for memory in best_entries(view, text):
            matches.setdefault(memory.entity, []).extend([memory.text] * (memory.kind != "name"))
        for node in islice(view.graph.matching(text), PAGE) if len(matches) < PAGE else ():
            matches.setdefault(node.name, [one for one in node.observations if text.lower() in one.lower()])
        return {"entities": [_card(view, *match) for match in islice(matches.items(), PAGE)], "next": None}

    return request.scope.read(query)


def _card(view: View, name: str, texts: list[str]) -> Json:
    found = view.present.get(name) or Entity(name)
    texts = texts or found.observations or [found.note] * bool(found.note)
    return {"name": name, "type": found.type, "texts": [shorten(text, 240) for text in texts[:3] if text != name]}


def neighbourhood(request: PageRequest) -> Json:
    """Up to two steps from an entity, or with no name from those that changed last."""

    def query(view: View) -> Json:
        latest = (
            name for entry in islice(view.history.select(Selection()), 200) for name in view.history.touched(entry, 200)
        )
        shown = (name for name in latest if (one := real(view.present.get(name))) and not is_hidden(one))
        first = (
            [graph.require(view, request["name"]).name]
            if request.get("name")
            else list(dict.fromkeys(islice(shown, _MOST_NODES // 2)))
        )
        steps, queue, edges, is_cut = dict.fromkeys(first, 0), list(first), set[tuple[str, str, str]](), False
        for name in queue:
            found = [edge for some in view.graph.edges_around(name, _MOST_NODES) for edge in view.graph.shown(some)]
            links = [(name, "", target) for target in view.notes.linked_from(name, _MOST_NODES)]
            links += (
                [(source, "", name) for source in view.notes.linking_to(name)[:_MOST_NODES]] if steps[name] == 0 else []
            )
            for edge in (*found, *links):
                if (other := edge[2] if edge[0] == name else edge[0]) not in steps and steps[name] < 2:
                    is_cut |= len(steps) >= _MOST_NODES
                    if len(steps) < _MOST_NODES:
                        steps[other] = steps[name] + 1
                        queue.append(other)
                edges.update([edge] if other in steps else ())
        types = {node.name: node.type for node in view.graph.named(steps)}
        nodes = [{"name": name, "type": types.get(name)} for name in steps]
        return {"nodes": nodes, "edges": sorted(edges)[: 6 * _MOST_NODES], "cut": is_cut}

    return request.scope.read(query)


VIEWS: dict[str, Callable[[PageRequest], object]] = {
    view.__name__: view for view in (pulse, overview, timeline, commit, entity, review, search, neighbourhood)
}

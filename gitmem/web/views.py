"""Answering the page's GET requests, each with the function of its name."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from gitmem.errors import GitmemError, NotFound
from gitmem.memory import browse, conflicts, facts, remotes
from gitmem.memory.history.blame import blame_entity
from gitmem.memory.history.log import LogFilter, diff_revisions, list_commits, some_changes
from gitmem.model.entity import Entity, Fact
from gitmem.model.facts import fact_id
from gitmem.model.text import Json, shorten
from gitmem.web import prose
from gitmem.web.request import PageRequest
from gitmem.web.serialize import MOST_CHARACTERS, PAGE, of_changes, of_entry

_INLINE = 3  # entities of each commit in the timeline
_FACTS = 100
_NEIGHBOURS = 100
_MOST_NODES = 70


def pulse(request: PageRequest) -> Json:
    """Answer with something that differs whenever anything that the page shows may have changed."""
    request.caller.watch(request.get("scope"), commit_quiet=True)  # asked every second, so not at each autosave
    store = request.caller.store
    return {"tips": store.tips(), "sync": remotes.last_syncs(store)}


def overview(request: PageRequest) -> Json:
    scope = request.scope
    entities, tentative, clients = browse.counts(scope)
    return {
        "scope": scope.name,
        "scopes": sorted({scope.name, *request.caller.scopes()}),
        "exists": scope.tip is not None,
        "deleted": scope.is_deleted,
        "path": str(scope.path),
        "entities": entities,
        "waiting": tentative + len(conflicts.waiting(scope)),
        "clients": clients,
        "remotes": [one.as_json() for one in remotes.sync_status(scope)],
    }


def timeline(request: PageRequest) -> Json:
    only = LogFilter(
        request.get("since"), request.get("until"), client=request.get("client"), after=request.get("after")
    )
    name = request.get("entity")
    found = list_commits(request.scope, name, PAGE + 1, only, most_names=0)
    request.caller.saw(request.scope, found[0].entry.commit if found else None)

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
    scope, name, start, skipped = request.scope, request["name"], request.number("start"), request.number("versions")
    found = browse.entity_version(scope, name, request.get("at"), skipped + PAGE + 1, _NEIGHBOURS + 1)
    shown, leads_to = found.entity, cache(partial(browse.link_target, scope, found.entity.path))
    blamed = None
    if found.at is None:
        with suppress(NotFound):  # it has been deleted a moment ago
            blamed = {one.item.text: one.entry for one in blame_entity(scope, name) if isinstance(one.item, Fact)}

    def fact(one: Fact) -> Json:
        state = "retracted" if one.retracted else one.tier
        text = prose.line(leads_to, shorten(one.text, MOST_CHARACTERS))
        key, source = fact_id(shown.name, one.text), shorten(one.source, 200)
        answer: Json = {"id": key, "text": text, "tier": state, "source": source}
        if blamed is not None:
            answer["blame"] = of_entry(blamed[one.text]) if one.text in blamed else None
        return answer

    return {
        "name": shown.name,
        "type": shown.type,
        "path": shown.path,
        "formerly": shown.formerly[:PAGE],
        "properties": [shorten(lines, 300) for _, lines in shown.properties[:PAGE]],
        "note": prose.document(leads_to, shown.note),
        "facts": list(map(fact, shown.facts[start : start + _FACTS])),
        "factCount": len(shown.facts),
        "next": start + _FACTS if start + _FACTS < len(shown.facts) else None,
        "relations": [[kind, leads_to(target) or target] for kind, target in shown.relations[:_NEIGHBOURS]],
        "relationCount": len(shown.relations),
        "backlinks": found.leading_here[:_NEIGHBOURS],
        "moreBacklinks": len(found.leading_here) > _NEIGHBOURS,
        "versions": list(map(of_entry, found.log[skipped : skipped + PAGE])),
        "older": len(found.log) > skipped + PAGE,
        "at": found.at,
        "deleted": found.is_deleted,
        "renamed": found.renamed_to[:1],
    }


def review(request: PageRequest) -> Json:
    scope, store = request.scope, request.caller.store
    tentative = facts.list_facts(scope, "tentative", cursor=request.get("cursor"), limit=PAGE)
    forks = []
    for name in store.scopes():
        with suppress(GitmemError):  # a scope that cannot be read is no fork to offer
            other = store.scope(name)
            if other.tip and not other.is_deleted and not scope.has(other.tip) and scope.roots() & other.roots():
                forks.append(name)
    decisions = conflicts.waiting(scope)
    return {
        "facts": [
            facts.as_json(one)
            | {"own": not one.name_terms, "retracts": [old.text for old in facts.predecessors(scope, one)]}
            for one in tentative.entries
        ],
        "factCount": browse.counts(scope)[1],
        "cursor": tentative.next_cursor,
        "merges": [decision.as_json() for decision in decisions[:PAGE]],
        "mergeCount": len(decisions),
        "forks": forks[:PAGE],
    }


def search(request: PageRequest) -> Json:
    """List the entities that match the query or, with none, all of them by name."""
    text = (request.get("q") or "").strip()
    found = browse.find_entities(request.scope, text, request.get("from") or "", PAGE if text else PAGE + 1)
    return {"entities": [_card(*one) for one in found[:PAGE]], "next": found[PAGE][0].name if found[PAGE:] else None}


def _card(found: Entity, matches: list[str]) -> Json:
    texts = (matches or found.observations or [found.note])[:3]
    excerpts = [shorten(text, 240) for text in texts if text not in ("", found.name)]
    return {"name": found.name, "type": found.type, "texts": excerpts}


def neighbourhood(request: PageRequest) -> Json:
    found = browse.neighbourhood(request.scope, request.get("name"), _MOST_NODES)
    nodes = [{"name": name, "type": kind} for name, kind in found.types.items()]
    return {"nodes": nodes, "edges": found.edges[: 6 * _MOST_NODES], "cut": found.is_cut}


VIEWS: dict[str, Callable[[PageRequest], object]] = {
    view.__name__: view for view in (pulse, overview, timeline, commit, entity, review, search, neighbourhood)
}

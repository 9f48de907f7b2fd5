"""One entity, as it is or as it was."""

from collections.abc import Hashable
from contextlib import suppress
from functools import cache, partial

from gitmem.errors import NotFound
from gitmem.memory import browse, facts, graph
from gitmem.memory.history.blame import blame_entity
from gitmem.model.entity import Fact
from gitmem.model.facts import fact_id
from gitmem.model.text import Json, shorten
from gitmem.web import prose
from gitmem.web.inbox import Inbox
from gitmem.web.request import PageRequest
from gitmem.web.serialize import PAGE, of_doubt, of_entry

_FACTS = 100
_NEIGHBOURS = 100


def entity(request: PageRequest) -> Json:
    scope, name, start, skipped = request.scope, request["name"], request.number("start"), request.number("versions")
    end, versions_end = start + request.most(_FACTS), skipped + request.most(PAGE, "mostVersions")
    neighbours = request.most(_NEIGHBOURS, "mostLinks")
    found = browse.entity_version(scope, name, request.get("at"), versions_end + 1, neighbours + 1)
    shown, leads_to = found.entity, cache(partial(browse.link_target, scope, found.entity.path))
    blamed: dict[Hashable, Json] = {}
    stale: dict[str, str] = {}
    if found.at is None:
        with suppress(NotFound):  # it has been deleted a moment ago
            parts = blame_entity(scope, name)
            blamed = {one.item.text if isinstance(one.item, Fact) else one.item: of_entry(one.entry) for one in parts}
            stale = facts.list_facts(scope, entity=name, stale=True, places=request.caller.actor.places).stale

    def fact(one: Fact) -> Json:
        key = fact_id(shown.name, one.text)
        return {
            "id": key,
            "text": prose.line(leads_to, one.text),
            "written": one.text,
            "tier": "retracted" if one.retracted else one.tier,
            "source": shorten(one.source, 200),
            "until": one.until,
            "stale": of_doubt(stale.get(key, "")),
            "retracts": [old.text for old in facts.predecessors(scope, one)],
            "blame": blamed.get(one.text),
        }

    relations = [
        {"type": one.type, "target": one.target, "other": leads_to(one.target) or one.target, "blame": blamed.get(one)}
        for one in shown.relations[:neighbours]
    ]
    return {
        "name": shown.name,
        "type": shown.type,
        "path": shown.path,
        "formerly": shown.formerly[:PAGE],
        "properties": [shorten(lines, 300) for _, lines in shown.properties[:PAGE]],
        "note": prose.document(leads_to, shown.note),
        "facts": list(map(fact, shown.facts[start:end])),
        "factCount": len(shown.facts),
        "next": end if end < len(shown.facts) else None,
        "relations": [[one["type"], one["other"]] for one in relations],
        "relationDetails": relations,
        "relationCount": len(shown.relations),
        "backlinks": found.leading_here[:neighbours],
        "moreBacklinks": len(found.leading_here) > neighbours,
        "versions": list(map(of_entry, found.log[skipped:versions_end])),
        "older": len(found.log) > versions_end,
        "at": found.at,
        "deleted": found.is_deleted,
        "renamed": found.renamed_to[:1],
        "conflicts": [] if found.at else [item.as_json() for item in Inbox(request).conflicts_in(name)],
    }


def note(request: PageRequest) -> Json:
    """Give a note as it is written, with the commit that an edit of it is then merged against."""
    return request.scope.read(lambda view: {"text": graph.require(view, request["name"]).note, "at": view.tip})

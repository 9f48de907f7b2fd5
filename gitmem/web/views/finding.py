"""Ways to an entity: searching, browsing by type, the deleted ones, and the graph."""

from functools import partial

from gitmem.memory import browse
from gitmem.memory.history.lives import find_life
from gitmem.memory.history.restore import list_deleted
from gitmem.memory.upkeep.halves import moved_to
from gitmem.model import limits
from gitmem.model.entity import UNKNOWN_TYPE
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.text import Json
from gitmem.web import prose
from gitmem.web.request import PageRequest
from gitmem.web.serialize import PAGE, of_entry, of_new_home
from gitmem.web.wording import for_page

_MOST_NODES = 40
_MOST_EDGES = 6  # for each node


def search(request: PageRequest) -> Json:
    """List the entities that match the query or, with none, all of them by name, or those of a `type`."""
    text, most = (request.get("q") or "").strip(), request.most(PAGE)
    start, kind = request.get("from") or "", request.get("type")
    found = browse.find_entities(request.scope, text, start, most + 1, kind, request.places)
    return {"entities": [_card(one, text) for one in found[:most]], "more": len(found) > most}


def types(request: PageRequest) -> Json:
    found = browse.types(request.scope, (most := request.most(PAGE)) + 1)
    return {"types": found[:most], "more": len(found) > most, "noType": UNKNOWN_TYPE}


def deleted(request: PageRequest) -> Json:
    """List the deleted entities, or those that ever had the words of `q`."""
    limits.check_query(text := (request.get("q") or "").strip())
    scope, most = request.scope, request.most(PAGE)

    def card(label: str, deletion: LogEntry) -> Json:
        life = scope.read(partial(find_life, typed=label))
        shown = {"name": life.entity.name, "label": label, "entityId": life.ids[0], "by": of_entry(deletion)}
        return shown | {"movedTo": of_new_home(moved_to(request.caller.store, scope, life))}

    found = list_deleted(scope, most + 1, text)
    return {"entities": [card(*one) for one in found[:most]], "more": len(found) > most}


def names(request: PageRequest) -> Json:
    limits.check_query(text := request.get("q") or "")
    return {"names": browse.names_like(request.scope, text, 12)}


def neighbourhood(request: PageRequest) -> Json:
    most = request.most(_MOST_NODES)
    centre = request.present_name if request.get("entityId") or request.get("name") else None
    found = browse.neighbourhood(request.scope, centre, most)
    return {
        "centre": centre and {"name": centre, "entityId": request.life.ids[0]},
        "nodes": [{"name": name, "type": "" if kind == UNKNOWN_TYPE else kind} for name, kind in found.types.items()],
        "edges": found.edges[: _MOST_EDGES * most],
        "cut": found.is_cut or len(found.edges) > _MOST_EDGES * most,
    }


def _card(found: browse.Found, query: str) -> Json:
    entity, stated = found.entity, set(found.entity.observations)
    texts = (
        text for text in (found.matches or entity.observations or [entity.note])[:3] if text not in ("", entity.name)
    )
    lines = [
        {"marked": prose.excerpt(text, query, text not in stated), "stale": for_page(found.stale.get(text, ""))}
        for text in texts
    ]
    return {"name": entity.name, "type": entity.type if entity.has_type else "", "lines": lines}

"""Ways to an entity: searching, browsing by type, the deleted ones, and the graph."""

from gitmem.memory import browse
from gitmem.memory.history.restore import list_deleted
from gitmem.model import limits
from gitmem.model.entity import Entity
from gitmem.model.text import Json
from gitmem.web import prose
from gitmem.web.request import PageRequest
from gitmem.web.serialize import PAGE, of_entry

_MOST_NODES = 70
_MOST_EDGES = 6  # for each node


def search(request: PageRequest) -> Json:
    """List the entities that match the query or, with none, all of them by name, or those of a `type`."""
    text, most = (request.get("q") or "").strip(), request.most(PAGE)
    found = browse.find_entities(request.scope, text, request.get("from") or "", most + 1, request.get("type"))
    following = found[most][0].name if found[most:] else None
    return {"entities": [_card(*one, text) for one in found[:most]], "next": following}


def types(request: PageRequest) -> Json:
    found = browse.types(request.scope, (most := request.most(PAGE)) + 1)
    return {"types": found[:most], "more": len(found) > most}


def deleted(request: PageRequest) -> Json:
    """List the deleted entities, or those that ever had the words of `q`."""
    limits.check_query(text := (request.get("q") or "").strip())
    found = list_deleted(request.scope, (most := request.most(PAGE)) + 1, text)
    return {
        "entities": [{"name": name, "by": of_entry(entry)} for name, entry in found[:most]],
        "more": len(found) > most,
    }


def names(request: PageRequest) -> Json:
    limits.check_query(text := request.get("q") or "")
    return {"names": browse.names_like(request.scope, text, 12)}


def neighbourhood(request: PageRequest) -> Json:
    most = request.most(_MOST_NODES)
    found = browse.neighbourhood(request.scope, request.get("name"), most)
    nodes = [{"name": name, "type": kind} for name, kind in found.types.items()]
    return {"nodes": nodes, "edges": found.edges[: _MOST_EDGES * most], "cut": found.is_cut, "most": most}


def _card(found: Entity, matches: list[str], query: str) -> Json:
    stated = set(found.observations)
    texts = (text for text in (matches or found.observations or [found.note])[:3] if text not in ("", found.name))
    excerpts = [prose.excerpt(text, query, is_markdown=text not in stated) for text in texts]
    return {"name": found.name, "type": found.type, "texts": list(map("".join, excerpts)), "marked": excerpts}

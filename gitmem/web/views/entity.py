"""One entity, as it is or as it was."""

from collections.abc import Hashable
from contextlib import suppress
from functools import cache, partial

from gitmem.errors import NotFound
from gitmem.memory import browse
from gitmem.memory.history.blame import blame_entity
from gitmem.memory.history.lives import deleted_namesakes, label_of
from gitmem.memory.purge.kept_out import last_purge
from gitmem.memory.upkeep.drafts import drafts_of
from gitmem.memory.upkeep.halves import moved_to
from gitmem.model.entity import Fact
from gitmem.model.facts import fact_id
from gitmem.model.text import Json, shorten
from gitmem.web import prose
from gitmem.web.fact_rows import FactRows, of_fact
from gitmem.web.inbox import Inbox
from gitmem.web.request import PageRequest
from gitmem.web.serialize import PAGE, of_entry, of_new_home

_FACTS = 100
_NEIGHBOURS = 100


def entity(request: PageRequest) -> Json:
    scope, life = request.scope, request.life
    most_versions, neighbours = request.most(PAGE, "mostVersions"), request.most(_NEIGHBOURS, "mostLinks")
    found = browse.entity_version(scope, life, request.get("at"), most_versions + 1, neighbours + 1)
    shown, leads_to = found.entity, cache(partial(browse.link_target, scope, found.entity.path))
    listed = {fact_id(shown.name, one.text): one for one in shown.facts[: request.most(_FACTS)]}
    blamed: dict[Hashable, Json] = {}
    present: dict[str, Json] = {}
    if found.at is None:
        with suppress(NotFound):  # it has been deleted a moment ago
            parts = blame_entity(scope, shown.name)
            blamed = {one.item.text if isinstance(one.item, Fact) else one.item: of_entry(one.entry) for one in parts}
        present = FactRows(request).of(scope, browse.entries_by_id(scope, listed))

    def fact(key: str, one: Fact) -> Json:
        row = present.get(key) or of_fact(key, one)
        return row | {"text": prose.line(leads_to, one.text), "blame": blamed.get(one.text)}

    relations = [
        {"type": one.type, "target": one.target, "other": leads_to(one.target) or one.target, "blame": blamed.get(one)}
        for one in shown.relations[:neighbours]
    ]
    return _whereabouts(request) | {
        "name": shown.name,
        "type": shown.type if shown.has_type else "",
        "path": shown.path,
        "formerly": shown.formerly[:PAGE],
        "properties": [shorten(lines, 300) for _, lines in shown.properties[:PAGE]],
        "note": prose.document(leads_to, shown.note),
        "facts": [fact(key, one) for key, one in listed.items()],
        "factCount": len(shown.facts),
        "relations": relations,
        "relationCount": len(shown.relations),
        "backlinks": found.leading_here[:neighbours],
        "moreBacklinks": len(found.leading_here) > neighbours,
        "versions": list(map(of_entry, found.log[:most_versions])),
        "older": len(found.log) > most_versions,
        "at": found.at,
        "conflicts": [] if found.at else [item.as_json() for item in Inbox(request).conflicts_in(shown.name)],
    }


def _whereabouts(request: PageRequest) -> Json:
    """Say who the entity is, and what has become of it."""
    scope, life = request.scope, request.life
    draft = drafts_of(scope).get(life.ids[0])
    return {
        "entityId": life.ids[0],
        "label": life.label if life.host else scope.read(lambda view: label_of(view, life)),
        "deleted": life.deletion is not None,
        "isIdStated": life.ids[0] in life.entity.written_ids,
        "movedTo": of_new_home(moved_to(request.caller.store, scope, life)),
        "host": life.host and {"name": life.host.name, "entityId": life.host.ids[0]},
        "namesakes": [one.ids[0] for one in scope.read(lambda view: deleted_namesakes(view, life))[:PAGE]],
        "draft": draft and {"base": draft.base, "text": draft.text, "purge": last_purge(request.caller.store)},
    }


def note(request: PageRequest) -> Json:
    """Give a note as it is written, and the last purge that it has seen."""
    return {"purge": last_purge(request.caller.store), "text": request.life.entity.note}

"""Exporting a scope in full, and counting what the official format would leave out."""

from dataclasses import replace

from gitmem.cache.view import View
from gitmem.memory import graph
from gitmem.model import times
from gitmem.model.entity import Entity
from gitmem.model.facts import LIVE
from gitmem.model.text import Json, count
from gitmem.store.scope import Readable, reads

_BEYOND_THE_FORMAT = {
    "tentative": "tentative fact",
    "retracted": "retracted fact",
    "notes": "note",
    "working": "pin",
    "sourced": "source",
    "ending": "end date",
}


@reads
def everything(view: View) -> list[Entity]:
    """Return every entity. Each fact carries its time, since an export has no history to tell it."""
    entries = view.search.facts([*LIVE, "retracted"])
    saved = {(entry.entity, entry.text): times.iso(entry.time) for entry in entries}
    return [
        replace(entity, facts=tuple(fact._replace(time=saved[name, fact.text]) for fact in entity.facts))
        for name, entity in sorted(view.changes(None, view.tip)[1].items())
    ]


def current_graph(scope: Readable) -> Json:
    """Return the official server's graph without the facts that have ended, as that format could not say so."""
    ended = scope.read(lambda view: {(fact.entity, fact.text) for fact in graph.ended_facts(view)})
    found = graph.read_graph(scope)
    if ended:
        for entity in found["entities"]:
            entity["observations"] = [text for text in entity["observations"] if (entity["name"], text) not in ended]
    return found


def left_out(scope: Readable) -> list[str]:
    census = scope.read(lambda view: view.search.census())
    return [count(census[key], noun) for key, noun in _BEYOND_THE_FORMAT.items() if census.get(key)]

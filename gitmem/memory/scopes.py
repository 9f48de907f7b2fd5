"""The store's scopes at a glance."""

from typing import NamedTuple

from gitmem.index.history import Entry
from gitmem.index.view import View
from gitmem.store.scope import Scope


class Summary(NamedTuple):
    name: str
    entities: int
    facts: int  # confirmed or working
    tentative: int
    last_change: Entry


def summarise(scope: Scope) -> Summary:
    def query(view: View) -> Summary:
        census = view.memories.census()
        facts = census.get("confirmed", 0) + census.get("working", 0)
        return Summary(scope.name, view.graph.size(), facts, census.get("tentative", 0), view.resolve("HEAD"))

    return scope.read(query)

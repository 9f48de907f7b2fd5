"""What a scope still holds of something that was moved out of it, and the purge that would remove that."""

from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import BadInput
from gitmem.memory.purge.run import request_for_entity, request_for_text
from gitmem.memory.remotes import list_remotes
from gitmem.memory.upkeep.moving import Moved
from gitmem.model.history import items
from gitmem.store.scope import Scope
from gitmem.store.store import Store


class Remains(NamedTuple):
    remotes: list[str]  # that carry the old scope
    mentioned_by: list[str]  # the entities there whose links or relations lead to it
    purge: list[str]  # the arguments of `gitmem purge`; none if no purge could name it
    also_purged: list[str]  # the other scopes that such a purge would change


def remains_of(store: Store, source: Scope, moved: Moved) -> Remains:
    remotes = [remote.name for remote in list_remotes(store) if remote.carries(source.name)]
    mentioned_by = source.read(lambda view: _mentioning(view, moved.entity))
    try:
        if moved.text is None:
            purge, request = ["--entity", moved.entity], request_for_entity(store, source, moved.entity)
        else:  # a purge takes any white space for any other
            purge, request = ["--text", " ".join(moved.text.split())], request_for_text(store, moved.text, source)
    except BadInput:
        return Remains(remotes, mentioned_by, [], [])
    others = (store.scope(name) for name in request.scopes if name != source.name)
    also = [other.name for other in others if other.read(lambda view: _has_held(view, moved))]
    return Remains(remotes, mentioned_by, [*purge, "--scope", source.name], also)


def _mentioning(view: View, name: str) -> list[str]:
    if view.present.get(name):
        return []
    return sorted({*(edge.source for edge in view.graph.edges_to([name])), *view.notes.writing_link(name)})


def _has_held(view: View, moved: Moved) -> bool:
    item = items.EXISTENCE if moved.text is None else items.fact_key(moved.text)
    return view.history.first_change(moved.entity, item) is not None

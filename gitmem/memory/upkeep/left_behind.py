"""What a scope still holds of something that was moved out of it, and the purge that would remove that."""

from collections.abc import Sequence
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import BadInput
from gitmem.memory.history.lives import find_life
from gitmem.memory.purge.erase import Eraser, Target
from gitmem.memory.purge.run import request_for_entity, request_for_text
from gitmem.memory.remotes import list_remotes
from gitmem.memory.upkeep.moving import Move
from gitmem.model.history import items
from gitmem.store.scope import Scope
from gitmem.store.store import Store


class Remains(NamedTuple):
    remotes: list[str]  # that carry the old scope
    mentioned_by: list[str]  # the entities there whose links or relations lead to it
    earlier_texts: Sequence[str] = ()  # of a fact that was corrected or replaced; its purge would leave these
    purge: Sequence[str] = ()  # the arguments of `gitmem purge`; none if no purge could name it
    also_purged: Sequence[str] = ()  # the other scopes that such a purge would change
    same_words: Sequence[str] = ()  # the entities that have a fact's words too, and would lose them


def remains_of(store: Store, source: Scope, move: Move) -> Remains:
    remotes = [remote.name for remote in list_remotes(store) if remote.carries(source.name)]
    remains = Remains(remotes, source.read(lambda view: _mentioning(view, move.entity)))
    try:
        if (text := move.text) is None:
            label = source.read(lambda view: find_life(view, move.entity)).label  # its name may be used again
            purge, request = ["--entity", label], request_for_entity(store, source, label)
        else:  # a purge takes any white space for any other
            purge, request = ["--text", " ".join(text.split())], request_for_text(store, text, source)
            earlier = source.read(lambda view: view.provenance.replaced_by(move.entity, text))
            remains = remains._replace(
                earlier_texts=sorted({said for _, said in earlier}),
                same_words=source.read(lambda view: _changed_by(view, request.target)),
            )
    except BadInput:
        return remains
    others = (
        store.scope(name) for name, target in request.targets.items() if name != source.name and _has_effect(target)
    )
    also = [other.name for other in others if other.read(lambda view: _has_held(view, move))]
    return remains._replace(purge=[*purge, "--scope", source.name], also_purged=also)


def _mentioning(view: View, name: str) -> list[str]:
    if view.present.get(name):
        return []
    return sorted({*(edge.source for edge in view.graph.edges_to([name])), *view.notes.writing_link(name)})


def _changed_by(view: View, target: Target) -> list[str]:
    eraser, longest = Eraser(target), max(target.texts[0].split(), key=len)
    return sorted({entry.entity for entry in view.search.containing(longest) if eraser.text(entry.text) != entry.text})


def _has_effect(target: Target) -> bool:
    return bool(target.texts or target.doomed or target.absorbed)


def _has_held(view: View, move: Move) -> bool:
    item = items.EXISTENCE if move.text is None else items.fact_key(move.text)
    return view.history.first_change(move.entity, item) is not None

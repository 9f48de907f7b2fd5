"""What else must change when entities get new names."""

from collections.abc import Callable, Sequence

from gitmem.model.entity import Entity
from gitmem.model.merge.redirection import Redirection
from gitmem.store.write.draft import Draft


def redirect(
    draft: Draft, moves: Sequence[tuple[Entity, Entity]], wanted: Callable[[str], bool] = lambda name: True
) -> None:
    """Point every link and relation that led to an old entity at its new one, which must be in the draft already.

    Only the entities that are `wanted`, by their names in the draft, are changed.
    """
    view, redirection = draft.view, Redirection(moves, draft.view.notes.resolve)
    new_names = {old.name: new.name for old, new in moves}
    finders = view.notes.linking_to, view.notes.linking_in_untrusted_facts
    linking = {source for name in new_names for find in finders for source in find(name)}
    relating = {edge.source for edge in view.graph.edges_to(new_names)}
    for name in sorted({new_names.get(source, source) for source in (*linking, *relating, *new_names)}):
        if wanted(name) and (source := draft.load(name)):
            draft.mend_links(redirection.entity(source))
    draft.change_ids(redirection.fact_ids)

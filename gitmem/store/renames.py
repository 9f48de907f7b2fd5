"""What else must change when an entity gets a new name."""

from collections.abc import Callable
from dataclasses import replace

from gitmem.model import links, markdown
from gitmem.model.entity import Entity, Relation
from gitmem.model.facts import fact_id
from gitmem.store.draft import Draft


def redirect(draft: Draft, old: Entity, new: Entity, wanted: Callable[[str], bool] = lambda name: True) -> None:
    """Point every link and relation that led to `old` at `new`, which must be in the draft already."""
    view = draft.view
    aliases = {handle.text for handle in links.handles(new) if handle.kind == "alias"}

    def new_target(target: str) -> str | None:
        resolved = view.notes.resolve(target)
        if not resolved or resolved.handle.name != old.name or not links.can_carry(new.name):
            return None
        if resolved.handle.kind == "alias" and resolved.handle.text in aliases:
            return None
        by_path = resolved.handle.kind == "path" and "/" in target and links.can_carry(new.path)
        return (new.path[: -len(".md")] if by_path and new.path else new.name) + resolved.heading

    def new_end(target: str) -> str:
        """A relation that a person wrote may call its target as a link would."""
        return new.name if target == old.name else new_target(target) or target

    sources = {*view.notes.linking_to(old.name), *(edge.source for edge in view.graph.edges_to([old.name])), new.name}
    for name in sorted(filter(wanted, sources)):
        if source := draft.load(name):
            relations = (Relation(kind, new_end(to)) for kind, to in source.relations)
            mended = replace(links.rewrite_all(source, new_target), relations=()).with_relations(relations)
            draft.mend_links(markdown.patched(mended, lambda text: links.rewrite(text, new_target)))
    draft.change_ids({fact_id(old.name, fact.text): fact_id(new.name, fact.text) for fact in old.facts})

"""Making links, relations and waiting replacements follow entities to their new names."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from gitmem.model.entity import Entity, Relation
from gitmem.model.facts import fact_id
from gitmem.model.markdown import entity_file, links

Resolver = Callable[[str], links.Resolved | None]


class Redirection:
    """Applies a set of renames all at once, so that chains and swaps come out right.

    `moves` holds each entity as it was and as it is now, and `resolve` says which one a link meant before.
    """

    def __init__(self, moves: Iterable[tuple[Entity, Entity]], resolve: Resolver) -> None:
        self._resolve = resolve
        moves = list(moves)
        self._new = {old.name: new for old, new in moves}
        self.fact_ids: Mapping[str, str] = {
            fact_id(old.name, fact.text): fact_id(new.name, self.text(fact.text))
            for old, new in moves
            for fact in old.facts
        }

    def text(self, text: str) -> str:
        return links.rewrite(text, self._link_target)

    def relation(self, relation: Relation) -> Relation:
        """Redirect a relation. One that a person wrote may name its target as a link would."""
        kind, target = relation
        return Relation(kind, self._new[target].name if target in self._new else self._link_target(target) or target)

    def entity(self, entity: Entity) -> Entity:
        """Redirect all that the entity holds, keeping its file's formatting."""
        mended = links.rewrite_all(entity, self._link_target)
        facts = (fact._replace(replaces=self.fact_ids.get(fact.replaces, fact.replaces)) for fact in mended.facts)
        mended = replace(mended, facts=tuple(facts), relations=()).with_relations(map(self.relation, entity.relations))
        return entity if mended == entity else entity_file.patched(mended, self.text)

    def _link_target(self, target: str) -> str | None:
        resolved = self._resolve(target)
        new = self._new.get(resolved.handle.name) if resolved else None
        if not resolved or not new or not links.can_carry(new.name):
            return None
        if resolved.handle.kind == "alias" and resolved.handle._replace(name=new.name) in links.handles(new):
            return None
        by_path = resolved.handle.kind == "path" and "/" in target and links.can_carry(new.path)
        return (new.path[: -len(".md")] if by_path and new.path else new.name) + resolved.heading


def resolver(entities: Iterable[Entity]) -> Resolver:
    """Return a function that resolves links among these entities alone."""
    by_key: dict[str, list[links.Handle]] = {}
    for entity in entities:
        for handle in links.handles(entity):
            by_key.setdefault(links.key(handle.text), []).append(handle)
    return lambda target: links.resolve(target, lambda key: by_key.get(key, ()))

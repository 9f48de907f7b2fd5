"""Making links, relations and waiting replacements follow entities to their new names."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial

from gitmem.model.entity import Entity, Relation
from gitmem.model.facts import fact_id
from gitmem.model.markdown import entity_file, links, resolving
from gitmem.model.paths import safe_name

Resolver = Callable[[str], resolving.Resolved | None]


class Redirection:
    """Applies a set of renames all at once, so that chains and swaps come out right.

    `moves` holds each entity as it was and as it is now, and `resolve` says which one a link meant before.
    """

    def __init__(self, moves: Iterable[tuple[Entity, Entity]], resolve: Resolver) -> None:
        self._resolve = resolve
        moves = list(moves)
        self._new = {old.name: new for old, new in moves}
        self.fact_ids: Mapping[str, str] = {
            fact_id(old.name, fact.text): fact_id(new.name, self.text(fact.text, new.path))
            for old, new in moves
            for fact in old.facts
        }

    def text(self, text: str, path: str) -> str:
        """Redirect the links in a text of the file `path`."""
        return links.rewrite(text, self._link_target, path)

    def relation(self, relation: Relation) -> Relation:
        """Redirect a relation. One that a person wrote may name its target as a link would."""
        kind, target = relation
        if target in self._new:
            return Relation(kind, self._new[target].name)
        redirected = self._link_target(target, is_relation=True)
        return Relation(kind, redirected or target)

    def entity(self, entity: Entity) -> Entity:
        """Redirect all that the entity holds, keeping its file's formatting."""
        mended = links.rewrite_all(entity, self._link_target)
        facts = (fact._replace(replaces=self.fact_ids.get(fact.replaces, fact.replaces)) for fact in mended.facts)
        mended = replace(mended, facts=tuple(facts), relations=()).with_relations(map(self.relation, entity.relations))
        return entity if mended == entity else entity_file.patched(mended, partial(self.text, path=entity.path))

    def _link_target(self, target: str, is_relation: bool = False) -> str | None:
        resolved = self._resolve(target)
        new = self._new.get(resolved.handle.name) if resolved else None
        if not resolved or not new:
            return None
        path = (new.path or f"{safe_name(new.name)}.md")[: -len(".md")]
        if file := links.file_of(target):
            return None if file.path == path + resolved.heading else links.ToFile(path + resolved.heading).target
        if not links.can_carry(new.name):
            return None
        if resolved.handle.kind == "alias" and resolved.handle._replace(name=new.name) in resolving.handles(new):
            return None
        if resolved.handle.kind == "path" and "/" in target and new.path and links.can_carry(path):
            return path + resolved.heading
        if is_relation:
            return new.name + resolved.heading
        if new.name.startswith("./"):  # a link would take that for a path from its own folder
            return links.ToFile(path + resolved.heading).target
        stem, bar, label = links.naming(new).partition("|")
        is_anothers = bar and (other := self._resolve(stem)) and other.handle.name != resolved.handle.name
        return new.name + resolved.heading if is_anothers else stem + resolved.heading + bar + label


def resolver(entities: Iterable[Entity]) -> Resolver:
    """Return a function that resolves links among these entities alone."""
    by_key: dict[str, list[resolving.Handle]] = {}
    for entity in entities:
        for handle in resolving.handles(entity):
            by_key.setdefault(resolving.key(handle.text), []).append(handle)
    return lambda target: resolving.resolve(target, lambda key: by_key.get(key, ()))

"""Keeping out of a repeated import of a memory file what has since been corrected, renamed or deleted here."""

from copy import copy
from dataclasses import replace

from gitmem.cache.view import View
from gitmem.formats.contents import Part
from gitmem.model.entity import Entity, Fact, real
from gitmem.model.facts import name_for
from gitmem.model.text import quote_all


def without_removed(view: View, parts: list[Part]) -> tuple[list[Part], list[str]]:
    """Leave out what an import has brought before and the scope no longer has. Return a remark on that too."""
    kept, altered = list(map(copy, parts)), list[str]()

    def rest_of(entity: Entity) -> Entity | None:
        if (rest := _rest_of(view, entity)) != entity:
            altered.append(entity.name)
        return rest

    def is_wanted(fact: Fact) -> bool:
        usual = name_for(fact.text, lambda _: False)
        names = usual, name_for(fact.text, usual.__eq__)  # another fact may open with the same words
        return all((rest := rest_of(Entity(name, facts=(fact,)))) and rest.facts for name in names)

    for part in kept:
        part.entities = {name: rest for name, entity in part.entities.items() if (rest := rest_of(entity))}
        part.loose = list(filter(is_wanted, part.loose))
    remark = f"What was corrected or removed here stays so, in {quote_all(altered)}. `gitmem restore` brings it back."
    return kept, [remark] if altered else []


def _rest_of(view: View, entity: Entity) -> Entity | None:
    """Return the entity without what it has lost since an import, or None if it is gone and has nothing new."""
    present = real(view.present.get(entity.name))
    lacking = _items(entity) - _items(present)
    if present and not lacking:
        return entity
    log = view.history.log(entity.name)
    if not present and log and log[0].message.op == "restore":  # to before the import, which that has undone
        return entity
    imports = (one for one in log if one.message.op == "import")
    versions = [
        real(view.snapshot(one.commit).get(entity.name)) for one in imports if not view.provenance.is_undone(one.commit)
    ]
    if not any(versions):
        return entity
    removed = lacking.intersection(item for version in versions for item in _items(version))
    if not present and removed == lacking:
        return None
    facts = tuple(fact for fact in entity.facts if fact.text not in removed)
    return replace(entity, facts=facts, relations=tuple(one for one in entity.relations if one not in removed))


def _items(entity: Entity | None) -> set[object]:
    return {*(fact.text for fact in entity.facts), *entity.relations} if entity else set()

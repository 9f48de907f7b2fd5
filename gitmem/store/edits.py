"""Hand edits, as one more merge onto the tip."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from operator import attrgetter

from gitmem.model import markdown
from gitmem.model.entity import Entities, Entity
from gitmem.model.paths import name_from_path, path_behind
from gitmem.store.draft import Draft
from gitmem.store.folder import Edit
from gitmem.store.renames import redirect

_ALIKE = 0.5  # the share of lines that a file must keep to count as renamed rather than replaced
_MOST_COMPARISONS = 10_000


def adopt(draft: Draft, edits: Mapping[str, Edit]) -> None:
    present = draft.view.present
    base: Entities = {}
    known_as: dict[tuple[str, str], str] = {}
    for path, edit in edits.items():
        if entity := edit.entity_before(path):
            known = present.at(path)
            outnamed = known and any(rival.path == path for rival in present.claimants(entity.name))
            name = known_as[path, entity.name] = known.name if known and outnamed else entity.name
            base[name] = replace(entity, name=name)
        elif edit.base is not None:
            draft.paths_freed.add(path)

    theirs: Entities = {}
    edited = [markdown.parse(edit.content, path) for path, edit in sorted(edits.items()) if edit.content]

    def is_taken(name: str, path: str) -> bool:
        holder = None if name in base else draft.get(name)
        return name in theirs or (holder is not None and holder.path != path)

    # Files that keep their names come first, so that it is the newcomer who gives way.
    for entity in sorted(edited, key=lambda entity: (entity.path, entity.name) not in known_as):
        path = entity.path
        name = known_as.get((path, entity.name), entity.name)
        was = base[name].path if name in base else path
        if path_behind(name) == was and name_from_path(was) != name_from_path(path):
            name = name_from_path(path)  # it was only named by its path, and the person has now named it
        entity = replace(entity, name=name)
        if is_taken(name, path):
            entity = markdown.giving_way(entity, partial(is_taken, path=path))
        theirs[entity.name] = entity

    gone = [entity for name, entity in base.items() if name not in theirs]
    renames = list(_renames(gone, [entity for name, entity in theirs.items() if name not in base]))
    for old, new in renames:
        theirs[new.name] = new.renamed_from(old.name)
    draft.merge(base, theirs)
    # A file with a name of its own in it is the same entity, but links may have called it by its file.
    kept = ((old, theirs[name]) for name, old in base.items() if name in theirs)
    renames += [(old, new) for old, new in kept if name_from_path(old.path) != name_from_path(new.path)]
    for old, new in renames:
        if renamed := draft.get(new.name):
            redirect(draft, old, renamed)


def _renames(gone: list[Entity], new: list[Entity]) -> Iterator[tuple[Entity, Entity]]:
    """A file that went and one that came are one entity if they have the same path, bytes, or most of their lines."""
    unpaired = {entity.name: entity for entity in new}
    for same in (attrgetter("path"), attrgetter("stored")):
        by_key = {same(entity): entity for entity in unpaired.values()}
        left = []
        for old in gone:
            if match := by_key.pop(same(old), None):
                yield old, unpaired.pop(match.name)
            else:
                left.append(old)
        gone = left
    if len(gone) * len(unpaired) <= _MOST_COMPARISONS:
        for old in gone:
            likeness, name = max(((_likeness(old, one), name) for name, one in unpaired.items()), default=(0, ""))
            if likeness >= _ALIKE:
                yield old, unpaired.pop(name)


def _likeness(one: Entity, other: Entity) -> float:
    ours, theirs = _substance(one), _substance(other)
    return len(ours & theirs) / max(len(ours), len(theirs), 1)


def _substance(entity: Entity) -> set[object]:
    """Headings are left out: notes made from one template share them."""
    lines = (line for line in entity.note.split("\n") if line.strip() and not line.startswith("#"))
    return {*lines, *(fact.text for fact in entity.facts), *entity.relations}

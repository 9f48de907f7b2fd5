"""Hand edits, as one more merge onto the tip."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from gitmem.model.entity import Entities, Entity
from gitmem.model.identity.inheriting import inherited
from gitmem.model.identity.pairing import pair
from gitmem.model.markdown import entity_file
from gitmem.model.paths import name_from_path, path_behind
from gitmem.store.folder.files import Edit
from gitmem.store.write.draft import Draft
from gitmem.store.write.ids import new_id


def adopt(draft: Draft, edits: Mapping[str, Edit]) -> None:
    """Merge the edits into the draft, with their baselines as the base, and make links follow renamed files."""
    present = draft.view.present
    base: Entities = {}
    known_as: dict[tuple[str, str], str] = {}
    for path, edit in edits.items():
        if entity := edit.entity_before(path):
            known = present.at(path)
            outnamed = known and any(rival.path == path for rival in present.claimants(entity.name))
            name = known_as[path, entity.name] = known.name if known and outnamed else entity.name
            base[name] = _identified(draft, replace(entity, name=name))
        elif edit.baseline is not None:
            draft.paths_freed.add(path)

    theirs: Entities = {}
    edited = [entity_file.parse(edit.content, path) for path, edit in sorted(edits.items()) if edit.content]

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
            entity = entity_file.with_free_name(entity, partial(is_taken, path=path))
        theirs[entity.name] = entity

    found = inherited(base, theirs, partial(draft.view.identities.is_copy, present, ()))
    for name, entity in theirs.items():  # a copy gets an id of its own
        theirs[name] = replace(entity, ids=found.ids.get(name) or ((new_id(),) if entity.ids else ()))
    moves = {old: new for old, new in pair(base, theirs).items() if old != new}
    for old, new in moves.items():
        theirs[new] = theirs[new].renamed_from(old)
    draft.merge(base, theirs)
    draft.paths_saved.update(edits)

    # A file with a name of its own in it is the same entity, but links may have called it by its file.
    kept = (name for name in base.keys() & theirs.keys() if name not in moves and name not in moves.values())
    moves |= {name: name for name in kept if name_from_path(base[name].path) != name_from_path(theirs[name].path)}
    sure = ((base[old], draft.holder(theirs[new])) for old, new in moves.items() if new not in found.guessed)
    _redirect_links(draft, [(old, now) for old, now in sure if now], base, theirs)


def _identified(draft: Draft, baseline: Entity) -> Entity:
    """Give a file as gitmem last saw it the ids that it had. It may be a save that no commit has in just that form."""
    view = draft.view
    entity = view.identities.of(view.tip, baseline) if view.tip else baseline
    if entity.ids or entity.placeholder or not (there := view.present.at(entity.path) or view.present.get(entity.name)):
        return entity
    return replace(entity, ids=there.ids)


def _redirect_links(draft: Draft, moves: list[tuple[Entity, Entity]], base: Entities, edited: Entities) -> None:
    """Make links follow the moves. In an edited text, a name that was used again may already mean its new holder."""
    old_texts = {entity.stored for entity in base.values()}
    rewritten = {name for name, entity in edited.items() if entity.stored not in old_texts}
    vacated = [(old, new) for old, new in moves if old.name == new.name or old.name not in edited]
    if moves:
        draft.redirect(moves, lambda name: name not in rewritten)
    if vacated:
        draft.redirect(vacated, rewritten.__contains__)

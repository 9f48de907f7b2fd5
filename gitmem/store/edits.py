"""Hand edits, as one more merge onto the tip."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from gitmem.model import markdown
from gitmem.model.entity import Entities
from gitmem.model.paths import name_by_path
from gitmem.store.draft import Draft
from gitmem.store.folder import Edit


def adopt(draft: Draft, edits: Mapping[str, Edit]) -> None:
    base: Entities = {}
    known_as: dict[tuple[str, str], str] = {}
    for path, edit in edits.items():
        if edit.base is not None:
            entity = markdown.parse(edit.base, path)
            known = draft.view.present.at(path)
            outnamed = known and any(rival.path == path for rival in draft.view.present.claimants(entity.name))
            name = known_as[path, entity.name] = known.name if known and outnamed else entity.name
            base[name] = replace(entity, name=name)

    theirs: Entities = {}
    edited = [markdown.parse(edit.content, path) for path, edit in sorted(edits.items()) if edit.content]

    def is_taken(name: str, path: str) -> bool:
        holder = None if name in base else draft.get(name)
        return name in theirs or (holder is not None and holder.path != path)

    # Files that keep their names come first, so that it is the newcomer who gives way.
    for entity in sorted(edited, key=lambda entity: (entity.path, entity.name) not in known_as):
        path = entity.path
        name = known_as.get((path, entity.name), entity.name)
        if is_taken(name, path):
            name = name_by_path(path, partial(is_taken, path=path))
        theirs[name] = replace(entity, name=name)
    draft.merge(base, theirs)

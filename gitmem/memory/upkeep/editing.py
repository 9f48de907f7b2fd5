"""Saving an entity's file, or its note, that a person has edited outside the scope's folder."""

from dataclasses import replace

from gitmem.memory.doubt.code import Code
from gitmem.memory.doubt.stating import cite
from gitmem.memory.graph import require
from gitmem.model.entity import Entity
from gitmem.model.history.changes import compare
from gitmem.model.text import shorten
from gitmem.store.folder.files import Edit
from gitmem.store.hand_edits.adopt import adopt
from gitmem.store.scope import writes
from gitmem.store.write.draft import Draft


@writes("edit_entity")
def save_edited(draft: Draft, opened: Entity, content: bytes) -> None:
    """Merge the edit like a hand edit, so that what others wrote since the entity was `opened` stays."""
    adopt(draft, {opened.path: Edit(opened.stored, content)})
    code = Code(draft.actor.places)
    for change in compare(*draft.differences()):
        for fact in change.facts_added:
            cite(draft, code, change.name, fact.text)


@writes("edit_note")
def save_note(draft: Draft, name: str, text: str, base: str) -> None:
    """Give an entity's note this text, merged with what others have written since it read `base`."""
    entity = require(draft.view, name)
    draft.merge({name: replace(entity, note=base)}, {name: replace(entity, note=text)})
    draft.subject = f"Edit the note of {shorten(name, 40)}"

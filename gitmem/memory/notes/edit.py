"""Changing notes.

Each function calls `check` on an existing note before it changes it, within the write, so that a caller can
refuse to edit a version that it has not seen.
"""

from collections.abc import Callable
from dataclasses import replace

from gitmem.errors import BadInput, Refused
from gitmem.memory.graph import missing, remove_entities
from gitmem.model import notes
from gitmem.model.entity import Entity
from gitmem.model.markdown import links
from gitmem.model.merge.combining import absorb
from gitmem.model.paths import beside
from gitmem.model.text import nfc, quote, shorten
from gitmem.store.scope import writes
from gitmem.store.write.draft import Draft

Check = Callable[[Entity], None]


def _unchecked(entity: Entity) -> None:
    pass


@writes("setMemory")
def set_note(draft: Draft, name: str, text: str, check: Check = _unchecked) -> str:
    """Create or replace a note, and return the name of its entity."""
    entity = _edit(draft, name, check) if _find(draft, name) else _new(draft, name)
    draft.put(replace(entity, note=text))
    return entity.name


@writes("deleteMemory")
def delete_note(draft: Draft, name: str, check: Check = _unchecked) -> list[str]:
    """Delete the whole entity and the relations to it. Return the notes whose links now lead nowhere."""
    entity = _edit(draft, name, check)
    remove_entities(draft, [entity.name])
    return [source for source in draft.view.notes.linking_to(entity.name) if source != entity.name]


def rename_in(draft: Draft, name: str, new_name: str, check: Check = _unchecked) -> bool:
    """Rename an entity, with every link and relation to it. If the new name exists, merge the two and return True."""
    old = _edit(draft, name, check)
    target = _find(draft, new_name)
    if new_name == old.name:
        return False
    if target and target.name == old.name:
        target = None  # the new name is another way to write the old one
    if target:
        draft.check_may_change(target.name)  # its text is only added to, so it need not have been read
        new = absorb(target, old)
        draft.subject = f"Merge {shorten(old.name, 40)} into {shorten(new.name, 40)}"
    else:
        waiting = _new(draft, new_name).relations  # a placeholder of that name may hold some
        new = replace(old, name=new_name, path=beside(old.path, new_name)).with_relations(waiting)
    if draft.view.notes.linking_to(old.name):
        _check_linkable(new.name)
    draft.remove(old.name)
    draft.put(new := new.renamed_from(*old.formerly, old.name))
    draft.redirect([(old, new)])
    return target is not None


rename_entity = writes("renameMemory")(rename_in)


@writes("extractMemory")
def extract_note(draft: Draft, name: str, new_name: str, first: int, last: int, check: Check = _unchecked) -> bool:
    """Move lines `first` to `last`, counted from 1, to a new note. From a core note, copy them and return True."""
    _check_linkable(new_name)
    source = _require(draft, name)
    copied = not draft.may_change(source.name)
    if not copied:
        check(source)
    lines = notes.lines(source.note)
    if not 1 <= first <= last <= len(lines):
        raise BadInput(
            f"{quote(source.name)} has {len(lines)} lines, so there are no lines {first} to {last}.",
            "Read it with line numbers.",
        )
    if taken := _find(draft, new_name):
        raise Refused(f"{quote(taken.name)} exists already.", "Extract to a new name; a rename can merge them.")
    draft.put(new := replace(_new(draft, new_name), note="\n".join(lines[first - 1 : last])))
    if not copied:
        lines[first - 1 : last] = [_link_to(draft, replace(new, path=beside("", new_name)))]
        draft.put(replace(source, note=notes.with_lines(source.note, lines)))
    draft.subject = f"Extract {shorten(new_name, 40)} from {shorten(source.name, 40)}"
    return copied


@writes("insertLinkAt")
def insert_link(
    draft: Draft, name: str, target: str, position: int, anchor: str, check: Check = _unchecked
) -> tuple[int, bool]:
    """Insert a link before line `position`, counted from the end if negative, or at the end for 0.

    Return the new line's number, and whether the target exists.
    """
    _check_linkable(target)
    if "\n" in anchor:
        raise BadInput("The anchor text must be one line.", "Leave out the line break.")
    source = _edit(draft, name, check)
    lines = notes.lines(source.note)
    index = position - 1 if position > 0 else len(lines) + position
    if not 0 <= index <= len(lines):
        raise BadInput(
            f"{quote(source.name)} has {len(lines)} lines, so there is no position {position}.",
            "Use 0 for the end.",
        )
    link = _link_to(draft, draft.get(target) or Entity(target))
    lines.insert(index, f"{anchor.rstrip()} {link}" if anchor.strip() else link)
    draft.put(replace(source, note=notes.with_lines(source.note, lines)))
    draft.subject = f"Link {shorten(source.name, 40)} to {shorten(target, 40)}"
    return index + 1, draft.view.notes.resolve(target) is not None


def _link_to(draft: Draft, entity: Entity) -> str:
    """Write a link that Obsidian can follow too, unless the name of the entity's file would lead to another."""
    written = links.naming(entity)
    resolved = draft.view.notes.resolve(written.partition("|")[0])
    return f"[[{entity.name if resolved and resolved.handle.name != entity.name else written}]]"


def _find(draft: Draft, name: str) -> Entity | None:
    """Find an entity by name or full path only, with or without ".md".

    A change must not land on a note that merely sounds alike.
    """
    if entity := draft.get(name) or draft.get(nfc(name)):
        return entity
    resolved = draft.view.notes.resolve(name)
    if not resolved or resolved.handle.kind == "alias":
        return None
    is_exact = nfc(resolved.handle.text) in (nfc(name), nfc(name).removesuffix(".md"))
    return draft.get(resolved.handle.name) if is_exact else None


def _require(draft: Draft, name: str) -> Entity:
    entity = _find(draft, name)
    if entity is None:
        raise missing(draft.view, name, otherwise="Check the name.")
    return entity


def _edit(draft: Draft, name: str, check: Check) -> Entity:
    entity = _require(draft, name)
    draft.check_may_change(entity.name)
    check(entity)
    return entity


def _new(draft: Draft, name: str) -> Entity:
    if not name.strip():
        raise BadInput("A note's name cannot be empty.", "Name it after the one idea that it holds.")
    return draft.new(name)


def _check_linkable(name: str) -> None:
    if not name or not links.can_carry(name):
        raise BadInput(f"A link cannot carry the name {quote(name)}.", "Leave out [, ], |, ` and spaces at its ends.")

"""Keeping a write that an editor's save has crossed.

An editor that saves as someone types may do so again before it has reloaded the file. That save lacks the write, just
as if the person had taken it out, but it comes sooner than anyone could have.
"""

from collections import Counter
from collections.abc import Mapping

from gitmem.cache.view import View
from gitmem.model.entity import Entity
from gitmem.model.markdown import entity_file
from gitmem.store.folder.files import Edit, Folder
from gitmem.store.hand_edits.adopt import adopt
from gitmem.store.hand_edits.stale_files import edited_at
from gitmem.store.write.draft import Draft

_TYPING_SECONDS = 60  # someone who has edited a file this lately still has it open
_RELOAD_SECONDS = 3  # nobody sees a write, takes it out, changes something else and saves within this time
_MOST_COMMITS = 20  # of one entity, that are looked through

_Write = tuple[Entity, Entity]  # a file before and after it


def adopt_keeping_writes(draft: Draft, folder: Folder, edits: Mapping[str, Edit]) -> None:
    """Adopt the edits, and then make each write again that one of them has crossed."""
    adopted, crossed = dict(edits), list[_Write]()
    for path, edit in edits.items():
        recent = _writes_during_typing(draft.view, path, edit, edited_at(folder.path / path) / 1e9)
        if edit.baseline:
            crossed += reversed(_crossed(edit, [(before, after) for before, after in recent if after]))
        elif recent and _is_typed_over(recent[0][0], path, edit):  # a write has just renamed or deleted its file
            adopted[path] = Edit(recent[0][0].stored, edit.content)
    adopt(draft, adopted)
    for before, after in crossed:
        draft.merge({before.name: before}, {after.name: after})


def _writes_during_typing(view: View, path: str, edit: Edit, saved_at: float) -> list[tuple[Entity, Entity | None]]:
    """List the writes to a file in the moments before it was saved, newest first, if a person is at work on it."""
    if not edit.content:
        return []
    entries = view.history.log(entity_file.parse(edit.content, path).name, _MOST_COMMITS)
    if not any(entry.message.op == "edit" and saved_at - entry.time <= _TYPING_SECONDS for entry in entries):
        return []
    writes = (entry for entry in entries if entry.message.op != "edit" and saved_at - entry.time <= _RELOAD_SECONDS)
    versions = ((view.snapshot(write.parent).at(path), view.snapshot(write.commit).at(path)) for write in writes)
    return [(before, after) for before, after in versions if before]


def _crossed(edit: Edit, writes: list[_Write]) -> list[_Write]:
    """Return the latest writes that the save wholly lacks. A save that only takes them out is meant, and gives none."""
    saved, expected = _lines(edit.content), _lines(edit.baseline)
    crossed = []
    for before, after in writes:
        old, new = _lines(before.stored), _lines(after.stored)
        added, removed = new - old, old - new
        if not (added <= expected - saved and removed <= saved - expected):
            break
        crossed.append((before, after))
        expected = expected - added + removed
    return crossed if saved != expected else []


def _is_typed_over(gone: Entity, path: str, edit: Edit) -> bool:
    """Say whether a new file is a changed version of the one that was there, and not its return or a namesake."""
    return edit.content != gone.stored and entity_file.parse(edit.content or b"", path).written_ids == gone.identity


def _lines(content: bytes | None) -> Counter[bytes]:
    return Counter((content or b"").splitlines())

"""Keeping a write that an editor's save has crossed.

An editor that saves as someone types may do so again before it has reloaded the file. That save lacks the write, just
as if the person had taken it out, but it comes sooner than anyone could have.
"""

from collections import Counter
from collections.abc import Mapping

from gitmem.cache.view import View
from gitmem.model.entity import Entity
from gitmem.store.folder.files import Edit, Folder
from gitmem.store.hand_edits.stale_files import edited_at
from gitmem.store.write.draft import Draft

_TYPING_SECONDS = 60  # someone who has edited a file this lately still has it open
_RELOAD_SECONDS = 3  # nobody sees a write, takes it out, changes something else and saves within this time
_MOST_COMMITS = 20  # of one entity, that are looked through


def keep_crossed_writes(draft: Draft, folder: Folder, edits: Mapping[str, Edit]) -> None:
    """Make those writes again, in a draft that has adopted these edits."""
    for path, edit in edits.items():
        recent = _writes_during_typing(draft.view, path, edit, edited_at(folder.path / path) / 1e9)
        for before, after in reversed(_crossed(edit, recent)):
            draft.merge({before.name: before}, {after.name: after})


def _writes_during_typing(view: View, path: str, edit: Edit, saved_at: float) -> list[tuple[Entity, Entity]]:
    """List the file before and after each write of the last moments, newest first, if a person is at work on it."""
    entity = view.present.at(path) if edit.baseline and edit.content else None
    entries = view.history.log(entity.name, _MOST_COMMITS) if entity else []
    if not any(entry.message.op == "edit" and saved_at - entry.time <= _TYPING_SECONDS for entry in entries):
        return []
    writes = (entry for entry in entries if entry.message.op != "edit" and saved_at - entry.time <= _RELOAD_SECONDS)
    versions = ((view.snapshot(write.parent).at(path), view.snapshot(write.commit).at(path)) for write in writes)
    return [(before, after) for before, after in versions if before and after]


def _crossed(edit: Edit, writes: list[tuple[Entity, Entity]]) -> list[tuple[Entity, Entity]]:
    """Return the latest writes that the save wholly lacks. A save that only takes them out is meant, and gives none."""
    saved, expected = _lines(edit.content), _lines(edit.baseline)
    crossed = []
    for before, after in writes:
        added, removed = _lines(after.stored) - _lines(before.stored), _lines(before.stored) - _lines(after.stored)
        if not (added <= expected - saved and removed <= saved - expected):
            break
        crossed.append((before, after))
        expected = expected - added + removed
    return crossed if saved != expected else []


def _lines(content: bytes | None) -> Counter[bytes]:
    return Counter((content or b"").splitlines())

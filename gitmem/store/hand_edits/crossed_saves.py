"""Keeping a write that an editor's save has crossed.

An editor that saves as someone types may do so just after gitmem has replaced the file, and before it has reloaded it.
That save lacks the write, as if the person had taken it out, but it comes sooner than anyone could have.
"""

from collections.abc import Mapping
from difflib import get_close_matches

from gitmem.cache.view import View
from gitmem.model.entity import Entity
from gitmem.model.markdown import entity_file
from gitmem.store.folder.files import Edit, Folder
from gitmem.store.hand_edits.stale_files import edited_at

_CORRECTION = 0.75  # how alike a text and its correction are
_MOST_COMPARED = 50  # texts
_COMPARED_CHARACTERS = 100


def as_the_editor_saw(view: View, folder: Folder, edits: Mapping[str, Edit]) -> dict[str, Edit]:
    """Give each save that has crossed a write the baseline that it was made from, so that the write stays."""
    moved = {edit.baseline for edit in edits.values()}  # a file with another's bytes was renamed, not typed in
    replaced = folder.typed.just_replaced(lambda path: edited_at(folder.path / path) / 1e9)
    return {
        path: edit if edit.content in moved else _with_editors_baseline(view, path, edit, replaced.get(path, []))
        for path, edit in edits.items()
    }


def _with_editors_baseline(view: View, path: str, edit: Edit, blobs: list[str]) -> Edit:
    if not (blobs and edit.content):
        return edit
    saved, baseline, later = entity_file.parse(edit.content, path), edit.baseline, edit.entity_before(path)
    for content in (view.repo.objects.read(blob) for blob in blobs if blob in view.repo.objects):
        earlier = entity_file.parse_if_text(content, path)
        if not earlier or not (_lacks_change(saved, earlier, later) if later else _is_of_moved(view, saved, earlier)):
            break
        baseline, later = content, earlier
    return edit if baseline == edit.content else Edit(baseline, edit.content)  # to go back and do no more is meant


def _lacks_change(saved: Entity, old: Entity, new: Entity) -> bool:
    """Say whether a save shows no sign of the change from `old` to `new`, not even a corrected text of it."""
    had, has = _parts(old), _parts(saved)
    added, removed = _parts(new) - had, had - _parts(new)
    if added & has or removed - has or saved.ids != old.ids:
        return False
    written, typed_over = _texts(new, added), _texts(old, had - has)
    closest = (get_close_matches(text, written + typed_over, 1, _CORRECTION) for text in _texts(saved, has - had))
    return not any(match in written for matches in closest for match in matches)


def _is_of_moved(view: View, saved: Entity, gone: Entity) -> bool:
    """Say whether a new file is of the entity that a write has renamed. One that was deleted comes back whole."""
    known = view.identities.of(view.tip or "", gone)
    is_alike = saved.ids == known.ids if saved.ids else bool(_parts(saved) & _parts(gone))
    return is_alike and view.identities.holder(view.present, known.identity) is not None


def _parts(entity: Entity) -> set[object]:
    """Return what an entity says, whatever its file's formatting."""
    lines = filter(None, map(str.strip, entity.note.splitlines()))
    return {*lines, *entity.facts, *entity.relations, *entity.properties}


def _texts(entity: Entity, parts: set[object]) -> list[str]:
    lines = [line for line in map(str.strip, entity.note.splitlines()) if line in parts]
    texts = [*lines, *(fact.text for fact in entity.facts if fact in parts)]
    return [text[:_COMPARED_CHARACTERS] for text in texts[:_MOST_COMPARED]]

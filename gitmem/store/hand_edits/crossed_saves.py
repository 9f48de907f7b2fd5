"""Saves that were made from an older version of the file, by an editor that had not reloaded it.

Such a save lacks the latest writes, byte for byte as if the person had taken them out. If it comes sooner than anyone
could have done that, it has *crossed* them, and they stay. If it comes later, the save holds, and a person is asked.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from itertools import islice, takewhile

from gitmem.cache.view import View
from gitmem.model.entity import Entity, real
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.markdown import entity_file
from gitmem.model.merge.decisions import UNSEEN, MergeDecision
from gitmem.model.text import quote_all
from gitmem.store.folder.files import Edit, Folder
from gitmem.store.hand_edits.stale_files import edited_at

_CORRECTION = 0.75  # how alike a text and its correction are
_MOST_COMPARED = 50  # texts
_COMPARED_CHARACTERS = 100
_MOST_UNSEEN = 100  # writes


def as_the_editor_saw(view: View, folder: Folder, edits: Mapping[str, Edit]) -> dict[str, Edit]:
    """Give each save that has crossed a write the baseline that it was made from, so that the write stays."""
    moved = {edit.baseline for edit in edits.values()}  # a file with another's bytes was renamed, not typed in
    replaced = folder.typed.just_replaced(lambda path: edited_at(folder.path / path) / 1e9)
    return {
        path: edit if edit.content in moved else _with_editors_baseline(view, path, edit, replaced.get(path, []))
        for path, edit in edits.items()
    }


def doubts_about(view: View, edits: Mapping[str, Edit]) -> Iterator[MergeDecision]:
    """Yield a decision for each save that undoes the latest writes to its file, unless it only deletes their lines."""
    own_commits = cache(lambda: {own.now for own in view.local.own_commits()})

    def may_be_unseen(write: LogEntry) -> bool:  # unless it came from this very file
        return write.message.op != "edit" or write.commit not in own_commits()

    for path, edit in edits.items():
        present = view.present.at(path)
        if view.tip and present and edit.content and edit.baseline == present.stored:
            saved = replace(entity_file.parse(edit.content, path), name=present.name)
            undone = undone_writes(view, view.tip, saved)
            olds = [old for _, old in takewhile(lambda one: may_be_unseen(one[0]), undone)]
            if olds and _may_be_an_accident(_parts(olds[-1]), _parts(present), _parts(saved)):
                yield doubt_about(present, olds[-1])


def undone_writes(view: View, commit: str, saved: Entity) -> Iterator[tuple[LogEntry, Entity]]:
    """Yield the latest writes up to `commit` of which a save shows no sign, each with the version before it."""
    later, depth = view.snapshot(commit).get(saved.name), view.history.depth(commit)
    for write in islice((one for one in view.history.log(saved.name) if one.depth <= depth), _MOST_UNSEEN):
        earlier = real(view.snapshot(write.parent).get(saved.name))
        if not (earlier and later and _lacks_change(saved, earlier, later)):
            return
        yield write, (later := earlier)


def doubt_about(present: Entity, old: Entity) -> MergeDecision:
    undone = _parts(old) ^ _parts(present)
    relations = [" ".join(one) for one in (*present.relations, *old.relations) if one in undone]
    texts = list(dict.fromkeys([*_texts(present, undone), *_texts(old, undone), *relations]))
    about = f" about {quote_all(texts, 3)}" if texts else ""
    return MergeDecision(present.name, f"a save by hand undid what was last written{about}; {UNSEEN}")


def _may_be_an_accident(old: set[object], present: set[object], saved: set[object]) -> bool:
    """Say whether a save that undoes the change from `old` to `present` is anything but a plain deletion of it."""
    is_deletion = saved == old and saved < present
    return old != present and not is_deletion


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
    written, typed_over = _openings(new, added), _openings(old, had - has)
    closest = (get_close_matches(text, written + typed_over, 1, _CORRECTION) for text in _openings(saved, has - had))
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
    return [*lines, *(fact.text for fact in entity.facts if fact in parts)]


def _openings(entity: Entity, parts: set[object]) -> list[str]:
    """Return as much of these parts' texts as is quick to compare."""
    return [text[:_COMPARED_CHARACTERS] for text in _texts(entity, parts)[:_MOST_COMPARED]]

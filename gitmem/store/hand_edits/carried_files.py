"""Recognising the old files that stock git leaves staged when a write comes in the middle of a switch.

`git switch --create side HEAD~1` reads HEAD~1 twice: for the files, and then for the new branch. After a write in
between, the files are of an earlier commit than the branch, and the switch back carries the difference along.
"""

from collections.abc import Iterator

from gitmem.cache.view import View
from gitmem.git.checkouts.worktree import Visit
from gitmem.git.refs import branch
from gitmem.git.repository import Repository
from gitmem.model.markdown import entity_file
from gitmem.model.paths import is_entity_path
from gitmem.store.folder.files import Edit, Folder, blob_id
from gitmem.store.hand_edits.scan import EVERYTHING, Scan
from gitmem.store.hand_edits.stale_files import has_missing_or_old_file, likeliest_baselines

_SWITCH_SECONDS = 10  # a write that is this close before a switch may have come in the middle of it
_MOST_WRITES = 5  # git's two reads are moments apart, so only the last few can lie between them
_MOST_STEPS_BACK = 50  # the n of HEAD~n, which bounds the trees that are compared


def carried_by(view: View, folder: Folder, visits: list[Visit]) -> dict[str, str | None]:
    """Map each file that these visits have left behind to the old blob that it came from. None means no file.

    So that a person's changes do not pass, the files must take a visited commit all the way back to an earlier one.
    """
    repo = view.repo
    writes = [move for move in repo.refs.log.moves(branch(view.scope)) if move.is_by_gitmem]
    mix_ups = set[tuple[str, str]]()  # a visited commit, and one whose files git may have given it
    for visit in visits:
        # Git's clock ticks more coarsely than ours, so its second may be the one before the write's.
        recent = [write for write in writes if -1 <= visit.time - write.time <= _SWITCH_SECONDS]
        for write in recent[-_MOST_WRITES:]:
            if visit.commit != write.new and visit.commit in _first_parents(repo, write.new):
                mix_ups.update((visit.commit, earlier) for earlier in _first_parents(repo, write.old))
    if not (mix_ups and (old_files := _old_files(view, folder))):
        return {}
    carried: dict[str, str | None] = {}
    for visited, earlier in mix_ups:
        changes = repo.trees.diff(repo.tree_of(visited), repo.tree_of(earlier))
        way_back = {path: blob_id(blob) for path, _, blob in changes if is_entity_path(path)}
        if way_back.items() <= old_files.items():
            carried |= way_back
    return carried


def _old_files(view: View, folder: Folder) -> dict[str, str | None]:
    """Map each staged file that is missing, or is closest to an earlier version, to that version.

    One that has been unstaged counts only if it is just that version.
    """
    index, objects = folder.worktree.index(), view.repo.objects
    if not index:
        return {}
    committed = {path: blob.id for path, blob in view.repo.trees.files(view.present.tree)}
    # `git reset` leaves no time in the entry of a file that it unstages, and no entry if the file is new.
    edits = {
        path: edit
        for path, edit in Scan(view.repo, folder, guarded=False).under(EVERYTHING).edits.items()
        if not ((entry := index.get(path)) and entry.touched_ns) and has_missing_or_old_file(view, {path: edit})
    }
    for path in {*committed, *index.paths()}:
        blobs = committed.get(path), index.blob(path)
        if blobs[0] != blobs[1] and is_entity_path(path) and all(one in objects for one in blobs if one):
            edit = Edit(*(objects.read(blob) if blob else None for blob in blobs))
            if edit.content is None or entity_file.parse_if_text(edit.content, path):
                edits[path] = edit
    return {path: blob for path, blob in likeliest_baselines(view, edits).items() if blob != committed.get(path)}


def _first_parents(repo: Repository, commit: str | None) -> Iterator[str]:
    for _ in range(_MOST_STEPS_BACK):
        if commit and commit in repo.objects:
            yield commit
            commit = repo.commit(commit).first_parent

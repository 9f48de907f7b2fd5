"""Recognising the old files that stock git leaves staged when a write comes in the middle of a switch.

`git switch --create side HEAD~1` reads HEAD~1 twice: for the files, and then for the new branch. After a write in
between, the files are of an earlier commit than the branch, and the switch back carries the difference along.
"""

from gitmem.cache.view import View
from gitmem.git.objects import NewObjects
from gitmem.git.reflog import COMMITTED, FETCHED
from gitmem.git.refs import branch
from gitmem.git.trees import Blob
from gitmem.git.worktree import Visit, Worktree
from gitmem.store.hand_edits.stale_files import is_earlier_version

_SWITCH_SECONDS = 10  # a write that is this close before a switch may have come in the middle of it


def carried_by(view: View, git: Worktree, visits: list[Visit]) -> dict[str, str | None]:
    """Map each file that one of these visits has left staged to its blob there. None means no file.

    So that a person's changes do not pass, what is staged must be just what turns the visited commit into another,
    and must hold nothing that history lacks.
    """
    repo = view.repo
    writes = [move.time for move in repo.refs.log.moves(branch(view.scope)) if move.action in (COMMITTED, FETCHED)]
    raced = [visit.commit for visit in visits if any(0 <= visit.time - write <= _SWITCH_SECONDS for write in writes)]
    if not (raced and (index := git.index())):
        return {}
    committed = {path: blob.id for path, blob in repo.trees.files(view.present.tree)}
    staged = {path: blob for path in {*committed, *index.paths()} if (blob := index.blob(path)) != committed.get(path)}
    if not any(_lead_to_another_tree(view, staged, commit) for commit in raced if commit in repo.objects):
        return {}
    are_old = all(is_earlier_version(view, path, repo.objects.read(blob)) for path, blob in staged.items() if blob)
    return staged if are_old else {}


def _lead_to_another_tree(view: View, files: dict[str, str | None], commit: str) -> bool:
    tree, blobs = view.repo.tree_of(commit), {path: Blob(blob) if blob else None for path, blob in files.items()}
    changed = view.repo.trees.update(tree, blobs, NewObjects())
    return changed != tree and changed in view.repo.objects

"""Recognising the files that a backup, a sync program or stock git has left behind their branch."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from gitmem.cache.view import View
from gitmem.git.commits import in_order
from gitmem.git.refs import branch
from gitmem.model.entity import Entity
from gitmem.model.identity.inheriting import inherited
from gitmem.model.markdown import entity_file
from gitmem.store.folder.files import Edit, Folder, blob_id, content_id


def has_signs_of_a_restore(view: View, folder: Folder, edits: Mapping[str, Edit]) -> bool:
    """Say whether any of these files was put back as it once was, with its old time, rather than edited.

    A person's save gives the file a new time, and a deletion gives its folder one. A file that comes back after its
    deletion is no sign, as taking it in removes nothing.
    """
    index = folder.worktree.index()
    if index is None:  # only a sparse checkout's index could explain a missing file
        return folder.worktree.is_sparse and any(edit.content is None for edit in edits.values())
    for path, edit in edits.items():
        staged, edited = index.get(path), edited_at(folder.path / path)
        if staged and edit.content is None and not 0 < staged.touched_ns <= edited:
            return True
        if staged and edit.content and edited < staged.touched_ns and _is_earlier_version(view, path, edit.content):
            return True
    return False


def edited_at(file: Path) -> int:
    """Return when the file was last saved or, if it is gone, when its folder last changed, in nanoseconds.

    It is the latest that this can have been: Windows rounds down to 100 ns, and git may have recorded a finer time.
    """
    for path in (file, *file.parents):
        with suppress(FileNotFoundError):  # the folder above is tried next
            return os.stat(path).st_mtime_ns + 99
    return 0


def last_commit_to(view: View, edits: Mapping[str, Edit]) -> str | None:
    """Find the newest commit that changed any of these files."""
    entities = (one.entity_before(path) or entity_file.parse(one.content or b"", path) for path, one in edits.items())
    entries = [entry for entity in entities for entry in view.history.log(entity.name, 1)]
    return max(entries, key=lambda entry: entry.depth).commit if entries else None


def is_on_a_side_branch(view: View, tree: str) -> bool:
    """Say whether the tree is that of a commit which the scope lacks, on a person's own branch or a remote's.

    The commit that the last reset has left does not count, as `git reset --soft` keeps its files on purpose.
    """
    left = [move.old for move in view.repo.refs.log.moves(branch(view.scope)) if move.is_reset][-1:]
    if any(commit in view.repo.objects and view.repo.tree_of(commit) == tree for commit in left):
        return False
    branches = {
        tip
        for ref, tip in view.repo.refs.all(skip_damaged=True).items()
        if ref.startswith(("refs/heads/", "refs/remotes/")) and ref.partition("/gitmem/")[2] in ("", view.scope)
    }
    return any(commit.tree == tree for commit in in_order(branches, view.repo.commit, view.history))


def has_missing_or_old_file(view: View, edits: Mapping[str, Edit]) -> bool:
    return any(edit.content is None or _is_earlier_version(view, path, edit.content) for path, edit in edits.items())


def _is_earlier_version(view: View, path: str, content: bytes) -> bool:
    blob = content_id(content)
    return bool(blob and blob in view.repo.objects) and blob in _versions(view, entity_file.parse(content, path))


def likeliest_baselines(view: View, edits: Mapping[str, Edit]) -> dict[str, str | None]:
    """For a folder in doubt, find the version that each differing file is, or is closest to. None means no file.

    Against these baselines, a file that is only old is no edit, and an edit removes nothing that its file never had. A
    missing file counts as never written, unless another file shows that it was renamed.
    """
    baselines: dict[str, str | None] = dict.fromkeys(edits)
    missing, arrived = {}, {}
    for path, edit in edits.items():
        if edit.content is None:
            if entity := edit.entity_before(path):
                missing[entity.name] = view.identities.of(view.tip or "", entity)
            continue
        entity = entity_file.parse(edit.content, path)
        baselines[path], closest = _closest_version(view, entity)
        if closest is None or set(entity.formerly) - set(closest.formerly):
            arrived[entity.name] = entity
    heirs = {one: name for name, ids in inherited(missing, arrived, lambda _: False).ids.items() for one in ids}
    for old in missing.values():
        if (new := heirs.get(old.identity[0])) and new not in old.formerly:
            baselines[old.path] = content_id(old.stored)
    return baselines


def _closest_version(view: View, entity: Entity) -> tuple[str | None, Entity | None]:
    """Return the blob and the entity of the version most like this one. Of two equally close, the newer wins."""
    own, blobs = _editable_parts(entity), _versions(view, entity)
    if (same := content_id(entity.stored)) in blobs:
        return same, entity
    read = view.repo.objects.read
    versions = {blob: entity_file.parse_if_text(read(blob), entity.path) if blob else None for blob in blobs}
    return min(versions.items(), key=lambda item: len(own ^ _editable_parts(item[1])))


def _versions(view: View, entity: Entity) -> list[str | None]:
    """List the blob that the entity's path has now, if any, and then each that it has had, newest first."""
    repo, present = view.repo, view.present.at(entity.path)
    names = {entity.name, entity.path.removesuffix(".md"), *([present.name] if present else [])}
    entries = sorted((entry for name in names for entry in view.history.log(name)), key=lambda entry: -entry.depth)
    earlier = (blob_id(repo.trees.find(repo.tree_of(entry.commit), entity.path)) for entry in entries)
    return list(dict.fromkeys([blob_id(repo.trees.find(view.present.tree, entity.path)), *filter(None, earlier)]))


def _editable_parts(entity: Entity | None) -> set[object]:
    if entity is None:
        return set()
    return {*entity.note.splitlines(), *entity.facts, *entity.relations, *entity.properties, *entity.formerly}

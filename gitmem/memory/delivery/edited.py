"""Finding hand edits to what a hook is about to give. It costs what is given, however large the scope is."""

import os
from collections.abc import Collection
from contextlib import suppress

from gitmem.cache.view import View
from gitmem.disk.files import read_file
from gitmem.errors import GitmemError
from gitmem.git.objects import object_id
from gitmem.model import limits
from gitmem.model.paths import path_behind
from gitmem.store.scope import Scope, reads

MOST_EDITS = 20  # files that a hook commits itself


def edited_files(scope: Scope, names: Collection[str]) -> dict[str, str]:
    """Map the file of each of these entities that a person has changed or deleted to the entity's name."""
    with suppress(GitmemError, OSError), scope.store.in_use():
        # What git or a backup has done to the files is nobody's edit.
        if (differing := _differing(scope, names)) and scope.folder.is_at(scope.tip):
            scope.check_idle()
            if scope.folder.fingerprint.is_intact:
                return {path: differing[path] for path in scope.scan().of(differing).edits if path in differing}
    return {}


def commit_if_quick(scope: Scope, paths: Collection[str]) -> None:
    """Commit these edits, unless that means waiting. A missing file does, as it may be anywhere else in the folder."""
    with suppress(GitmemError, OSError):  # a busy or failing store still answers, and `status` says what is wrong
        there = [path for path in paths if (scope.path / path).exists()]
        if there and scope.has_few_edits(MOST_EDITS, there):
            scope.commit_edits(there, seconds=0)


@reads
def _differing(view: View, names: Collection[str]) -> dict[str, str]:
    repo, found = view.repo, {}
    tree = repo.tree_of(view.tip)
    for name in names:
        for path in view.history.paths_of(name) or [path_behind(name)]:
            file = os.path.join(repo.git_dir.parent, view.scope, path)
            if (blob := repo.trees.find(tree, path)) and not _holds(file, blob.id):
                found[path] = name
    return found


def _holds(file: str, blob: str) -> bool:
    is_readable = os.path.isfile(file) and os.path.getsize(file) <= limits.FILE_BYTES
    return is_readable and object_id("blob", read_file(file) or b"") == blob

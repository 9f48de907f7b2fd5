"""What stock git has staged in any checkout, whether or not it belongs to a store."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from dulwich.errors import NotGitRepository
from dulwich.index import Index, IndexEntry
from dulwich.objects import ObjectID
from dulwich.repo import Repo

from gitmem.errors import BadInput
from gitmem.git.commits import decode
from gitmem.git.trees import Blob, Trees, decode_path


def staged(folder: Path) -> Iterator[tuple[str, bytes | None, bool]]:
    """Yield each path in git's index, its content if it is a regular file, and whether it differs from HEAD."""
    try:
        repo = Repo(folder, bare=False)
    except NotGitRepository:
        raise BadInput(
            f"{folder} is not the top of a git checkout.", "Leave out --staged to check its files."
        ) from None
    with closing(repo):

        def read(name: str) -> bytes:
            return repo.object_store.get_raw(ObjectID(name.encode()))[1]

        trees, tree = Trees(read), None
        with suppress(KeyError):  # there is no commit yet
            tree = decode("", read(repo.head().decode())).tree
        # For `git commit -a`, git names a new index here.
        for name, entry in Index(os.environ.get("GIT_INDEX_FILE") or repo.index_path()).items():
            if isinstance(entry, IndexEntry):
                blob = Blob(entry.sha.decode(), entry.mode)
                is_new = trees.find(tree, decode_path(name)) != blob
                yield decode_path(name), (read(blob.id) if is_new else b"") if blob.is_file else None, is_new

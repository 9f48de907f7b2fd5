"""The store's bare repository."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from gitmem.disk.batch import Batch, write_file
from gitmem.disk.files import patiently, read_file, remove_tree
from gitmem.disk.syncing import sync_folder
from gitmem.errors import StoreError
from gitmem.git import commits, lockfiles
from gitmem.git.objects import Objects
from gitmem.git.pack.deltas import PackItem
from gitmem.git.refs import Refs, branch
from gitmem.git.trees import Trees, encode_path

if TYPE_CHECKING:
    from dulwich.repo import Repo

UNFINISHED_PREFIX = ".git-new-"
_SETTLING_SECONDS = 5

# Stock git reads this too: it must keep files' bytes, write an index that we can splice, and not pack
# in the middle of someone's commit.
_CONFIG = """\
[core]
\trepositoryformatversion = 0
\tbare = true
\tfilemode = false
\tautocrlf = false
\tquotepath = false
\tprecomposeunicode = true
\tignorecase = {ignores_case}
\tlongpaths = true
\tsplitIndex = false
[index]
\tversion = 2
[gc]
\tauto = 0
[gitmem]
\tstore = true
"""
_EXCLUDED = ".obsidian/\n.trash/\n.DS_Store\n.gitmem-????????\n"


class Repository:
    """Gives access to objects, trees and refs. It is not thread-safe, and loads dulwich only when that is needed."""

    def __init__(self, git_dir: Path) -> None:
        self.git_dir = git_dir
        self.own_folder = git_dir / "gitmem"  # all that is this machine's alone, and no part of git
        self.cache_folder = self.own_folder / "cache"
        self.state_folder = self.own_folder / "state"
        self.damaged_folder = self.own_folder / "damaged"
        self.replaced_folder = self.own_folder / "replaced"
        self.remotes_file = self.own_folder / "remotes.json"
        self.scratch = self.own_folder / "tmp"
        self._workshops = self.own_folder / "work"
        self._dulwich: Repo | None = None
        self.objects = Objects(git_dir / "objects", self.scratch)
        self.trees = Trees(self.objects.read)
        self.refs = Refs(git_dir, self.scratch, self.dulwich)
        self.commit = lru_cache(16)(self._commit)

    def is_store(self) -> bool:
        return b"[gitmem]" in (read_file(self.git_dir / "config") or b"")

    def create(self) -> None:
        """Create the repository, whole or not at all. Another process may be doing the same."""
        building = self.git_dir.with_name(UNFINISHED_PREFIX + os.urandom(4).hex())
        try:
            with Batch(building, durable=False) as batch:
                for folder in ("objects/pack", "objects/info", "refs/heads", "refs/tags", "gitmem/state"):
                    batch.make_folder(building / folder)
                config = _CONFIG.format(ignores_case=str((building / "REFS").exists()).lower())
                batch.place(batch.stage(config.encode()), building / "config")
                batch.place(batch.stage(_EXCLUDED.encode()), building / "info" / "exclude")
                batch.place(batch.stage(f"ref: {branch('main')}\n".encode()), building / "HEAD")
            patiently(lambda: os.rename(building, self.git_dir))
        except OSError:
            remove_tree(building)
            if not self.is_store():
                raise
        sync_folder(self.git_dir.parent)

    def exclude(self, paths: Iterable[str]) -> None:
        """Have stock git overlook these files, in every scope. The caller holds the store's lock."""
        file = self.git_dir / "info" / "exclude"
        patterns = ("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) for path in paths)
        lines = [*(read_file(file) or b"").splitlines(), *map(encode_path, patterns)]
        write_file(file, b"".join(line + b"\n" for line in dict.fromkeys(lines)), self.scratch)

    def sweep(self) -> None:
        """Remove the staged files that a crash left. The caller holds the store's lock, so nobody else is staging."""
        if self.scratch.is_dir() and any(self.scratch.iterdir()):
            lockfiles.clear_ours(self.git_dir / "refs")
            remove_tree(self.scratch)

    @contextmanager
    def workshop(self) -> Iterator[Path]:
        """Provide a folder for long work outside the store's lock, and remove it afterwards."""
        import filelock

        self.clear_workshops()
        folder = self._workshops / os.urandom(8).hex()
        folder.mkdir(parents=True)
        try:
            with filelock.FileLock(folder / "in-use"):
                yield folder
        finally:
            remove_tree(folder)

    def clear_workshops(self) -> None:
        """Remove the workshops of dead processes. A new one is spared, as its owner may be about to lock it."""
        import filelock

        for folder in self._workshops.glob("*"):
            with suppress(filelock.Timeout, OSError):  # it is in use, or has just been removed
                if len(os.listdir(folder)) > 1 or time.time() - folder.stat().st_mtime > _SETTLING_SECONDS:
                    filelock.FileLock(folder / "in-use", timeout=0).acquire().lock.release()
                    remove_tree(folder)

    def brought_by(self, commit_ids: Iterable[str]) -> dict[str, PackItem]:
        """Return the commits, and the objects that they add to their parents'. Give the newest commit first."""
        items: dict[str, PackItem] = {}
        for commit in map(self.commit, commit_ids):
            items[commit.id] = PackItem("commit")
            for path, entry in self.trees.introduced(commit.tree, list(map(self.tree_of, commit.parents))):
                if entry.kind:
                    items.setdefault(entry.id, PackItem(entry.kind, path))
        return items

    def dulwich(self) -> "Repo":
        if self._dulwich is None:
            from dulwich.errors import NotGitRepository
            from dulwich.repo import Repo, UnsupportedExtension, UnsupportedVersion

            try:
                self._dulwich = Repo(self.git_dir, bare=True)
            except (NotGitRepository, UnsupportedExtension, UnsupportedVersion, ValueError) as error:
                raise StoreError(
                    f"The repository {self.git_dir} cannot be opened: {error}",
                    "Check its `config` file for a recent change.",
                ) from error
        return self._dulwich

    def close(self) -> None:
        self.objects.close()
        if self._dulwich is not None:
            self._dulwich.close()
            self._dulwich = None

    def tree_of(self, commit: str | None) -> str | None:
        return self.commit(commit).tree if commit else None

    def peeled(self, object_id: str) -> str:
        """Return the commit behind a tag that stock git annotated."""
        while (data := self.objects.read(object_id)).startswith(b"object "):
            object_id = data[7:47].decode()
        return object_id

    def _commit(self, commit_id: str) -> commits.Commit:
        return commits.decode(commit_id, self.objects.read(commit_id))

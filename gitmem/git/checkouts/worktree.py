"""Git's side of a scope's folder: the files that link it to the repository, and its index."""

import os
import re
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from gitmem.disk.batch import Batch, write_file
from gitmem.disk.files import patiently, read_file, remove_file, remove_tree, status_of
from gitmem.disk.syncing import sync_folder
from gitmem.errors import Refused
from gitmem.git import lockfiles
from gitmem.git.checkouts.index_file import IndexFile
from gitmem.git.objects import object_id
from gitmem.git.reflog import Reflog
from gitmem.git.refs import branch
from gitmem.git.repository import Repository
from gitmem.git.trees import Blob
from gitmem.model.paths import is_inside

_OUR_LOCK = b"gitmem "
_CHECKSUM_BYTES = 20
_SMALL_INDEX_BYTES = 64 * 1024
# The index's extension that names its root tree. Staging a single path sets the first number to -1.
_WHOLE_TREE = re.compile(rb"TREE.{4}\0[0-9]+ [0-9]+\n(.{20})", re.DOTALL)
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


def lock_content(since: str | None) -> bytes:
    return _OUR_LOCK + (since or "").encode()


class Visit(NamedTuple):
    """Says when stock git switched away from the branch, and from which commit it came back."""

    time: int
    commit: str

    def encode(self) -> bytes:
        return f"{self.time} {self.commit}".encode()


class Worktree:
    """Writes a worktree's files itself, as dulwich's `add_worktree` leaks one branch's files into another's."""

    def __init__(self, repo: Repository, scope: str) -> None:
        self.folder = repo.git_dir.parent / scope
        self._repo = repo
        self._scope = scope
        self._admin = repo.git_dir / "worktrees" / scope
        self._head = f"ref: {branch(scope)}\n".encode()
        self._index = self._admin / "index"
        self._lock = self._admin / "index.lock"
        self._head_lock = self._admin / "HEAD.lock"
        self._checkout = self._admin / "gitmem-checkout"
        self._seen_visit = self._admin / "gitmem-visit"
        self._log = Reflog(self._admin, repo.scratch)
        self._link = self.folder / ".git"
        self.written_once = self._link, self._admin / "commondir"  # one in the folder, and one on git's side of it
        # Relative, so that a copied store never points at its original. Git needs the way back absolute.
        self._links = {
            self._admin / "gitdir": os.fsencode(self._link.as_posix()) + b"\n",
            self._link: f"gitdir: ../.git/worktrees/{scope}\n".encode(),
        }
        # "locked" stops git from pruning the worktree after the store has moved.
        own = {"commondir": b"../..\n", "locked": b"gitmem\n", "HEAD": self._head}
        self._own = {self._admin / name: content for name, content in own.items()}
        self._parsed: tuple[bytes, IndexFile] | None = None
        self._whole_tree: str | None = None  # which the parsed index names

    def is_linked(self) -> bool:
        """Say whether all the linking files are in place. A power cut may have kept some and lost others."""
        has_links = all(read_file(path) == content for path, content in self._links.items())
        return has_links and all(map(os.path.exists, self._own))

    def has_vanished(self) -> bool:
        return not os.path.lexists(self._link)

    def link(self) -> None:
        with Batch(self._repo.scratch, durable=False) as batch:
            for path, content in self._own.items():
                if not path.exists():
                    batch.place(batch.stage(content), path)
            for path, content in self._links.items():
                if read_file(path) != content:
                    batch.place(batch.stage(content), path)

    def unlink(self) -> None:
        remove_file(self._link)
        sync_folder(self.folder)
        remove_tree(self._admin)

    def check_idle(self) -> None:
        """Refuse while stock git has the folder in a state that does not show the branch."""
        with suppress(FileNotFoundError):  # the folder is not linked yet
            if markers := _UNFINISHED.keys() & os.listdir(self._admin):
                command = _UNFINISHED[max(markers)]  # a rebase, if it has stopped at a merge
                raise Refused(
                    f"Stock git is in the middle of a {command} in {self.folder}.",
                    f"Finish it there, or run `git {command} --abort`.",
                )
        if (read_file(self._admin / "HEAD") or self._head).strip() != self._head.strip():
            # After a sparse checkout, git can take the store's root for another folder that has this branch.
            option = "--ignore-other-worktrees " if (self._repo.git_dir / "config.worktree").exists() else ""
            raise Refused(
                f"The folder {self.folder} is not on its branch.",
                f"Run `git switch {option}gitmem/{self._scope}` there.",
            )

    def version(self) -> object:
        """Return a value that changes whenever stock git has rewritten the index or moved HEAD."""
        statuses = (status_of(path) for path in (self._index, self._admin / "HEAD"))
        return [
            status and (status.st_ino, status.st_ctime_ns, status.st_mtime_ns, status.st_size) for status in statuses
        ]

    def unseen_visits(self) -> list[Visit]:
        """List stock git's visits to other commits since the one that was last marked as seen, newest first."""
        name, visits, left = f"gitmem/{self._scope}", list[Visit](), 0
        for move in self._log.moves("HEAD"):
            origin, _, goal = move.action.partition(" to ")
            if origin == f"checkout: moving from {name}":
                left = move.time
            elif origin.startswith("checkout:") and goal == name:
                visits.append(Visit(left, move.old))
        seen = read_file(self._seen_visit) if visits else None
        return list(takewhile(lambda visit: visit.encode() != seen, reversed(visits)))

    def mark_as_seen(self, visit: Visit) -> None:
        write_file(self._seen_visit, visit.encode(), self._repo.scratch, durable=False)

    def index_age(self) -> float:
        """Return the seconds since the index was written."""
        return time.time() - getattr(status_of(self._index), "st_mtime", 0)

    def foreign_lock(self) -> Path | None:
        """Return the lock of a stock git that is at work in the folder, or that died there."""
        if os.path.exists(self._lock) and not self.index_lags():
            return self._lock
        return self._head_lock if os.path.exists(self._head_lock) else None

    def index_size(self) -> int:
        return getattr(status_of(self._index), "st_size", 0)

    @property
    def is_small(self) -> bool:
        """Say whether work that grows with the folder is quick enough to do before a reply (about 700 entities)."""
        return self.index_size() <= _SMALL_INDEX_BYTES

    def index(self) -> IndexFile | None:
        """Return the parsed index. It is parsed again only if the checksum that it ends in has changed, or is zeros."""
        try:
            with patiently(lambda: self._index.open("rb")) as file:
                file.seek(max(os.fstat(file.fileno()).st_size - _CHECKSUM_BYTES, 0))
                checksum = file.read()
                if self._parsed is None or self._parsed[0] != checksum or not any(checksum):
                    file.seek(0)
                    self._parsed = None
                    index = IndexFile.parse(data := file.read(), self._admin)
                    self._parsed = (checksum, index) if index else None
                    self._whole_tree = found[1].hex() if (found := _WHOLE_TREE.search(data)) else None
        except FileNotFoundError:
            self._parsed = None
        return self._parsed[1] if self._parsed else None

    def checked_out_tree(self) -> str | None:
        """Return the tree that stock git has put in the index as a whole, as a checkout does and `git add` does not."""
        if not self.index():
            return None
        return self._whole_tree or (read_file(self._checkout) or b"").decode(errors="replace") or None

    def vouches_for(self, path: str) -> bool:
        """Say whether this is the very file that the index has seen, with no change since."""
        index, status = self.index(), status_of(self.folder / path)
        staged = index.get(path) if index else None
        return bool(
            staged and status and (staged.changed_ns, staged.written_ns) == (status.st_ctime_ns, status.st_mtime_ns)
        )

    @property
    def is_sparse(self) -> bool:
        return (self._admin / "info" / "sparse-checkout").exists()

    def leaves_out(self, path: str) -> bool:
        """Say whether a sparse checkout keeps this file out of the folder."""
        index = self.index()
        staged = index.get(path) if index else None
        return bool(staged and staged.is_skipped)

    def has_conflict_in(self, path: str) -> bool:
        index = self.index()
        return bool(index and index.is_unmerged(path))

    def drop_index(self) -> None:
        for file in (self._index, *self._admin.glob("sharedindex.*")):
            remove_file(file)

    def index_lags(self) -> bool:
        return self._lagging_since() is not None

    def hold_index(self, since: str | None, batch: Batch | None = None) -> None:
        """Keep stock git out until `settle_index`: its `commit -a` on a lagging index would undo our commits.

        The lock names the last commit that the index agreed with, so any gitmem process can finish the job.
        """
        if not self.index_lags():
            with Batch.within(batch, self._repo.scratch) as batch:
                lockfiles.take(self._lock, lock_content(since), batch)

    def distrust_index(self) -> None:
        """Have `settle_index` look at every file again. Call `hold_index` first."""
        write_file(self._lock, lock_content(None), self._repo.scratch)

    def unstage(self, paths: Iterable[str], commit: str) -> None:
        """Give these paths in the index what `commit` has. Call `hold_index` first."""
        index, self._parsed = self.index() or IndexFile(), None
        for path in paths:
            index.put(path, self._repo.trees.find(self._repo.tree_of(commit), path), None, was_there=True)
        write_file(self._index, index.encode(), self._repo.scratch, durable=False)

    def settle_index(self, commit: str) -> None:
        """Bring a lagging index up to `commit`, and release it."""
        since = self._lagging_since()
        if since is None:
            return
        # Looking for an object lists all the packs, which the usual case can do without.
        is_known = since in (commit, *self._repo.commit(commit).parents) or (since and since in self._repo.objects)
        checked_out = self.checked_out_tree()
        lagging, self._parsed = self.index(), None
        index, is_partial = lagging or IndexFile(), bool(is_known and lagging)
        tree = self._repo.tree_of(commit)
        if not is_partial:
            for path in index.paths():
                if not self._repo.trees.find(tree, path) and not os.path.lexists(self.folder / path):
                    index.put(path, None, None)
        old = self._repo.tree_of(since) if is_partial else None
        for path, _, blob in self._repo.trees.diff(old, tree):
            if is_inside(path):
                status = self._status_if_holding(path, blob) if blob else None
                # A file that went before the index had it was untracked, so `git clean` may have taken it.
                was_there = is_partial and bool(status or index.get(path) or os.path.lexists(self.folder / path))
                index.put(path, blob, status, was_there)
        if checked_out:
            self._note_checkout(checked_out, index, tree)
        data = index.encode()
        write_file(self._index, data, self._repo.scratch, durable=False)
        self._parsed, self._whole_tree = (data[-_CHECKSUM_BYTES:], index), None
        remove_file(self._lock)

    def _note_checkout(self, checked_out: str, index: IndexFile, tree: str | None) -> None:
        """Record the checked-out tree while the index holds files of it that `tree` lacks. Our index names no tree."""
        differing = self._repo.trees.diff(tree, checked_out) if checked_out in self._repo.objects else ()
        if not any(index.blob(path) == (blob.id if blob else None) for path, _, blob in differing):
            remove_file(self._checkout)
        elif self._whole_tree:
            write_file(self._checkout, checked_out.encode(), self._repo.scratch, durable=False)

    def _lagging_since(self) -> str | None:
        content = read_file(self._lock) or b""
        return content.removeprefix(_OUR_LOCK).decode() if content.startswith(_OUR_LOCK) else None

    def _status_if_holding(self, path: str, blob: Blob) -> os.stat_result | None:
        with suppress(OSError):  # git then compares the content itself
            status = os.lstat(file := os.path.join(self.folder, path))
            if stat.S_ISREG(status.st_mode) and object_id("blob", read_file(file) or b"") == blob.id:
                return status
        return None

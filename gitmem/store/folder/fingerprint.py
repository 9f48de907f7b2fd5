"""Whether a scope's folder is still the one that gitmem has been writing, and not a copy or a restored backup.

A backup takes the folder and the repository at different moments. In a copy, what the folder lacks is therefore no
evidence that anyone removed it. Copying gives files new inode change times, and those are what is recorded here.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gitmem.disk.batch import write_file
from gitmem.disk.files import changed_ns, read_file, status_of
from gitmem.git.checkouts.worktree import Worktree
from gitmem.git.repository import Repository

_NEW, _IN_DOUBT = b"new", b"in doubt"


class Fingerprint:
    """Records a folder's inodes and their times."""

    def __init__(self, repo: Repository, worktree: Worktree, baselines: Path) -> None:
        self._marks = worktree.written_once
        self._baselines = baselines
        self._path = repo.state_folder / "folders" / worktree.folder.name
        self._scratch = repo.scratch

    @property
    def is_intact(self) -> bool:
        return self._recorded()[0] == self._current()[0]

    @property
    def has_same_files(self) -> bool:
        """Say whether the folder is no copy, even if something such as chmod has given its files new change times."""
        return self._recorded()[1:] == self._current()[1:]

    def expect_new_folder(self) -> None:
        self._write(_NEW)

    def doubt(self, unless_new: bool = False) -> None:
        """Have the folder compared with history before anything in it is taken for a hand edit."""
        recorded = read_file(self._path)
        if recorded != _IN_DOUBT and not (unless_new and recorded == _NEW):
            self._write(_IN_DOUBT)

    def renew(self) -> None:
        self._write(b"\n".join(self._current()))

    def take_first(self, is_whole: Callable[[], bool]) -> None:
        """Record a folder that gitmem has just made, or one of version 0.1 if `is_whole` vouches for it."""
        recorded = read_file(self._path)
        if recorded == _NEW or (recorded is None and is_whole()):
            self.renew()

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Keep the fingerprint intact while the block replaces the record of the baselines."""
        before = self._baselines_inode()
        yield
        if before != self._baselines_inode() and self._recorded()[0] == self._current(before)[0]:
            self.renew()

    def _recorded(self) -> list[bytes]:
        return (read_file(self._path) or b"").split(b"\n")

    def _current(self, inode: int | None = None) -> list[bytes]:
        """Return the change times, which no program can carry over to a copy, and then which files these are."""
        changed, which = zip(*map(_status, self._marks), strict=True)
        # A restore over the store itself replaces only the files that differ. After any write, the baselines do.
        inode = self._baselines_inode() if inode is None else inode
        return [repr((part, inode)).encode() for part in (changed, which)]

    def _baselines_inode(self) -> int:
        status = status_of(self._baselines)
        return status.st_ino if status else 0

    def _write(self, content: bytes) -> None:
        write_file(self._path, content, self._scratch, durable=False)


def _status(path: Path) -> tuple[int, tuple[int, int]]:
    status = status_of(path)
    return (changed_ns(path, status), (status.st_ino, status.st_mtime_ns)) if status else (0, (0, 0))

"""Whether a scope's folder is still the one that gitmem has been writing, and not a copy or a restored backup.

A backup takes the folder and the repository at different moments. In a copy, what the folder lacks is therefore no
evidence that anyone removed it. Copying gives files new inode change times, and those are what is recorded here.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gitmem.disk import read_file, write_file
from gitmem.git.worktree import Worktree
from gitmem.model import manifest

_NEW, _IN_DOUBT = b"new", b"in doubt"


class Fingerprint:
    """Whatever changes it needs the store's lock."""

    def __init__(self, worktree: Worktree, bases: Path, scratch: Path) -> None:
        self._worktree = worktree
        self._bases = bases
        self._path = bases.parent.parent / "folders" / bases.stem
        self._scratch = scratch

    @property
    def is_intact(self) -> bool:
        return read_file(self._path) == self._current()

    def expect_new_folder(self) -> None:
        self._write(_NEW)

    def doubt(self, unless_new: bool = False) -> None:
        """Have the folder compared with history before anything in it is taken for a hand edit."""
        recorded = read_file(self._path)
        if recorded != _IN_DOUBT and not (unless_new and recorded == _NEW):
            self._write(_IN_DOUBT)

    def renew(self) -> None:
        self._write(self._current())

    def take_first(self) -> None:
        """Record a folder that gitmem has just made, or one of version 0.1 that git's index still vouches for."""
        recorded = read_file(self._path)
        if recorded == _NEW or (recorded is None and self._worktree.vouches_for(manifest.PATH)):
            self.renew()

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Keep it intact while the block replaces the record of the files' bases."""
        before = self._current()
        yield
        if before != self._current() and read_file(self._path) == before:
            self.renew()

    def _current(self) -> bytes:
        # A restore over the store itself replaces only the files that differ. After any write, this record does.
        inode = 0
        with suppress(FileNotFoundError):
            inode = os.stat(self._bases).st_ino
        return " ".join(map(str, (*self._worktree.identity(), inode))).encode()

    def _write(self, content: bytes) -> None:
        write_file(self._path, content, self._scratch)

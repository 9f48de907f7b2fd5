"""File writes that survive a crash: a file is old or new, never partial.

Each is staged and then renamed, with two exceptions. `rewrite_file` overwrites a single sector in place, so it relies
on the disk to write a sector whole, and a reader at that very moment may see a mixture. `place_new` fills a file in
place on a file system that has no hard links.
"""

import errno
import os
import sys
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import Self

from gitmem.disk import exchanging, syncing
from gitmem.disk.files import Condition, StrPath, patiently, permissions, read_file, remove_file, replace_file
from gitmem.disk.syncing import sync_file, sync_folders

# Above this many files, one syncfs() beats an fsync() for each: 1.6 s against 4.0 s for 3,000. Only Linux has it.
_BULK = 500
_MOST_OPEN = 32
_SECTOR = 512  # bytes that a disk writes whole or not at all
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_ATTEMPTS = 5
_NO_HARD_LINKS = (errno.EPERM, errno.EACCES, errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EMLINK)


class Batch:
    """Replaces files in two steps: `stage` all the contents, then `place` each.

    A content is on disk before its name, and every name once the block ends. Unless the batch is `durable`, the names
    need only get there ahead of later writes. `scratch` must be on the same file system as the targets.
    """

    def __init__(self, scratch: StrPath, size: int = 1, durable: bool = True) -> None:
        self._durable = durable
        self._prefix = os.path.join(scratch, os.urandom(8).hex())
        self._bulk = size > _BULK and sys.platform == "linux"
        self._count = 0
        self._open: list[int] = []
        self._expected: dict[bytes, str] = {}
        self._staged: set[str] = set()
        self._folders: set[str] = set()

    def __enter__(self) -> Self:
        return self

    @staticmethod
    def within(batch: "Batch | None", scratch: StrPath) -> AbstractContextManager["Batch"]:
        """Use the given batch, or else a new one. Files that share a batch share its waits for the disk."""
        return nullcontext(batch) if batch else Batch(scratch)

    def __exit__(self, failure: object, *_: object) -> None:
        """Sync the batch and leave it empty, so that a nested block settles all that both blocks have done."""
        while self._open:
            os.close(self._open.pop())
        self._expected.clear()
        while self._staged:
            with suppress(OSError):  # `Repository.sweep` removes what is left
                remove_file(self._staged.pop())
        if failure:
            self._folders.clear()
        self.sync(self._durable)

    def sync(self, durable: bool = False) -> None:
        """Have every name so far reach the disk before later writes do, or if `durable`, now."""
        folders, self._folders = self._folders, set()
        sync_folders(folders, durable)

    def expect(self, data: bytes) -> None:
        """Stage content ahead of the `stage` call for it, so that it is synced along with the rest."""
        # This saves 1.2 ms of CPU time, where a write takes 5.2 ms, and overlapping the syncs 0.4 ms by the clock.
        if data not in self._expected:
            self._expected[data] = self.stage(data)

    def stage(self, data: bytes, mode: int = 0o666) -> str:
        if self._expected and mode == 0o666 and data in self._expected:
            return self._expected.pop(data)
        staged = self._new_name()
        try:
            descriptor = os.open(staged, _NEW_FILE, mode)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(staged), exist_ok=True)
            descriptor = os.open(staged, _NEW_FILE, mode)
        self._open.append(descriptor)
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        if self._bulk and len(self._open) > 1:  # the first stays open, for syncfs()
            os.close(self._open.pop())
        elif len(self._open) >= _MOST_OPEN:
            self._sync_all_but_one()
        return staged

    def place(self, staged: str, target: StrPath, mode: int | None = None, is_still_wanted: Condition = None) -> None:
        """Give staged content its name, and the permissions of any file that it replaces, or else `mode`."""
        _set_mode(staged, permissions(target) or mode)
        self._into_folder(partial(replace_file, is_still_wanted=is_still_wanted), staged, target)
        self._staged.remove(staged)

    def place_if_unchanged(
        self, staged: str, target: str, seen: bytes | None, mode: int | None = None, is_still_wanted: Condition = None
    ) -> bool:
        """Do as `place` if the target still holds `seen`, where None is no file. Return False if it does not.

        Another program can save between any look and a rename, so the old file steps aside, by an exchange if that is
        possible, and is read afterwards. It stays at `aside_of` the target, where a crash cannot lose it.
        """
        _set_mode(staged, permissions(target) or mode)
        if seen is None:
            return self._place_if_free(staged, target)
        self._sync_contents()
        self.sync_later(os.path.dirname(target))
        put, aside = _content(staged), aside_of(target)
        try:
            if not self._exchange(staged, target):
                replace_file(target, aside, is_still_wanted)
        except FileNotFoundError:
            return False
        is_placed = False
        try:
            is_placed = _content(aside) == seen and (staged not in self._staged or self._place_if_free(staged, target))
        finally:
            if not is_placed and not self.bring_back(target, put):
                remove_file(aside)  # a later save has the place
        return is_placed

    def bring_back(self, target: str, written: bytes | None = None) -> bool:
        """Return a file that has stepped aside to its place, if that is free or holds `written`. Say whether it did."""
        aside = aside_of(target)
        if written is not None and _content(target) == written:
            self._remove_unless_saved(target, written, copy := f"{target}.replaced")
            remove_file(copy)
        if not self._place_if_free(aside, target):
            if _content(target) not in (b"", _content(aside)):  # else a crash came while it was being brought back
                return False
            replace_file(aside, target)
        self.sync()
        remove_file(aside)
        return True

    def place_new(self, staged: str, target: StrPath) -> None:
        """Give staged content a name that no file has, or raise FileExistsError."""
        try:
            self._into_folder(lambda *_: patiently(lambda: os.link(staged, target)), staged, target)
        except OSError as error:
            if error.errno not in _NO_HARD_LINKS:
                raise
            self._into_folder(_copy_to_new, staged, target)

    def link_meanwhile(self, staged: str, target: str) -> None:
        """Give staged content a second name until the block ends, if the file system can."""
        with suppress(OSError):  # no hard links
            os.link(staged, target)
            self._staged.add(target)

    def remove_if_unchanged(self, target: str, seen: bytes | None, is_still_wanted: Condition = None) -> bool:
        """Move the target to `aside_of` it if it still holds `seen`, and else return False."""
        return self._remove_unless_saved(target, seen, aside_of(target), is_still_wanted)

    def sync_later(self, folder: StrPath) -> None:
        self._folders.add(os.fspath(folder))

    def _new_name(self) -> str:
        self._count += 1
        self._staged.add(name := f"{self._prefix}-{self._count}")
        return name

    def _remove_unless_saved(
        self, target: str, seen: bytes | None, aside: str, is_still_wanted: Condition = None
    ) -> bool:
        self.sync_later(os.path.dirname(target))
        try:
            replace_file(target, aside, is_still_wanted)
        except FileNotFoundError:
            return True
        if not (is_unchanged := _content(aside) == seen):
            self._place_if_free(aside, target)
            self.sync()
            remove_file(aside)
        return is_unchanged

    def _exchange(self, staged: str, target: str) -> bool:
        """Put staged content at the target and the old file aside in one step, or return False if that cannot be."""
        if not exchanging.is_available():
            return False
        replace_file(staged, aside := aside_of(target))
        if is_done := exchanging.exchange(target, aside):
            self._staged.remove(staged)
        else:
            replace_file(aside, staged)
        return is_done

    def _place_if_free(self, staged: str, target: str) -> bool:
        try:
            self.place_new(staged, target)
        except FileExistsError:
            return False
        return True

    def _into_folder(self, move: Callable[[str, StrPath], None], staged: str, target: StrPath) -> None:
        self._sync_contents()
        self.sync_later(folder := os.path.dirname(target))
        for _ in range(_ATTEMPTS):
            with suppress(FileNotFoundError):  # the folder is missing
                return move(staged, target)
            with suppress(FileNotFoundError):  # `git gc` removes empty folders, even one made a moment ago
                self.make_folder(folder)
        return move(staged, target)

    def _sync_contents(self) -> None:
        if self._open:
            if self._bulk:
                syncing.sync_file_system(self._open[0])
            self._sync_all_but_one()
            sync_file(self._open[0])
            os.close(self._open.pop())

    def _sync_all_but_one(self) -> None:
        if sys.platform == "linux" and len(self._open) > 1:
            for descriptor in self._open:  # start writing them all, so that the syncs below overlap; see `expect`
                os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        while len(self._open) > 1:
            os.fsync(self._open[-1])
            os.close(self._open.pop())

    def make_folder(self, folder: StrPath) -> None:
        if not os.path.isdir(folder):
            parent = os.path.dirname(folder)
            self.make_folder(parent)
            with suppress(FileExistsError):  # another process has just made it
                os.mkdir(folder)
            self._folders.add(parent)


def aside_of(target: str) -> str:
    """Return the hidden name that a file has beside its place while it is replaced or removed."""
    folder, name = os.path.split(target)
    return os.path.join(folder, f".gitmem-{zlib.crc32(os.fsencode(name)):08x}")


def _copy_to_new(staged: str, target: StrPath) -> None:
    """Fill a new file in place, where there are no hard links. A rename could replace a file that has just come."""
    content = read_file(staged) or b""
    with open(target, "xb") as file:
        try:
            file.write(content)
            file.flush()
        except OSError:
            file.truncate(0)  # an empty file is written again later, where half of one would pass for an edit
            raise
        sync_file(file.fileno())


def _set_mode(staged: str, mode: int | None) -> None:
    if mode and os.name != "nt":
        with suppress(PermissionError):  # some file systems have one mode for all files
            os.chmod(staged, mode)


def _content(path: str) -> bytes | None:
    """Return what a file holds, or None if it is no plain file or cannot be read."""
    with suppress(OSError):
        return None if permissions(path) is None else read_file(path)
    return None


def write_file(target: StrPath, data: bytes, scratch: StrPath, durable: bool = True) -> None:
    with Batch(scratch, durable=durable) as batch:
        batch.place(batch.stage(data), target)


def rewrite_file(target: StrPath, data: bytes, scratch: StrPath) -> None:
    """Write a file ahead of later writes, in place if it keeps its size and fits in a sector."""
    # This saves 1.6 ms of CPU time, where a write takes 5.2 ms.
    with suppress(FileNotFoundError), open(target, "r+b", buffering=0) as file:  # a new file is staged as usual
        if os.fstat(file.fileno()).st_size == len(data) <= _SECTOR:
            file.write(data)
            if sys.platform == "linux":
                os.fdatasync(file.fileno())
            else:
                sync_file(file.fileno())
            return
    write_file(target, data, scratch, durable=False)

"""File writes that survive a crash: a file is old or new, never partial.

Each is staged and then renamed, with one exception. `rewrite_file` overwrites a single sector in place, so it relies on
the disk to write a sector whole, and a reader at that very moment may see a mixture.
"""

import errno
import os
import signal
import stat
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Self

StrPath = str | os.PathLike[str]

# Above this many files, one syncfs() beats an fsync() for each: 1.6 s against 4.0 s for 3,000. Only Linux has it.
_BULK = 500
_MOST_OPEN = 32
_SECTOR = 512  # bytes that a disk writes whole or not at all
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_ATTEMPTS = 5
_NO_HARD_LINKS = (errno.EPERM, errno.EACCES, errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EMLINK)


def sync_file(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # fsync() on macOS stops at the drive's cache.
        with suppress(OSError):  # some file systems offer nothing stronger
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_file_system(descriptor: int) -> None:
    """Make all that was written to this file's file system durable, without waiting for any other. Linux only."""
    import ctypes

    if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
        raise OSError(code := ctypes.get_errno(), os.strerror(code))


def sync_folder(folder: StrPath) -> None:
    """Make the folder's renames and deletions durable. Windows has no call for this."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)


class Batch:
    """Replaces files in two steps: `stage` all the contents, then `place` each.

    A content is durable before its name appears, and every name is durable once the block ends.
    `scratch` must be on the same file system as the targets.
    """

    def __init__(self, scratch: StrPath, size: int = 1) -> None:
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
                os.unlink(self._staged.pop())
        if failure:
            self._folders.clear()
        self.sync()

    def sync(self) -> None:
        """Make every name so far durable."""
        folders, self._folders = self._folders, set()
        for folder in folders:
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):  # it is gone, or is unreadable
                sync_folder(folder)

    def expect(self, data: bytes) -> None:
        """Stage content ahead of the `stage` call for it, so that it is synced along with the rest."""
        # This saves 1.2 ms of CPU time, where a write takes 5.2 ms, and overlapping the syncs 0.4 ms by the clock.
        if data not in self._expected:
            self._expected[data] = self.stage(data)

    def stage(self, data: bytes, mode: int = 0o666) -> str:
        if self._expected and mode == 0o666 and data in self._expected:
            return self._expected.pop(data)
        self._count += 1
        staged = f"{self._prefix}-{self._count}"
        self._staged.add(staged)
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
            self._sync_contents()
        return staged

    def place(self, staged: str, target: StrPath, mode: int | None = None) -> None:
        """Give staged content its name, and the permissions of any file that it replaces, or else `mode`."""
        if (mode := permissions(target) or mode) and os.name != "nt":
            with suppress(PermissionError):  # some file systems have one mode for all files
                os.chmod(staged, mode)
        self._into_folder(os.replace, staged, target)
        self._staged.remove(staged)

    def place_new(self, staged: str, target: StrPath) -> None:
        """Give staged content a name that no file has, or raise FileExistsError."""
        try:
            self._into_folder(os.link, staged, target)
        except OSError as error:
            if error.errno not in _NO_HARD_LINKS:
                raise
            # Reserve the name, then fill it.
            self._into_folder(lambda *_: open(target, "xb").close(), staged, target)
            self.place(staged, target)

    def link_meanwhile(self, staged: str, target: str) -> None:
        """Give staged content a second name until the block ends, if the file system can."""
        with suppress(OSError):  # no hard links, or the name is taken
            os.link(staged, target)
            self._staged.add(target)

    def remove(self, target: StrPath) -> None:
        with suppress(FileNotFoundError):
            os.unlink(target)
        self.sync_later(os.path.dirname(target))

    def sync_later(self, folder: StrPath) -> None:
        self._folders.add(os.fspath(folder))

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
        if self._bulk and self._open:
            sync_file_system(self._open[0])
        elif sys.platform == "linux" and len(self._open) > 1:
            for descriptor in self._open:  # start writing them all, so that the syncs below overlap; see `expect`
                os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        while self._open:
            sync_file(self._open[-1])
            os.close(self._open.pop())

    def make_folder(self, folder: StrPath) -> None:
        if not os.path.isdir(folder):
            parent = os.path.dirname(folder)
            self.make_folder(parent)
            with suppress(FileExistsError):  # another process has just made it
                os.mkdir(folder)
            self._folders.add(parent)


def status_of(path: StrPath) -> os.stat_result | None:
    """Return a path's status without following a link, or None if nothing is there."""
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def permissions(path: StrPath) -> int | None:
    """Return the permissions of a regular file, or None if there is no such file."""
    status = status_of(path)
    return stat.S_IMODE(status.st_mode) if status and stat.S_ISREG(status.st_mode) else None


def write_file(target: StrPath, data: bytes, scratch: StrPath) -> None:
    with Batch(scratch) as batch:
        batch.place(batch.stage(data), target)


def rewrite_file(target: StrPath, data: bytes, scratch: StrPath) -> None:
    """Write a file durably, in place if it keeps its size and fits in a sector."""
    # This saves 1.6 ms of CPU time, where a write takes 5.2 ms.
    with suppress(FileNotFoundError), open(target, "r+b", buffering=0) as file:  # a new file is staged as usual
        if os.fstat(file.fileno()).st_size == len(data) <= _SECTOR:
            file.write(data)
            (os.fdatasync if sys.platform == "linux" else sync_file)(file.fileno())
            return
    write_file(target, data, scratch)


def wait_for_writers(descriptor: int, seconds: float) -> None:
    """Wait until no process has this file open for writing. Only Linux can tell, and only of our own files."""
    if sys.platform == "linux":
        import fcntl

        give_up = time.monotonic() + seconds
        with suppress(OSError):  # another user's file, or a file system without leases
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease's usual signal is fatal
            while time.monotonic() < give_up:
                with suppress(BlockingIOError):  # a writer has it open
                    fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                    fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
                    return
                time.sleep(0.001)


def read_file(path: StrPath) -> bytes | None:
    """Return a file's content, or None if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except (FileNotFoundError, NotADirectoryError):
        return None

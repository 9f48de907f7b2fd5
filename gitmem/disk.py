"""File writes that survive a crash: a file is old or new, never partial."""

import errno
import os
import secrets
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO, Self

StrPath = str | os.PathLike[str]

# Above this many files, one sync() beats an fsync() for each. Only Linux waits for sync() to finish.
_BULK = 500
_MOST_OPEN = 32
_ATTEMPTS = 5
_NO_HARD_LINKS = (errno.EPERM, errno.EACCES, errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EMLINK)


def sync_file(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # fsync() on macOS stops at the drive's cache. Some file systems offer nothing stronger.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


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
        self._prefix = os.path.join(scratch, secrets.token_hex(8))
        self._bulk = size > _BULK and sys.platform == "linux"
        self._unsynced = False
        self._count = 0
        self._open: list[BinaryIO] = []
        self._staged: set[str] = set()
        self._folders: set[str] = set()
        if not os.path.isdir(scratch):
            os.makedirs(scratch, exist_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        for file in self._open:
            with suppress(OSError):
                file.close()
        for staged in self._staged:
            with suppress(OSError):
                os.unlink(staged)
        if failure:
            return
        if self._bulk:
            os.sync()
            return
        for folder in self._folders:
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                sync_folder(folder)

    def stage(self, data: bytes, mode: int = 0o666) -> str:
        self._count += 1
        staged = f"{self._prefix}-{self._count}"
        self._staged.add(staged)
        file = open(staged, "xb", opener=lambda path, flags: os.open(path, flags, mode))  # noqa: SIM115
        self._open.append(file)
        file.write(data)
        file.flush()
        if self._bulk:
            self._open.pop().close()
            self._unsynced = True
        elif len(self._open) >= _MOST_OPEN:
            self._sync_contents()
        return staged

    def place(self, staged: str, target: StrPath) -> None:
        self._into_folder(os.replace, staged, target)
        self._staged.remove(staged)

    def place_new(self, staged: str, target: StrPath) -> None:
        """Like `place`, but raises FileExistsError rather than replace a file."""
        try:
            self._into_folder(os.link, staged, target)
        except OSError as error:
            if error.errno not in _NO_HARD_LINKS:
                raise
            # Reserve the name, then fill it.
            self._into_folder(lambda *_: open(target, "xb").close(), staged, target)
            self.place(staged, target)

    def remove(self, target: StrPath) -> None:
        with suppress(FileNotFoundError):
            os.unlink(target)
        self.sync_later(os.path.dirname(target))

    def sync_later(self, folder: StrPath) -> None:
        self._folders.add(os.fspath(folder))

    def _into_folder(self, move: Callable[[str, StrPath], None], staged: str, target: StrPath) -> None:
        self._sync_contents()
        self.sync_later(folder := os.path.dirname(target))
        # `git gc` removes empty folders, even one that was made a moment ago.
        for _ in range(_ATTEMPTS):
            with suppress(FileNotFoundError):
                return move(staged, target)
            with suppress(FileNotFoundError):
                self.make_folder(folder)
        return move(staged, target)

    def _sync_contents(self) -> None:
        if self._unsynced:
            os.sync()
            self._unsynced = False
        if sys.platform == "linux" and len(self._open) > 1:
            # This starts writing them all at once, which halves the wait for them one after another.
            for file in self._open:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        while self._open:
            with self._open.pop() as file:
                sync_file(file.fileno())

    def make_folder(self, folder: StrPath) -> None:
        if not os.path.isdir(folder):
            parent = os.path.dirname(folder)
            self.make_folder(parent)
            with suppress(FileExistsError):
                os.mkdir(folder)
            self._folders.add(parent)


def write_file(target: StrPath, data: bytes, scratch: StrPath) -> None:
    with Batch(scratch) as batch:
        batch.place(batch.stage(data), target)


def wait_for_writers(descriptor: int, seconds: float) -> None:
    """Wait until no process has this file open for writing. Only Linux can tell, and only of our own files."""
    if sys.platform == "linux":
        import fcntl

        give_up = time.monotonic() + seconds
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease's usual signal is fatal
            while time.monotonic() < give_up:
                with suppress(BlockingIOError):
                    fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                    fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
                    return
                time.sleep(0.001)


def read_file(path: StrPath) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None

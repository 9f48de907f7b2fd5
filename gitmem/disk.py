"""File writes that survive a crash: a file is old or new, never partial."""

import os
import secrets
import signal
import sys
import time
from contextlib import suppress
from typing import Self

StrPath = str | os.PathLike[str]

# Above this many files, one sync() beats an fsync() for each. Only Linux waits for sync() to finish.
_BULK = 500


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
        descriptor = os.open(folder, os.O_RDONLY)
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
        self._staged: set[str] = set()
        self._folders: set[str] = set()
        os.makedirs(scratch, exist_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        for staged in self._staged:
            with suppress(OSError):
                os.unlink(staged)
        if failure:
            return
        if self._bulk:
            os.sync()
            return
        for folder in self._folders:
            with suppress(FileNotFoundError):
                sync_folder(folder)

    def stage(self, data: bytes, mode: int = 0o666) -> str:
        self._count += 1
        staged = f"{self._prefix}-{self._count}"
        self._staged.add(staged)
        with open(staged, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            file.write(data)
            if self._bulk:
                self._unsynced = True
            else:
                file.flush()
                sync_file(file.fileno())
        return staged

    def place(self, staged: str, target: StrPath) -> None:
        if self._unsynced:
            os.sync()
            self._unsynced = False
        folder = os.path.dirname(target)
        try:
            os.replace(staged, target)
        except FileNotFoundError:
            self.make_folder(folder)
            os.replace(staged, target)
        self._staged.remove(staged)
        self._folders.add(folder)

    def place_new(self, staged: str, target: StrPath) -> None:
        """Like `place`, but raises FileExistsError rather than replace a file."""
        folder = os.path.dirname(target)
        self.make_folder(folder)
        try:
            os.link(staged, target)
        except FileExistsError:
            raise
        except OSError:
            # A file system without hard links: reserve the name, then fill it.
            open(target, "xb").close()
            self.place(staged, target)
        self._folders.add(folder)

    def remove(self, target: StrPath) -> None:
        with suppress(FileNotFoundError):
            os.unlink(target)
        self._folders.add(os.path.dirname(target))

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

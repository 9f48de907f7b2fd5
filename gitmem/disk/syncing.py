"""Waiting for the disk.

After `sync_file` or `sync_folders`, what was written reaches the disk before anything that is written later. With
`durable` it is there on return. Only macOS tells the two apart: its fsync() stops at the drive's cache, a barrier puts
that cache in order, and a full flush empties it, which takes many milliseconds. Either covers every earlier fsync().
"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

from gitmem.disk.files import StrPath

# From macOS's fcntl.h, since Python names only the first. On a drive without barriers, macOS flushes instead.
F_FULLFSYNC, F_BARRIERFSYNC = 51, 85


def sync_file(descriptor: int, durable: bool = False) -> None:
    if sys.platform == "darwin":
        import fcntl

        for request in (F_FULLFSYNC,) if durable else (F_BARRIERFSYNC, F_FULLFSYNC):
            with suppress(OSError):  # some file systems offer nothing stronger than fsync()
                fcntl.fcntl(descriptor, request)
                return
    os.fsync(descriptor)


def sync_folders(folders: Iterable[StrPath], durable: bool = False) -> None:
    """Sync the renames and deletions in these folders. Windows has no call for this."""
    held: list[int] = []
    try:
        for descriptor in _opened(folders):
            held.append(descriptor)
            if len(held) > 1:
                os.fsync(held[0])
                os.close(held.pop(0))
        if held:
            sync_file(held[0], durable)
    finally:
        for descriptor in held:
            os.close(descriptor)


def sync_folder(folder: StrPath, durable: bool = False) -> None:
    sync_folders([folder], durable)


def sync_file_system(descriptor: int) -> None:
    """Make all that was written to this file's file system durable, without waiting for any other. Linux only."""
    import ctypes

    if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
        raise OSError(code := ctypes.get_errno(), os.strerror(code))


def _opened(folders: Iterable[StrPath]) -> Iterator[int]:
    for folder in () if sys.platform == "win32" else folders:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):  # it is gone, or is unreadable
            yield os.open(folder, os.O_RDONLY | getattr(os, "O_DIRECTORY", 0))

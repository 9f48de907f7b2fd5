"""Reading, renaming and deleting files that other processes use too."""

import errno
import os
import signal
import stat
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
StrPath = str | os.PathLike[str]
Condition = Callable[[], bool] | None

_PATIENCE_SECONDS = 2.0
_LONGEST_WINDOWS_FOLDER = 247  # characters, unless long paths are switched on; a file may have 12 more


def patiently(call: Callable[[], T], is_still_wanted: Condition = None) -> T:
    """Make a call, and on Windows again for a while if access is denied and the call `is_still_wanted`.

    Windows will not replace or delete a file that a reader or a virus scanner has open, nor open one that is being
    replaced.
    """
    pause, give_up = 0.001, time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return call()
        except PermissionError as error:
            is_folder = os.path.isdir(error.filename2 or error.filename or "")
            if sys.platform != "win32" or is_folder or time.monotonic() > give_up:
                raise
            time.sleep(pause)
            pause = min(pause * 1.5, 0.02)
            if is_still_wanted and not is_still_wanted():
                raise


def read_file(path: StrPath) -> bytes | None:
    """Return a file's content, or None if there is no such file."""
    try:
        with patiently(lambda: open(path, "rb", buffering=0)) as file:
            return file.readall()
    except (FileNotFoundError, NotADirectoryError):
        return None


def status_of(path: StrPath) -> os.stat_result | None:
    """Return a path's status without following a link, or None if nothing is there."""
    try:
        return patiently(lambda: os.lstat(path))
    except (FileNotFoundError, NotADirectoryError):
        return None


def changed_ns(path: StrPath, status: os.stat_result) -> int:
    """Return when the file was last changed in any way, as by a copy over it. On Windows, ctime is its creation."""
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        times = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO, whose fourth field is that time, in steps of 100 ns
        with suppress(OSError), patiently(lambda: open(path, "rb", buffering=0)) as file:
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno()))
            if ctypes.windll.kernel32.GetFileInformationByHandleEx(handle, 0, times, ctypes.sizeof(times)):
                return int(times[3]) * 100
    return status.st_ctime_ns


def permissions(path: StrPath) -> int | None:
    """Return the permissions of a regular file, or None if there is no such file."""
    status = status_of(path)
    return stat.S_IMODE(status.st_mode) if status and stat.S_ISREG(status.st_mode) else None


def replace_file(source: StrPath, target: StrPath, is_still_wanted: Condition = None) -> None:
    patiently(lambda: os.replace(source, target), is_still_wanted)


def remove_file(path: StrPath, is_still_wanted: Condition = None) -> None:
    """Delete a file if it exists, even a read-only one."""
    with suppress(FileNotFoundError):
        patiently(lambda: _unlink(path), is_still_wanted)


def remove_tree(folder: StrPath) -> None:
    """Delete a folder and all in it, as far as that is possible at once. A caller that must know looks afterwards."""
    import shutil  # which loads every compressor, and a hook has no time for that

    shutil.rmtree(folder, ignore_errors=True)
    if sys.platform == "win32" and os.path.isdir(folder):
        for parent, _, files in os.walk(folder):
            for file in files:
                with suppress(OSError):  # another process has it open
                    _unlink(os.path.join(parent, file))
        shutil.rmtree(folder, ignore_errors=True)


def remove_all(paths: Iterable[Path]) -> list[Path]:
    """Delete these files and folders, and return the files that are left."""
    left = []
    for path in paths:
        if path.is_dir():
            remove_tree(path)
        for file in [one for one in path.rglob("*") if one.is_file()] if path.is_dir() else [path]:
            try:
                remove_file(file)
            except PermissionError:
                left.append(file)
    return left


def is_too_long(error: OSError) -> bool:
    """Say whether a path's length caused this error. Windows reports that as a missing folder."""
    if sys.platform == "win32":
        return len(str(error.filename2 or error.filename or "")) > _LONGEST_WINDOWS_FOLDER
    return error.errno == errno.ENAMETOOLONG


def wait_for_writers(path: StrPath, seconds: float) -> bool:
    """Wait until no process has the file open for writing. Return False if one still has, or if there is no telling.

    Linux can tell, of our own files on a local disk. On Windows, `is_held_by_writer` has been asked beforehand.
    """
    if sys.platform == "linux":
        import fcntl

        give_up = time.monotonic() + seconds
        with suppress(OSError), open(path, "rb", buffering=0) as file:  # else it is gone, or has no leases
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease's usual signal is fatal
            while time.monotonic() < give_up:
                with suppress(BlockingIOError):  # a writer has it open
                    fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                    fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
                    return True
                time.sleep(0.001)
    return sys.platform == "win32"


def is_held_by_writer(path: StrPath) -> bool:
    """Whether a program has this file open for writing, on Windows. Elsewhere that holds up no replacement."""
    if sys.platform == "win32":
        import _winapi

        share_all_but_writing, sharing_violation = 0b101, 32
        try:
            handle = _winapi.CreateFile(
                os.fspath(path), _winapi.GENERIC_READ, share_all_but_writing, 0, _winapi.OPEN_EXISTING, 0, 0
            )
        except OSError as error:
            return error.winerror == sharing_violation
        _winapi.CloseHandle(handle)
    return False


def _unlink(path: StrPath) -> None:
    try:
        os.unlink(path)
    except PermissionError:
        if sys.platform != "win32" or os.access(path, os.W_OK):
            raise
        os.chmod(path, stat.S_IWRITE)  # stock git makes its objects read-only, and Windows then keeps them
        os.unlink(path)

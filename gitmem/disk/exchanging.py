"""Swapping two files in one step, for which Python has no call."""

import os
import sys
from collections.abc import Callable
from functools import cache

from gitmem.disk.files import StrPath

_EXCHANGE = 2  # Linux's RENAME_EXCHANGE, and macOS's RENAME_SWAP
_AT_FDCWD = -100


def exchange(one: StrPath, other: StrPath) -> bool:
    """Give each file the other's name. Return False if that failed, as on Windows and on some file systems.

    A program that watches the folder of `one` is told first that a file has left, and then that one has come.
    """
    call = _system_call()
    return call is not None and call(os.fsencode(one), os.fsencode(other)) == 0


def is_available() -> bool:
    return _system_call() is not None


@cache
def _system_call() -> Callable[[bytes, bytes], int] | None:
    if sys.platform not in ("linux", "darwin"):
        return None
    try:
        import ctypes

        library = ctypes.CDLL(None)
        call = library.renameat2 if sys.platform == "linux" else library.renamex_np
    except (ImportError, OSError, AttributeError):  # this Python has no ctypes, or its C library no such call
        return None
    if sys.platform == "linux":
        return lambda one, other: call(_AT_FDCWD, one, _AT_FDCWD, other, _EXCHANGE)
    return lambda one, other: call(one, other, _EXCHANGE)

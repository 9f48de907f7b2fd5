"""Telling a folder from an earlier one in its place. A file system may use an inode's number again."""

import os
import struct
import sys
from pathlib import Path

# Linux's statx, which Python does not offer.
_WORKING_FOLDER = -100
_BIRTH_TIME = 0x800
_RESULT_BYTES = 256
_BIRTH_TIME_AT = 80

_NEVER_REUSE_IDS = ("NTFS", "ReFS")
_NAME_CHARACTERS = 261  # of a file system's name on Windows


def birth_of(path: Path) -> int:
    """Return a number that a folder keeps for life and a later one lacks, or 0 if it is gone or the system has none.

    That is when it was made. On Windows it is the file id, if the file system counts each reuse in that: the time of
    creation there can be handed on to a new folder of the same name, and some drives report the last change instead.
    """
    if sys.platform == "linux":
        import ctypes

        statx, result = getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer(_RESULT_BYTES)
        if statx is None or statx(_WORKING_FOLDER, os.fsencode(path), 0, _BIRTH_TIME, result):
            return 0
        (known,) = struct.unpack_from("I", result)
        seconds, nanoseconds = struct.unpack_from("qI", result, _BIRTH_TIME_AT)
        return int(seconds * 10**9 + nanoseconds) if known & _BIRTH_TIME else 0
    try:
        status = path.stat()
    except OSError:
        return 0
    if sys.platform == "win32":
        import ctypes

        kind = ctypes.create_unicode_buffer(_NAME_CHARACTERS)
        ctypes.windll.kernel32.GetVolumeInformationW(path.anchor, None, 0, None, None, None, kind, len(kind))
        return status.st_ino if kind.value in _NEVER_REUSE_IDS else 0
    return int(getattr(status, "st_birthtime", 0) * 10**9)

"""Replaced files that an editor may still have open, kept so that what it goes on writing to them is not lost.

Linux and Windows can usually say that nobody has a file open. macOS and network file systems cannot.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitmem.disk.files import read_file, remove_file, replace_file, status_of
from gitmem.git.objects import object_id

_MOST_KEPT = 32  # each is looked at before each write


class LateSave(NamedTuple):
    """Names a kept file that has changed, with its path in the scope and the blob that it held when it was replaced."""

    file: Path
    path: str
    baseline: str


class ReplacedFiles:
    """Keeps one scope's latest. Each has a label beside it, with its blob, its time and size, and its path."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def keep(self, file: str, path: str, content: bytes) -> None:
        """Move the file here. It held `content` when it was replaced."""
        self._folder.mkdir(parents=True, exist_ok=True)
        labels = self._labels()
        label = self._folder / f"{max(time.time_ns(), int(labels[-1].stem) + 1 if labels else 0)}.label"
        version = _version(file)  # before the read, so that no save falls between the two
        version = version if read_file(file) == content else "changed"
        label.write_bytes(os.fsencode(f"{object_id('blob', content)} {version} {path}"))
        replace_file(file, label.with_suffix(""))
        for old in labels[: 1 - _MOST_KEPT]:
            if not _late_save(old):
                remove_file(old.with_suffix(""))
                remove_file(old)

    def late_saves(self) -> list[LateSave]:
        return list(filter(None, map(_late_save, self._labels())))

    def _labels(self) -> list[Path]:
        with suppress(FileNotFoundError):  # none has been kept
            return [self._folder / name for name in sorted(os.listdir(self._folder)) if name.endswith(".label")]
        return []


def _late_save(label: Path) -> LateSave | None:
    with suppress(ValueError):  # a crash has cut the label short
        baseline, version, path = os.fsdecode(read_file(label) or b"").split(" ", 2)
        file = label.with_suffix("")
        content = read_file(file) if _version(file) != version else None
        if content and object_id("blob", content) != baseline:
            return LateSave(file, path, baseline)
    return None


def _version(file: str | Path) -> str:
    status = status_of(file)
    return f"{status.st_mtime_ns}-{status.st_size}" if status else "gone"

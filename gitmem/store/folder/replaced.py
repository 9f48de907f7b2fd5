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
_KEPT_SECONDS = 10  # every file is kept this long, even beyond that number


class LateSave(NamedTuple):
    """Holds what a kept file has become, with its path in the scope and the blob that it was before."""

    label: Path
    path: str
    baseline: str
    content: bytes


class ReplacedFiles:
    """Keeps one scope's latest replaced files. Each has a label beside it, with its blob, time, size and path."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def keep(self, file: str, path: str, content: bytes) -> None:
        """Move the file here. It held `content` when it was replaced."""
        self._folder.mkdir(parents=True, exist_ok=True)
        label = self._folder / f"{time.time_ns()}-{os.urandom(4).hex()}.label"
        version = _version(file)  # before the read, so that no save falls between the two
        if read_file(file) != content:
            version = "unknown"  # which no file has, so it is read at each look
        label.write_bytes(os.fsencode(f"{object_id('blob', content)} {version} {path}"))
        replace_file(file, label.with_suffix(""))

    def mark_as_taken(self, save: LateSave) -> None:
        """Count only what is written to the file from now on, as the program may still have it open."""
        self.keep(str(save.label.with_suffix("")), save.path, save.content)
        remove_file(save.label)

    def needs_a_look(self) -> bool:
        """Say whether any has been written to, or is due to go."""
        labels = self._labels()
        return bool(_expired(labels)) or any(map(_late_save, labels))

    def late_saves(self) -> list[LateSave]:
        return list(filter(None, map(_late_save, self._labels())))

    def drop_expired(self) -> None:
        for label in _expired(self._labels()):
            if not _late_save(label):
                remove_file(label.with_suffix(""))
                remove_file(label)

    def _labels(self) -> list[Path]:
        """List the labels, oldest first. Each is named by the time at which its file was replaced."""
        with suppress(FileNotFoundError):  # none has been kept
            return [self._folder / name for name in sorted(os.listdir(self._folder)) if name.endswith(".label")]
        return []


def _expired(labels: list[Path]) -> list[Path]:
    latest = f"{time.time_ns() - _KEPT_SECONDS * 10**9}"
    return [label for label in labels[:-_MOST_KEPT] if label.name < latest]


def _late_save(label: Path) -> LateSave | None:
    with suppress(ValueError):  # a crash has cut the label short
        baseline, version, path = os.fsdecode(read_file(label) or b"").split(" ", 2)
        file = label.with_suffix("")
        content = read_file(file) if _version(file) != version else None
        if content and object_id("blob", content) != baseline:
            return LateSave(label, path, baseline, content)
    return None


def _version(file: str | Path) -> str:
    status = status_of(file)
    return f"{status.st_mtime_ns}-{status.st_size}" if status else "gone"

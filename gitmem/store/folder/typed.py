"""Files that a person is typing in, and which version their editor has when it saves.

An editor that saves as someone types may do so just after gitmem has replaced the file, and before it has reloaded it.
That save lacks the write, as if the person had taken it out, but it comes sooner than anyone could have.
"""

import json
import time
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from gitmem.disk.batch import write_file
from gitmem.disk.files import read_file, remove_file
from gitmem.git.objects import object_id
from gitmem.git.repository import Repository

_TYPING_SECONDS = 60  # someone who has edited a file this lately still has it open
_RELOAD_SECONDS = 2  # nobody sees a write, takes it out, changes something else and saves within this time
_MOST_TYPED = 8  # files in one hand edit; more are a program's work
_MOST_COMPARED = 100  # lines, and characters of each


class _Typed(NamedTuple):
    edited_at: float
    replaced: list[tuple[float, str]]  # when gitmem last replaced the file, and the blob that it held, oldest first


class TypedFiles:
    """Keeps one scope's record of them, which every process shares. Losing it only ends the protection."""

    def __init__(self, repo: Repository, record: Path) -> None:
        self._repo = repo
        self._record = record

    def note_edits(self, paths: Collection[str]) -> None:
        if len(paths) <= _MOST_TYPED:
            files, now = self._read(), time.time()
            self._write(files | {path: _Typed(now, files[path].replaced if path in files else []) for path in paths})

    def note_replaced(self, contents: Mapping[str, bytes]) -> None:
        """Note what these files held when gitmem replaced or removed them, if someone is typing in them."""
        files, now = self._read(), time.time()
        if typed := files.keys() & contents.keys():
            for path in typed:
                recent = [(when, blob) for when, blob in files[path].replaced if now - when < _RELOAD_SECONDS]
                files[path] = files[path]._replace(replaced=[*recent, (now, object_id("blob", contents[path]))])
            self._write(files)

    def may_be_crossed(self) -> bool:
        """Say whether one has only just been replaced, so that a save must be looked at before the next hides it."""
        times = (when for file in self._read().values() for when, _ in file.replaced)
        return any(time.time() - when < 2 * _RELOAD_SECONDS for when in times)

    def editors_version(self, path: str, written: bytes | None, saved: bytes, saved_at: float) -> bytes | None:
        """Return the version that a save was made from: the one last `written`, or one that it has just replaced."""
        file, version = self._read().get(path), written
        for when, blob in reversed(file.replaced if file else []):
            if abs(saved_at - when) > _RELOAD_SECONDS or blob not in self._repo.objects:
                break
            earlier = self._repo.objects.read(blob)
            if not _lacks_change(saved, earlier, version):
                break
            version = earlier
        return written if version == saved else version  # to go back and do nothing else is meant

    def _read(self) -> dict[str, _Typed]:
        with suppress(ValueError, TypeError, AttributeError):  # there is no record, or it is damaged
            return {path: _Typed(*fields) for path, fields in json.loads(read_file(self._record) or b"").items()}
        return {}

    def _write(self, files: Mapping[str, _Typed]) -> None:
        if current := {path: file for path, file in files.items() if time.time() - file.edited_at < _TYPING_SECONDS}:
            write_file(self._record, json.dumps(current).encode(), self._repo.scratch, durable=False)
        else:
            remove_file(self._record)


def _lacks_change(saved: bytes, old: bytes, new: bytes | None) -> bool:
    """Say whether a save shows no sign of the change from `old` to `new`, not even a corrected line of it."""
    lines, old_lines, new_lines = (Counter((content or b"").splitlines()) for content in (saved, old, new))
    if new is None:  # the file has gone, so the save is either of that file or of another by its name
        return 2 * (lines & old_lines).total() > lines.total()
    added, removed, typed = new_lines - old_lines, old_lines - new_lines, lines - old_lines
    is_corrected = any(get_close_matches(line, _starts(added), n=1) for line in _starts(typed))
    return removed <= lines and not (added & typed or is_corrected)


def _starts(lines: Collection[bytes]) -> list[bytes]:
    return [line[:_MOST_COMPARED] for line in lines if line.strip()][:_MOST_COMPARED]

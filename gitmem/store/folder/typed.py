"""The files that a person is typing in, and the versions of them that their editor may still show."""

import json
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitmem.disk.batch import write_file
from gitmem.disk.files import read_file, remove_file
from gitmem.git.objects import object_id

_TYPING_SECONDS = 60  # someone who has edited a file this lately still has it open
_RELOAD_SECONDS = 2  # nobody sees a write, takes it out, changes something else and saves within this time
_MOST_TYPED = 8  # files in one hand edit; more are a program's work


class _Typed(NamedTuple):
    edited_at: float
    replaced: list[tuple[float, str]]  # when gitmem has replaced the file since, and the blob that it held


class TypedFiles:
    """Records them for one scope, in a file that every process shares. Without it, a save is taken as it is."""

    def __init__(self, record: Path, scratch: Path) -> None:
        self._record = record
        self._scratch = scratch

    def note_saves(self, paths: Collection[str]) -> None:
        """Note that a person has saved these files. Their editor then shows no earlier version."""
        if len(paths) <= _MOST_TYPED:
            self._write(self._read() | {path: _Typed(time.time(), []) for path in paths})

    def note_replaced(self, contents: Mapping[str, bytes]) -> None:
        """Note what these files held when gitmem replaced or removed them, if someone is typing in them."""
        files, now = self._read(), time.time()
        if typed := files.keys() & contents.keys():
            for path in typed:
                recent = [(when, blob) for when, blob in files[path].replaced if now - when < _RELOAD_SECONDS]
                files[path] = files[path]._replace(replaced=[*recent, (now, object_id("blob", contents[path]))])
            self._write(files)

    def just_replaced(self, saved_at: Callable[[str], float]) -> dict[str, list[str]]:
        """List, by path, the blobs that each file held until moments before it was saved, newest first."""
        return {
            path: [blob for when, blob in reversed(file.replaced) if abs(saved_at(path) - when) <= _RELOAD_SECONDS]
            for path, file in self._read().items()
        }

    def may_be_crossed(self) -> bool:
        """Say whether one has only just been replaced, so that a save must be looked at before the next hides it."""
        times = (when for file in self._read().values() for when, _ in file.replaced)
        return any(time.time() - when < 2 * _RELOAD_SECONDS for when in times)

    def _read(self) -> dict[str, _Typed]:
        with suppress(ValueError, TypeError, AttributeError):  # there is no record, or it is damaged
            return {
                path: _Typed(float(edited_at), [(float(when), bytes.fromhex(blob).hex()) for when, blob in replaced])
                for path, (edited_at, replaced) in json.loads(read_file(self._record) or b"").items()
            }
        return {}

    def _write(self, files: Mapping[str, _Typed]) -> None:
        if current := {path: file for path, file in files.items() if time.time() - file.edited_at < _TYPING_SECONDS}:
            write_file(self._record, json.dumps(current).encode(), self._scratch, durable=False)
        else:
            remove_file(self._record)

"""A client's file is read as it was saved, changed in memory, and replaced whole or removed after a backup."""

import codecs
import difflib
import itertools
import os
from collections.abc import Collection
from pathlib import Path

from gitmem.clients.documents import JsonDocument, Script, TomlDocument
from gitmem.disk.batch import Batch
from gitmem.disk.files import read_file
from gitmem.errors import BadInput, Refused
from gitmem.model.text import encoding_of


class ClientFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._target = path.resolve()  # people link these from a repository of dotfiles
        self._data = read_file(self._target)
        data = self._data or b""
        self._encoding = encoding_of(data) if data.startswith(codecs.BOM_UTF8) or b"\0" in data[:4] else "utf-8"
        try:
            text = data.decode(self._encoding)
            self._ending = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
            kind = TomlDocument if path.suffix == ".toml" else Script if path.suffix == ".js" else JsonDocument
            self.document = kind(text.replace(self._ending, "\n"))
        except ValueError as error:
            raise self.unreadable(str(error)) from None
        self._before = self.document.text
        self.is_discarded = False

    @property
    def is_changed(self) -> bool:
        return self.document.text != self._before

    def discard_if_empty(self, boilerplate: Collection[str]) -> None:
        """Have `save` remove the file, if the changes have left no comment in it and no keys but these."""
        is_empty = self.document.value.keys() <= set(boilerplate) and not self.document.has_comments()
        self.is_discarded = self.is_changed and is_empty and not self.path.is_symlink()

    def unreadable(self, cause: str) -> BadInput:
        return BadInput(f"{self.path} cannot be read: {cause}", "Mend it, then try again. No file was changed.")

    def diff(self) -> list[str]:
        """Return the changed lines without their context, which may hold another server's password."""
        before = self._before.splitlines() if self._data else []
        lines = list(difflib.unified_diff(before, self.document.text.splitlines(), n=0, lineterm=""))[2:]
        return [line for line in lines if not line.startswith("@@")]

    def save(self, in_project: bool) -> Path | None:
        """Write or remove the file, and return its backup if it existed."""
        if read_file(self._target) != self._data:
            raise Refused(f"{self.path} changed a moment ago.", "Quit the client, then try again.")
        mode = 0o666 if self._data is None else self._target.stat().st_mode & 0o777
        backup = None
        if self._data is not None:
            backup = _free_backup_name(_in_state_folder(self.path) if in_project or self.is_discarded else self.path)
            _write(backup, self._data, mode)
        if self.is_discarded:
            self.path.unlink()
        else:
            _write(self._target, self.document.text.replace("\n", self._ending).encode(self._encoding), mode)
        return backup


def _write(path: Path, data: bytes, mode: int) -> None:
    with Batch(path.parent) as batch:
        batch.place(batch.stage(data, mode), path)


def _free_backup_name(path: Path) -> Path:
    """Return a name beside the path that no earlier backup has."""
    names = (Path(f"{path}.gitmem-{number}.bak") for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


def _in_state_folder(path: Path) -> Path:
    """Return the file's place in a folder of the user's, which keeps a project's backups out of its commits."""
    import platformdirs

    # On macOS and Windows the state folder named gitmem is the store.
    folder = platformdirs.user_state_path("gitmem-backups", appauthor=False)
    folder.mkdir(0o700, parents=True, exist_ok=True)  # a client's file may hold passwords
    whole = Path(os.path.abspath(path))
    return folder / whole.relative_to(whole.anchor)

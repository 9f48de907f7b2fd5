"""A client's file is read as it was saved, changed in memory, and replaced whole after a backup."""

import codecs
import difflib
import itertools
import os
from pathlib import Path

from gitmem.clients.documents import JsonDocument, TomlDocument
from gitmem.disk import Batch, read_file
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
            kind = TomlDocument if path.suffix == ".toml" else JsonDocument
            self.document = kind(text.replace(self._ending, "\n"))
        except ValueError as error:
            raise self.unreadable(str(error)) from None
        self._before = self.document.text

    @property
    def is_changed(self) -> bool:
        return self.document.text != self._before

    def unreadable(self, cause: str) -> BadInput:
        return BadInput(f"{self.path} cannot be read: {cause}", "Mend it, then try again. No file was changed.")

    def diff(self) -> list[str]:
        """Return the changed lines without their context, which may hold another server's password."""
        before = self._before.splitlines() if self._data else []
        lines = list(difflib.unified_diff(before, self.document.text.splitlines(), n=0, lineterm=""))[2:]
        return [line for line in lines if not line.startswith("@@")]

    def save(self) -> Path | None:
        """Write the file, and return its backup if it existed. An earlier backup is never overwritten."""
        if read_file(self._target) != self._data:
            raise Refused(f"{self.path} changed a moment ago.", "Quit the client, then try again.")
        backup, mode = None, 0o666 if self._data is None else self._target.stat().st_mode & 0o777
        with Batch(self._target.parent) as batch:
            if self._data is not None:
                names = (Path(f"{self.path}.gitmem-{number}.bak") for number in itertools.count(1))
                backup = next(name for name in names if not os.path.lexists(name))
                with Batch(self.path.parent) as first:
                    first.place(first.stage(self._data, mode), backup)
            content = self.document.text.replace("\n", self._ending).encode(self._encoding)
            batch.place(batch.stage(content, mode), self._target)
        return backup

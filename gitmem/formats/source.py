"""What is given to an import: reading its bytes, and turning them into text."""

import codecs
import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from gitmem.errors import BadInput
from gitmem.model import limits
from gitmem.model.text import encoding_of, quote
from gitmem.progress import Progress, silent

DAMAGED = "\udcff"  # a lone surrogate, which no text has
_MARK_DAMAGE = "gitmem.damaged"
# Python's "surrogateescape" does the like, but fails on UTF-16.
codecs.register_error(_MARK_DAMAGE, lambda error: (DAMAGED, cast(UnicodeDecodeError, error).end))


class Input(NamedTuple):
    name: str
    data: bytes  # empty for a folder
    encoding: str | None = None  # as the user named it
    path: Path | None = None  # None for standard input
    progress: Progress = silent
    as_lines: bool = False  # the user says that it has one fact a line

    @property
    def is_folder(self) -> bool:
        return self.path is not None and self.path.is_dir()


def read_bounded(file: BinaryIO, name: str) -> bytes:
    """Read to the end, within the limit on an import's size."""
    with suppress(OSError):  # a stream may have no size to ask for, and the loop checks it anyway
        limits.check_import_size(name, os.fstat(file.fileno()).st_size)
    data = bytearray()
    while chunk := file.read(1 << 20):
        data += chunk
        limits.check_import_size(name, len(data))
    return bytes(data)


def check_encoding(name: str) -> None:
    try:
        decode(b"\xff" * 4, name or "?")
    except (LookupError, ValueError):
        raise BadInput(f"{quote(name)} is not a text encoding.", "Give one such as utf-8, cp1251 or sjis.") from None


def decode(data: bytes, encoding: str | None = None) -> str:
    """Read text in the encoding, or else as Unicode. Bytes that do not fit become DAMAGED, and cost nothing else."""
    return data.decode(encoding or encoding_of(data), _MARK_DAMAGE).removeprefix("\ufeff")


def is_intact(text: str) -> bool:
    """Say whether every byte was read as text. UTF-16 with no byte-order mark reads as UTF-8, but with zeros."""
    return DAMAGED not in text and "\0" not in text


def not_text(encoding: str | None) -> str:
    """Say why something that is not intact was left out."""
    return f"not {encoding or 'Unicode'} text; unless it is damaged, name its encoding with --encoding"

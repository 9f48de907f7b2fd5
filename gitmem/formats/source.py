"""What is given to an import: reading its bytes, and turning them into text."""

import codecs
import os
import re
from contextlib import suppress
from itertools import groupby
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

_BETWEEN_ITEMS = re.compile(rb'(?<=[\r\n])|(?<=,)(?= ?\{")')  # lines, and the records of JSON that is on one line
_HALF_OF_WIDE = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")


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
    """Read text as Unicode, or in the encoding if it is not. Bytes that do not fit become DAMAGED."""
    return _read(data, encoding if encoding and not _is_unicode(data, encoding) else None)


def decode_each(data: bytes, encoding: str | None) -> str:
    """Do as `decode` for each line or record, since programs that differ may have added to one file."""
    if not encoding or _is_wide(encoding) or encoding_of(data) != "utf-8-sig":
        return decode(data, encoding)
    # Neighbours are read together, as ISO-2022 carries its state from line to line.
    runs = groupby(_BETWEEN_ITEMS.split(data), lambda item: _is_unicode(item, encoding))
    return "".join(_read(b"".join(items), None if is_unicode else encoding) for is_unicode, items in runs)


def _read(data: bytes, encoding: str | None) -> str:
    return data.decode(encoding or encoding_of(data), _MARK_DAMAGE).removeprefix("\ufeff")


def _is_unicode(data: bytes, named: str) -> bool:
    """Say whether the bytes have a byte-order mark, or are UTF-8 by more than an accident of the named encoding."""
    if data.startswith(codecs.BOM_UTF8) or encoding_of(data) != "utf-8-sig":
        return True
    if DAMAGED in _read(data, None):
        return False
    if _is_wide(named):  # whose spaces and line ends have zeros, and whose letters may read as controls or ASCII
        return not _HALF_OF_WIDE.search(data) and (not data.isascii() or bool(re.search(rb"\s", data)))
    return not data.isascii()  # ISO-2022 and UTF-7 are written in ASCII, and the others read it as it is


def _is_wide(encoding: str) -> bool:
    """Say whether the encoding has bytes of its own even for a line end, as UTF-16 has."""
    return _read(b"\n", encoding) != "\n"


def is_intact(text: str) -> bool:
    """Say whether every byte was read as text. UTF-16 with no byte-order mark reads as UTF-8, but with zeros."""
    return DAMAGED not in text and "\0" not in text


def not_text(encoding: str | None) -> str:
    """Say why something that is not intact was left out."""
    return f"not {encoding or 'Unicode'} text; unless it is damaged, name its encoding with --encoding"

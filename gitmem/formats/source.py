"""What is given to an import: reading its bytes, and turning them into text."""

import codecs
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from gitmem.errors import BadInput
from gitmem.model import limits
from gitmem.model.text import quote
from gitmem.progress import Progress, silent

# In a short file, chardet takes Windows-1252 for one of these: Spanish "mañana" becomes "mańana".
_LIKE_WINDOWS_1252 = ("cp1250", "cp1254", "cp1257", "cp1258")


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


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str | None]:
    """Return the text, and a warning if its encoding is a guess that is not Unicode.

    Bytes that do not fit become lone surrogates, so that the line or the note that holds them can be reported.
    """
    import chardet

    data, era = data.removeprefix(codecs.BOM_UTF8), chardet.EncodingEra.MODERN_WEB
    detect = partial(chardet.detect, encoding_era=era, exclude_encodings=_LIKE_WINDOWS_1252, max_bytes=len(data) + 1)
    name = encoding or detect(data)["encoding"] or "utf-8"  # it names none for what is not text
    text = data.decode(
        name, "replace" if codecs.lookup(name).name.startswith(("utf-16", "utf-32")) else "surrogateescape"
    )
    is_guess = not encoding and not name.lower().startswith("utf") and text.encode(errors="replace") != data
    return text, f"the file is not UTF-8, so it was read as {name}; --encoding overrides that" if is_guess else None

"""What is given to an import: reading its bytes, and turning them into text."""

import codecs
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from gitmem.errors import BadInput
from gitmem.model import limits
from gitmem.model.text import encoding_of, quote
from gitmem.progress import Progress, silent

_LONG_ASCII = re.compile(rb"([ -~\s]{16})[ -~\s]+([ -~\s]{16})")
# In a short file, chardet takes Windows-1252 for one of these: Spanish "mañana" becomes "mańana".
_LIKE_WINDOWS_1252 = ("cp1250", "cp1254", "cp1257", "cp1258")


class Input(NamedTuple):
    name: str
    data: bytes  # empty for a folder
    encoding: str | None = None  # as the user named it
    path: Path | None = None  # None for standard input
    progress: Progress = silent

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
        "".encode(name)
    except (LookupError, ValueError):
        raise BadInput(f"{quote(name)} is not a text encoding.", "Give one such as utf-8, cp1251 or sjis.") from None


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str | None]:
    """Return the text, and a warning if its encoding is a guess that is not Unicode.

    Raise BadInput if the bytes do not fit the given encoding. In a guessed one, bad bytes become lone surrogates.
    """
    if encoding:
        try:
            return data.decode(encoding), None
        except UnicodeError as error:
            cause = f"The text is not {encoding} (at byte {getattr(error, 'start', 0):,})."
            raise BadInput(cause, "Give another --encoding, or none.") from None
    import chardet

    data = data.removeprefix(codecs.BOM_UTF8)
    sample, era = _sample(data), chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(sample, encoding_era=era, exclude_encodings=_LIKE_WINDOWS_1252, max_bytes=len(data) + 1)
    name = found["encoding"] or encoding_of(data)  # chardet names none for text with many control characters
    text = data.decode(name, "replace" if name.lower().startswith(("utf-16", "utf-32")) else "surrogateescape")
    is_guess = not name.lower().startswith("utf") and text.encode(errors="replace") != data
    return text, f"the file is not UTF-8, so it was read as {name}; --encoding overrides that" if is_guess else None


def _sample(data: bytes) -> bytes:
    """Return the bytes for chardet to judge, without two things that mislead it.

    Long runs of ASCII go, since it scores only the first 16 KB. So do bad bytes in UTF-8 that has at least as many
    sound characters beyond ASCII, since for one bad byte it would take the whole file for another encoding.
    """
    data = _LONG_ASCII.sub(rb"\1\2", data)
    sound = data.decode(errors="ignore")
    bad_bytes = len(data) - len(sound.encode())
    return sound.encode() if bad_bytes <= len(sound) - len(sound.encode("ascii", "ignore")) else data

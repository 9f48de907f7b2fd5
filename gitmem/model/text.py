"""Reading text as people save it, and showing text that cannot be trusted."""

import codecs
import json
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from gitmem.model import credentials

Json = dict[str, Any]

CORE_MARK = "<!-- core memory -->"
PURGED_MARK = "(purged)"  # stands where a purge has removed a text

# Characters that move a cursor, end a line or reverse the reading order.
_BEYOND_C0 = "\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff"
CONTROLS = f"\x00-\x08\x0a-\x1f{_BEYOND_C0}"
_CONTROL = re.compile(f"[{CONTROLS}\ud800-\udfff]")
_RAW_IN_JSON = re.compile(f"[{_BEYOND_C0}\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(data: bytes) -> str:
    """Return the encoding that a byte-order mark announces, else UTF-8."""
    return next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")


def is_unicode(text: str) -> bool:
    """Say whether the text is free of lone surrogates, which no file or client can take."""
    return text.isascii() or not _SURROGATE.search(text)


def mend_unicode(text: str) -> str:
    """Replace each lone surrogate with U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def nfd(text: str) -> str:
    return unicodedata.normalize("NFD", text)


def fold(text: str) -> str:
    """Return a key that is equal for names that some file system cannot tell apart."""
    if text.isascii():
        return text.lower()
    return nfd(nfd(text).upper().casefold())


def one_line(text: str) -> str:
    """Spell out control characters, line breaks included."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def printable(text: str) -> str:
    """Spell out control characters, but keep line breaks."""
    return "\n".join(one_line(line) for line in text.replace("\r\n", "\n").split("\n"))


def to_json(value: object, indent: int | None = None) -> str:
    """Return JSON in the text's own script, with nothing in it that a terminal would act on."""
    encoded = _compact(value) if indent is None else json.dumps(value, ensure_ascii=False, indent=indent)
    return _RAW_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded)


def shorten(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def quote(text: str) -> str:
    """Quote a user's text for a message: on one short line, and with any credential masked."""
    return f'"{one_line(shorten(credentials.masked(text[:500]), 80))}"'


def quote_all(texts: Sequence[str], most: int = 20) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quote, texts[:most])) + more


def count(number: int, noun: str) -> str:
    if number != 1:
        noun = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{number:,} {noun}"

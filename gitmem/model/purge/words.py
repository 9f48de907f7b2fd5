"""Telling a purged text from a longer word or number that only contains it, as Savannah does Anna."""

import re
from collections.abc import Iterator

from gitmem.model.text import nfc

WHITE_SPACE = r"(?:\n(?: *>)+|\s|\\[nrt])+"  # also as a quotation is wrapped, and as a subject spells it
# Latin, Greek, Cyrillic and Armenian. Other scripts have no spaces, or join particles to a name.
_LETTER = "[a-zA-ZÀ-ÖØ-öø-ɏ\u0300-\u036fΆΈ-ҁҊ-ԯԱ-Ֆա-և\u1e00-\u1fbc]"
# An escape, or a flag as in `mysql -pSECRET`, is no part of the word after it.
_ESCAPES = r"(?<=\\[nrt])|(?<=\\x..)|(?<=\\u....)|(?<=%[0-9a-f]{2})|(?<=(?<![\w-])-[a-z])"
_PLAIN_PART = rf"(?:{_LETTER}{{1,12}}[0-9]{{0,3}}|[0-9]{{1,7}})"
_PLAIN_WORD = rf"{_PLAIN_PART}(?:[-_.@']{_PLAIN_PART})*"  # such as db-1, 10.0.0.1 or bob@example.com
_MOST_WORDS = 3
_MOST_BESIDE = 40  # characters of a longer word, on each side


def as_words(text: str, pattern: str) -> str:
    """Keep a pattern for the text from matching within a word or a number. What may be a secret matches anywhere."""
    if not _is_plain(text):
        return pattern
    first, last = _kind(text[:1]), _kind(text[-1:])
    start = f"(?:(?<!{first})|{_ESCAPES})" if first else ""
    return f"(?={pattern}){start}(?:{pattern})" + (f"(?!{last})" if last else "")


def is_in(text: str, other: str) -> bool:
    return bool(re.search(as_words(text, re.escape(text)), other, re.IGNORECASE))


def longer_words(text: str, other: str) -> Iterator[str]:
    """Yield each place at which `other` has the text within something longer, with the rest of its words."""
    pattern = r"\s+".join(map(re.escape, text.split()))
    whole, rest = re.compile(as_words(text, pattern), re.IGNORECASE), re.compile(f"(?:{_LETTER}|[0-9])*")
    for found in re.finditer(pattern, other, re.IGNORECASE):
        if not whole.match(other, start := found.start()):
            sides = other[max(0, start - _MOST_BESIDE) : start][::-1], other[found.end() : found.end() + _MOST_BESIDE]
            before, after = (side[: match.end()] if (match := rest.match(side)) else "" for side in sides)
            yield before[::-1] + found[0] + after


def _is_plain(text: str) -> bool:
    """Say whether it is plainly a word, a name or a number. Case is no sign, as the records of a purge have none."""
    words = nfc(text).split()
    return len(words) <= _MOST_WORDS and all(re.fullmatch(_PLAIN_WORD, word) for word in words)


def _kind(character: str) -> str:
    return next((kind for kind in (_LETTER, "[0-9]") if re.match(kind, character)), "")

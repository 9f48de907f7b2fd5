"""Cutting text only between sentences, since part of one may say the opposite of the whole.

A missed end only makes a piece longer, so whatever may be an abbreviation ends nothing.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from gitmem.model.patterns import compiled

CUT = "[…]"  # stands where text has been left out

_CLOSERS = r"""[)\]"'*_”’»]{0,4}"""
_END = (
    # No sentence ends within code, brackets or quotation marks, so the first line steps over those.
    r'`[^`]{1,300}`|(?:\([^()]{1,300}\)|"[^"]{1,300}"|“[^“”]{1,300}”|「[^「」]{1,300}」|（[^（）]{1,300}）)'
    rf"(?P<enclosed>(?<=[.!?].)\s+)?|(?P<mark>[.!?]){_CLOSERS}\s+|(?P<sure>[。！？।؟۔։።]+[」』）”]*\s*)"
)
_ABBREVIATIONS = frozenset(
    "abbr admin aka al alt app approx apr arg art assoc aug auth ave avg ca capt cap chap co col config corp dec def "
    "dept dev dir doc eg env eq esp est etc excl ext feb fig gen gov ie inc incl info inkl jan jul jun lib mar max "
    "min misc no nos nov num oct op orig para param pref prev prod prof ref repo req resp rev sec sep sept sog spec "
    "sra temp univ usw util var ver viz vol evtl ex др им напр рис см стр ул".split()
)
_NO_VOWEL = re.compile("[b-df-hj-np-tv-xz]+")
_LONGEST_ABBREVIATION = 6
_LINE_START = re.compile(r"\n[ \t>]*(.)")


def split(text: str) -> list[str]:
    """Split prose into sentences, each with the space after it. A line break is a space like any other."""
    return [text[start:end] for start, end in pairwise([0, *_ends(text), len(text)])]


def pieces(text: str, length: int) -> list[str]:
    """Split prose into runs of whole sentences, each within the length unless it is a single longer sentence."""
    if len(text) <= length:
        return [text]
    return joined([part for one in split(text) for part in (_lines(one) if len(one) > length else [one])], length)


def joined(parts: list[str], length: int) -> list[str]:
    """Join neighbouring parts for as long as they stay within the length."""
    runs: list[str] = []
    for part in parts:
        if runs and len(runs[-1]) + len(part.rstrip()) <= length:
            runs[-1] += part
        else:
            runs.append(part)
    return runs


def abridged(text: str, length: int) -> str:
    """Return the text, or else the opening sentences that fit, perhaps none, and how much follows them."""
    if len(text) <= length:
        return text
    opening = pieces(text[: 2 * length], length)[0]
    opening = opening.rstrip() if len(opening.rstrip()) <= length else ""
    return f"{opening} {CUT} ({len(text) - len(opening):,} characters are not shown)".lstrip()


def _ends(text: str) -> Iterator[int]:
    for found in compiled(_END).finditer(text):
        following = text[found.end() : found.end() + 1]
        if not (found.lastgroup and following):
            continue
        if found["sure"]:
            yield found.end()
        elif found["enclosed"]:
            if following.isupper() and found[0].rstrip()[-2] == "." and _is_a_word(_last_word(found[0].rstrip()[:-2])):
                yield found.end()
        else:
            word = _last_word(text[max(found.start() - 40, 0) : found.start()])
            may_begin = not following.islower() or (found["mark"] == "." and len(word) > _LONGEST_ABBREVIATION)
            if may_begin and _is_a_word(word):
                yield found.end()


def _last_word(text: str) -> str:
    return "" if not text or text[-1].isspace() else text.split()[-1].lstrip("([\"'*_“‘«")


def _is_a_word(word: str) -> bool:
    """Say whether a mark after this ends a sentence, as it does not after "e.g", "Dr", "vs", "2" or dots."""
    last = word.rpartition(".")[2]
    if len(last) <= 1 or (word.isdecimal() and len(word) <= 2) or (len(word) == 2 and word.istitle()):
        return False
    return word.lower() not in _ABBREVIATIONS and (word.isupper() or not _NO_VOWEL.fullmatch(word.lower()))


def _lines(sentence: str) -> list[str]:
    """Split a list that has neither bullets nor full stops. Its lines all start anew, as wrapped ones do not."""
    starts = _LINE_START.findall(sentence.rstrip())
    is_list = len(starts) > 3 and all(one.isupper() or one.isdigit() for one in starts) and not sentence.isupper()
    return sentence.splitlines(keepends=True) if is_list else [sentence]

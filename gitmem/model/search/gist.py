"""Telling when two texts are the same fact."""

import re
import unicodedata

from gitmem.model.patterns import compiled
from gitmem.model.search.letters import HALF_SPACE, PERSIAN, UNSPACED, plain_words
from gitmem.model.text import nfc

_CLOSING_MARKS = r"(?<![.,!?;:…])[.,!?;:…]++(?=[\s\"')]|$)"  # tried once for each run, however long it is
_SENTENCE_PUNCTUATION = re.compile(rf"{_CLOSING_MARKS}|(?<!\d),|,(?!\d)|[。、，：；！？،؛؟¡¿\"“”«»「」]")
_SPACE_IN_UNSPACED = rf"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])"
_FULL_WIDTH = "(?:(?![，：；！？])[\uff01-\uffef])+"
_BETWEEN_WORDS = r"[-\s_.,:;!?'’\"“”()\[\]/\\–—·、。]"
_NAME_PUNCTUATION = re.compile(rf"(?<!\d){_BETWEEN_WORDS}|{_BETWEEN_WORDS}(?!\d)")
_CODE = re.compile(r"(`[^`]++`|(?<!\S)-[A-Za-z]++|\b[^\W_]++_\w++)")
_NO_AS_AN_ANSWER = re.compile(r"(\bno|不)[,，]")  # "No, tests are required" is the opposite of "No tests..."


def gist(text: str) -> str:
    """Return the text without case, spacing or sentence punctuation. 3.5 stays apart from 35, and C++ from C."""
    if plain := plain_words(text):
        return " ".join(plain).lower()
    if not text.isascii():
        text = nfc(compiled(_FULL_WIDTH).sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), text))
        text = text.translate(PERSIAN).replace(HALF_SPACE, " ").replace("’", "'")
    words = " ".join(_SENTENCE_PUNCTUATION.sub(" ", _NO_AS_AN_ANSWER.sub(r"\1~ ", _folded(text))).split())
    return (words if words.isascii() else compiled(_SPACE_IN_UNSPACED).sub("", words)) or text


def _folded(text: str) -> str:
    """Fold the case of all but code, flags and identifiers, since `git branch -D` is not `git branch -d`."""
    if not ("-" in text or "_" in text or "`" in text):
        return text.casefold()
    return "".join(part if number % 2 else part.casefold() for number, part in enumerate(_CODE.split(text)))


def bare_name(name: str) -> str:
    """Return a name without case, spacing or punctuation. C++ stays apart from C, and 1.2 from 12."""
    if name.isalnum():
        return nfc(name.casefold())
    return _NAME_PUNCTUATION.sub("", nfc(name.casefold())) or name

"""Making the ways to write a letter equal, and telling the scripts that are written without spaces."""

import unicodedata

from gitmem.model.patterns import compiled
from gitmem.model.text import nfc

HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af"
# Written without spaces, or with endings joined on: Han, kana, Hangul, Thai, Lao, Burmese, Khmer.
UNSPACED = f"{HAN}\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff\uac00-\ud7a3\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3"
HALF_SPACE = "\u200c"
# An Arabic keyboard's letters and both sets of digits, as Persian has them.
PERSIAN = str.maketrans("يىكٱةۀە٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹", "ییکاههه01234567890123456789")

# Accents, Hebrew and Arabic vowel marks, tatweel and the soft hyphen.
_MARKS = "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u064b-\u065f\u0670\u0640\u00ad]"
# Letters that Unicode does not take apart into a plain letter and a mark.
_STROKED = str.maketrans({"ı": "i", "đ": "d", "ð": "d", "ł": "l", "ø": "o", "æ": "ae", "œ": "oe", "þ": "th"})
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})


def normal(text: str) -> str:
    """Return the text in ordinary widths, and without the marks that are no part of a letter."""
    return compiled(_MARKS).sub("", unicodedata.normalize("NFKC", text.replace("…", " ").replace("™", " ")))


def folded(word: str) -> str:
    """Return the word without case or accents, as someone with another keyboard would type it."""
    if word.isascii():
        return word.lower()
    bare = compiled(_MARKS).sub("", unicodedata.normalize("NFKD", word.casefold()))
    return nfc(bare).translate(_STROKED).translate(PERSIAN)


def spelled_out(word: str) -> str:
    """Return the word folded as Müller is in Mueller."""
    return folded(word.lower().translate(_UMLAUTS))


def plain_words(text: str) -> list[str] | None:
    """Split a text of only ASCII words before a full stop, as most are. This saves an import 4 µs a fact."""
    bare = text.rstrip(".")
    return bare.split() if bare.isascii() and bare.replace(" ", "").isalnum() else None

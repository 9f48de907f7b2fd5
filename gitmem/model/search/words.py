"""Text as the terms that recall matches, in any script. Only letters, digits and emoji count."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache

from gitmem.model.search.english import BASE_FORMS, STOP_WORDS
from gitmem.model.text import nfc

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af"
# Written without spaces, or with endings joined on: Han, kana, Hangul, Thai, Lao, Burmese, Khmer.
_UNSPACED = f"{_HAN}\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff\uac00-\ud7a3\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3"
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"  # Indic vowel signs are not \w
_ASCII_TOKEN = re.compile(r"[A-Za-z0-9]+(?:(?:\+\+|#)(?!\w))?")
# Patterns for other scripts take milliseconds to compile, so that waits until they are needed.
_compiled = cache(re.compile)
_TOKEN = rf"([{_UNSPACED}]+)|{_LETTER}+(?:(?:\+\+|#)(?!\w))?|[\u2600-\u27bf\U0001f300-\U0001faff]"
_HAN_WORD = f"(?:(?![的了是在和吗呢我你他她什么哪谁有何不会叫很吧])[{_HAN}])+"
_KATAKANA = "[\u30a1-\u30ff]+"
_ONE_SYLLABLE_WORD = "[\uac00-\ud7a3](?:[이가은는을를에의도로와과]|에서|으로|에는)"  # and its particle
_MAYBE_A_NAME = re.compile(r"(?<=[a-z] )[A-Z][a-z]+\b|^[A-Z][a-z]+\W*$")
_HALF_SPACE = "\u200c"
_CONTRACTION = re.compile(r"\b(?:can|won|\w{2,6}n)['’]t\b|(?<=\w)['’](?:s|d|m|re|ve|ll)\b", re.IGNORECASE)
# Accents, Hebrew and Arabic vowel marks, tatweel and the soft hyphen.
_MARKS = "[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0670\u0640\u00ad]"
# An Arabic keyboard's letters and both sets of digits, as Persian has them.
_PERSIAN = str.maketrans("يىكٱةۀە٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹", "ییکاههه01234567890123456789")

_FUNCTION_WORDS = STOP_WORDS | frozenset(
    """
    و در به از که را با است این ان برای می ها های چه کجا ایا هست
    什么 是什 我的 你的 不会
    です ます すか した して いる ある ませ せん から ない てい
    입니 니다 습니 합니 니까 나요 에서 하는 인가 가요 어요 무엇
    """.split()
)

_SENTENCE_PUNCTUATION = re.compile(r"[.,!?;:…]+(?=[\s\"')]|$)|(?<!\d),|,(?!\d)|[。、，：；！？،؛؟¡¿\"“”«»「」]")
_SPACE_IN_UNSPACED = rf"(?<=[{_UNSPACED}]) | (?=[{_UNSPACED}])"
_FULL_WIDTH = "(?:(?![，：；！？])[\uff01-\uffef])+"
_NO_AS_AN_ANSWER = re.compile(r"(\bno|不)[,，]")  # "No, tests are required" is the opposite of "No tests..."


def terms(text: str) -> list[str]:
    """Return the terms to index. Unspaced scripts give each character and pair, so the shortest query finds them."""
    if text.isascii():
        return list(dict.fromkeys(_ascii_terms(text)))
    found: list[str] = []
    # Persian's half-space is typed as a space, or not at all.
    for token, unspaced in _tokens(f"{text} {text.replace(_HALF_SPACE, '')}" if _HALF_SPACE in text else text):
        found += [*token, *_pairs(token)] if unspaced else [token]
    return list(dict.fromkeys(found))


def name_terms(name: str) -> list[str]:
    """Return the terms of a name. A name such as Will counts, though it is a function word."""
    return terms(name) or terms(name.upper())


def query_terms(text: str) -> dict[str, float]:
    """Return the terms to look for, each with its weight. An entry must match a weight of 1 to be relevant."""
    found: dict[str, float] = {}
    for token, unspaced in _tokens(_MAYBE_A_NAME.sub(lambda word: word[0].upper(), text)):
        if unspaced:
            for term, weight in _unspaced_terms(token):
                found[term] = max(weight, found.get(term, 0))
        else:
            found[token] = 1.0
    return found


def _unspaced_terms(run: str) -> Iterator[tuple[str, float]]:
    """Yield weighted terms. With no dictionary, pairs stand for words, and parts of longer words count half."""
    if len(run) == 1:
        yield run, 1.0
    for pair in _pairs(run):
        if len(run) == 2 or pair not in _FUNCTION_WORDS:
            yield pair, 0.5 if len(run) > 2 and _compiled(_KATAKANA).fullmatch(pair) else 1.0
    for word in _compiled(_HAN_WORD).findall(run):
        yield from ((character, 1.0 if len(word) == 1 else 0.5) for character in word)
    if _compiled(_ONE_SYLLABLE_WORD).fullmatch(run):
        yield run[0], 1.0


def has_several_words(text: str) -> bool:
    return len(text.split()) > 1 or any(unspaced and len(token) > 3 for token, unspaced in _tokens(text))


def gist(text: str) -> str:
    """Return the text without case, spacing or sentence punctuation. 3.5 stays apart from 35, and C++ from C."""
    if plain := _plain_words(text):
        return " ".join(plain).lower()
    if not text.isascii():
        text = nfc(_compiled(_FULL_WIDTH).sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), text))
        text = text.translate(_PERSIAN).replace(_HALF_SPACE, " ").replace("’", "'")
    words = " ".join(_SENTENCE_PUNCTUATION.sub(" ", _NO_AS_AN_ANSWER.sub(r"\1~ ", text.casefold())).split())
    return (words if words.isascii() else _compiled(_SPACE_IN_UNSPACED).sub("", words)) or text


def _tokens(text: str) -> Iterator[tuple[str, bool]]:
    if text.isascii():
        yield from ((term, False) for term in _ascii_terms(text))
        return
    text = nfc(_compiled(_MARKS).sub("", unicodedata.normalize("NFKD", text))).translate(_PERSIAN)
    for found in _compiled(_TOKEN).finditer(_without_contractions(text)):
        if found[1]:
            yield found[1], True
        elif term := _term(found[0]):
            yield term, False


def _plain_words(text: str) -> list[str] | None:
    """Split a text of only ASCII words before a full stop, as most are. This saves an import 4 µs a fact."""
    bare = text.rstrip(".")
    return bare.split() if bare.isascii() and bare.replace(" ", "").isalnum() else None


def _ascii_terms(text: str) -> Iterator[str]:
    return filter(None, map(_term, _plain_words(text) or _ASCII_TOKEN.findall(_without_contractions(text))))


def _without_contractions(text: str) -> str:
    return _CONTRACTION.sub(" ", text) if "'" in text or "’" in text else text


@lru_cache(200_000)
def _term(word: str) -> str:
    folded = word.casefold()
    if folded in _FUNCTION_WORDS:
        return folded if len(word) > 1 and word.isupper() else ""  # IT, US and WHO are names
    if len(folded) <= 40 and folded.isascii() and folded.isalpha():
        return _stem(BASE_FORMS.get(folded, folded))
    return folded[:100]


def _pairs(run: str) -> list[str]:
    return [run[n : n + 2] for n in range(len(run) - 1)]


def _stem(word: str) -> str:
    import Stemmer

    # A stemmer holds the word that it is working on, so threads must not share one.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))

"""Stems and function words of the languages besides English, from PyStemmer and stopwordsiso.

A script tells its languages. Latin letters do not, so there a text's function words and letters are counted. A wrong
guess only adds stems that nobody asks for.
"""

import importlib.util
import json
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path

from gitmem.model.search.english import STOP_WORDS
from gitmem.model.search.letters import folded

# The languages in Latin letters, by their ISO codes, each with the letters that it has beyond English's.
LATIN = {
    "es": "áéíñóúü",
    "pt": "áâãàçéêíóôõú",
    "fr": "àâçéèêëîïôœùû",
    "it": "àèéìòù",
    "de": "äöüß",
    "tr": "âçğıîöşûü\u0307",  # the last is left over from a capital İ
    "nl": "éëï",
    "sv": "åäö",
    "da": "åæø",
    "no": "åæø",
    "fi": "äö",
    "pl": "ąćęłńóśźż",
    "cs": "áčďéěíňóřšťúůýž",
    "hu": "áéíóöőúüű",
    "ro": "ăâîșşțţ",
    "id": "",
    "vi": "àáâãèéêìíòóôõùúýăđĩũơư" + "".join(map(chr, range(0x1EA1, 0x1EFA, 2))),
}
COMPOUNDING = ("de", "nl", "sv", "da", "no", "fi", "hu")

_SCRIPTS = (
    ("\u0370", "\u03ff", ("el",)),
    ("\u0400", "\u04ff", ("ru", "uk", "bg")),
    ("\u05d0", "\u05ea", ("he",)),
    ("\u0620", "\u06ff", ("ar", "fa")),
    ("\u0900", "\u097f", ("hi",)),
)
_WITHOUT_STEMMER = ("vi", "uk", "bg")
_HEBREW_PREFIXES = "והבלמשכ"  # "and", "the", "in" and the like are written as a word's first letter
_ARABIC_KEYBOARD = str.maketrans("یک", "يك")
_SURELY_ENGLISH = frozenset(["the", "The", "and", "with", "that", "this"])
_FIRST_PART = "tatat"  # any two syllables
_SIGNS = 2  # of a language, for a text to count as written in it
_MOST_GUESSES = 3
_LONGEST_SIGN = 5  # letters: the lists have longer words that English has too, such as "general"


def of_script(word: str) -> tuple[str, ...]:
    """Return the languages of the word's script, or none for Latin letters."""
    return next((languages for first, last, languages in _SCRIPTS if first <= word[0] <= last), ())


def guess(words: Sequence[str]) -> list[str]:
    """Return the languages in Latin letters that these words are most likely in. English gives none."""
    if not _SURELY_ENGLISH.isdisjoint(words) and all(map(str.isascii, words)):
        return []  # without loading the lists
    signs = list(filter(None, map(_signs, words)))
    if len(signs) < _SIGNS and not any(len(found) > len(set(found)) for found in signs):
        return []
    if all("en" in found for found in signs):  # no other language can then have more votes
        return []
    votes = Counter(chain.from_iterable(signs))
    most = max(votes.values())
    if most < _SIGNS or votes["en"] >= most:
        return []
    return [language for language in LATIN if votes[language] == most][:_MOST_GUESSES]


def is_function_word(word: str, languages: Sequence[str]) -> bool:
    return any(folded(word) in _function_words(language) for language in languages)


@lru_cache(200_000)
def stems(word: str, language: str) -> tuple[str, ...]:
    """Return the word's stems in a language, as terms that no other language's can be taken for."""
    word = word.lower() if language != "tr" else word.replace("I", "ı").replace("İ", "i").lower()
    if language in _WITHOUT_STEMMER or len(word) > 40:
        return ()
    if language == "he":
        cuts = [n for n in range(3) if len(word) - n >= 3 and all(letter in _HEBREW_PREFIXES for letter in word[:n])]
        found = [word[cut:] for cut in cuts]
    else:
        found = [stem(word.translate(_ARABIC_KEYBOARD) if language == "ar" else word, language)]
    return tuple(marker(language) + folded(one) for one in found if one)


def stem_in_compound(word: str, language: str) -> str:
    """Return the stem that a word has at the end of a compound, since stemmers cut more from a longer word."""
    return folded(stem(_FIRST_PART + word.lower(), language)).removeprefix(_FIRST_PART)


def marker(language: str) -> str:
    """Return what the language's stems begin with."""
    return f"{language}:"


def stem(word: str, language: str) -> str:
    import Stemmer

    # A stemmer holds the word that it is working on, so threads must not share one.
    return str(Stemmer.Stemmer(language, 0).stemWord(word))


@lru_cache(200_000)
def _signs(word: str) -> tuple[str, ...]:
    """List a language once for a function word of its own, and twice for a word with a letter that it is known by."""
    lowered = word.lower()
    if word.isascii():
        if len(word) > _LONGEST_SIGN or not word.isalpha() or (word.isupper() and len(word) > 1):
            return ()
        return (*_users(lowered), *(["en"] if lowered in STOP_WORDS else []))
    accented = {letter for letter in lowered if not letter.isascii()}
    fitting = [language for language, letters in LATIN.items() if accented and accented.issubset(letters)]
    return (*_users(lowered), *fitting, *fitting)


def _users(word: str) -> list[str]:
    """List the languages of a short function word."""
    found = [language for language in LATIN if word in _listed(language)] if len(word) <= _LONGEST_SIGN else []
    # Vietnamese is listed by the syllable, and those without an accent are words in any language.
    return [language for language in found if not (language == "vi" and word.isascii())]


@cache
def _function_words(language: str) -> frozenset[str]:
    return frozenset(folded("\n".join(_listed(language))).split("\n"))  # folding each would cost a hook 8 ms


@cache
def _listed(language: str) -> frozenset[str]:
    """Read one of stopwordsiso's lists. Parsing all of them would cost a hook 4 ms."""
    text = _lists()
    return frozenset(json.JSONDecoder().raw_decode(text, text.index("[", text.index(f'"{language}":')))[0])


@cache
def _lists() -> str:
    """Read stopwordsiso's data. Importing the package takes ten times as long, which every hook would pay."""
    package = importlib.util.find_spec("stopwordsiso")
    if not package or not package.origin:
        raise ModuleNotFoundError(name="stopwordsiso")
    return Path(package.origin).with_name("stopwords-iso.json").read_bytes().decode()

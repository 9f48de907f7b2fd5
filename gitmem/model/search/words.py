"""Text as the terms that recall matches, in any script and in code. Only letters, digits and emoji count."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, pairwise
from typing import Literal, NamedTuple

from gitmem.model.patterns import compiled
from gitmem.model.search import languages
from gitmem.model.search.english import BASE_FORMS, STOP_WORDS
from gitmem.model.search.letters import HALF_SPACE, HAN, UNSPACED, folded, normal, plain_words, spelled_out

# Terms may have these beside letters and digits.
PUNCTUATION = "+#:./_-"

_LETTERS = rf"(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"  # Indic vowel signs are not \w
# A word, an identifier, a path, a version or a flag.
_CHUNK = r"(?:(?<![\w-])--?(?=[A-Za-z]))?{0}(?:(?:[./\\-]|_+|/[._]_?|\._+){0})*(?:(?:\+\+|#)(?!\w))?"
_ASCII_CHUNK = re.compile(_CHUNK.format("[A-Za-z0-9]+"))
_ANY_CHUNK = rf"[{UNSPACED}]+|{_CHUNK.format(_LETTERS)}|[\u2600-\u27bf\U0001f300-\U0001faff]"
_NUMBERS = re.compile(r"(?<![0-9])(?:(?<![A-Za-z])[vV])?([0-9]{1,9}(?:\.[0-9]{1,9})+|[0-9]{4}[-_][0-9]{2}[-_][0-9]{2})")
_BETWEEN_PARTS = re.compile(r"[_-]+|(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_HAN_WORD = f"(?:(?![的了是在和吗呢我你他她什么哪谁有何不会叫很吧])[{HAN}])+"
_KATAKANA = "[\u30a1-\u30ff]+"
_ONE_SYLLABLE_WORD = "[\uac00-\ud7a3](?:[이가은는을를에의도로와과]|에서|으로|에는)"  # and its particle
_CONTRACTION = re.compile(r"\b(?:can|won|\w{2,6}n)['’]t\b|(?<=\w)['’](?:s|d|m|re|ve|ll)\b", re.IGNORECASE)
_LONGEST = 100  # characters of a term
_LONGEST_EXTENSION = 5

# Pairs of characters that are grammar, in the scripts that have no spaces to find words by.
_FUNCTION_PAIRS = frozenset(
    """
    什么 是什 我的 你的 不会
    です ます すか した して いる ある ませ せん から ない てい
    입니 니다 습니 합니 니까 나요 에서 하는 인가 가요 어요 무엇
    """.split()
)


class Piece(NamedTuple):
    """One thing that a text says.

    A `word` is a word, a part of an identifier or a version. A `whole` is an identifier, a file's name or a flag.
    An `aside` tells little by itself: a folder, an extension, the start of a version. A `half` is part of a word in
    an unspaced script.
    """

    written: str
    term: str  # empty for a function word of English
    role: Literal["word", "whole", "aside", "half"] = "word"
    within: tuple[str, ...] = ()  # the wholes that it is a part of


def terms(text: str, more: Iterable[str] = ()) -> list[str]:
    """Return all the terms to index, once each: every piece, its stems in the text's languages, and any `more`."""
    # Persian's half-space is typed as a space, or not at all.
    found = chunks(f"{text} {text.replace(HALF_SPACE, '')}" if HALF_SPACE in text else text)
    guessed = languages.guess(found)
    indexed = [*chain.from_iterable(map(_indexed, found))]
    if guessed or not text.isascii():
        words = (piece.written for chunk in found if not is_unspaced(chunk) for piece in pieces(chunk))
        indexed += [term for word in words for term in other_forms(word, guessed)]
    indexed += more
    return list(dict.fromkeys(indexed))


def plain_terms(text: str) -> list[str]:
    """Return one term for each word, for comparing how many words two texts share."""
    found: list[str] = []
    for chunk in chunks(text):
        found += _indexed(chunk) if is_unspaced(chunk) else [one.term for one in pieces(chunk) if one.role == "word"]
    return list(dict.fromkeys(filter(None, found)))


def name_terms(name: str) -> list[str]:
    """Return the terms of a name. A name such as Will counts, though it is a function word."""
    return plain_terms(name) or plain_terms(name.upper())


def other_forms(word: str, latin: list[str]) -> list[str]:
    """Return a word's stems in the languages of its script, or else in these, and its spelling without umlauts."""
    if (not word.isalpha() and word.isascii()) or "\\" in word:  # the index would cut a term at a backslash
        return []
    forms = [stem for language in languages.of_script(word) or latin for stem in languages.stems(word, language)]
    if not word.isascii() and (spelled := spelled_out(word)) != folded(word):
        forms.append(term_of(spelled))
    return forms


def chunks(text: str) -> list[str]:
    """Cut a text into words, identifiers, paths and the runs of unspaced scripts."""
    if plain := plain_words(text):
        return plain
    if "'" in text or "’" in text:
        text = _CONTRACTION.sub(" ", text)
    return _ASCII_CHUNK.findall(text) if text.isascii() else compiled(_ANY_CHUNK).findall(normal(text))


def is_unspaced(chunk: str) -> bool:
    return not chunk.isascii() and bool(compiled(f"[{UNSPACED}]").match(chunk))


def has_several_words(text: str) -> bool:
    return len(text.split()) > 1 or any(is_unspaced(chunk) and len(chunk) > 3 for chunk in chunks(text))


@lru_cache(20_000)
def pieces(chunk: str) -> tuple[Piece, ...]:
    """Take a chunk apart, as a query means it."""
    if is_unspaced(chunk):
        return tuple(_unspaced(chunk))
    if _is_simple(chunk):
        return (Piece(chunk, term_of(chunk)),)
    if chunk.startswith("-"):
        flag = chunk.lower()[:_LONGEST]
        if len(chunk.lstrip("-")) == 1:
            return (Piece(chunk, flag),)
        return (Piece(chunk, flag, "whole"), *pieces(chunk.lstrip("-")))
    *folders, last = segments = re.split(r"[/\\][._]*", chunk)
    stem, _, extension = last.rpartition(".")
    is_file = bool(stem) and extension[:1].isalpha() and len(extension) <= _LONGEST_EXTENSION
    found = list(_dotted(stem if is_file else last))
    if is_file:
        found += [Piece(last, folded(last)[:_LONGEST], "whole"), Piece(extension, term_of(extension), "aside")]
    is_path = is_file or len(folders) > 1  # rather than "async/await"
    for folder in folders:
        found += [piece._replace(role="aside") if is_path else piece for piece in _dotted(folder)]
    steps = [folded(step)[:_LONGEST] for step in (*segments[:-1], stem if is_file else last)]
    pairs = [Piece(chunk, "/".join(pair), "aside") for pair in pairwise(steps)]
    # A file's folder tells it from others of its name.
    return (*found, *pairs[:-1], *(pair._replace(role="whole") if is_file else pair for pair in pairs[-1:]))


@lru_cache(200_000)
def term_of(word: str) -> str:
    """Return the one term that a word has in any language. It is stemmed as English, which harms no other."""
    bare = folded(word)
    if word.lower() in STOP_WORDS:
        return bare if len(word) > 1 and word.isupper() else ""  # IT, US and WHO are names
    if len(bare) <= 40 and bare.isascii() and bare.isalpha():
        return languages.stem(BASE_FORMS.get(bare, bare), "en")
    return bare[:_LONGEST]


@lru_cache(200_000)
def _indexed(chunk: str) -> tuple[str, ...]:
    """Return a chunk's terms. Unspaced scripts give each character and pair, so the shortest query finds them."""
    if is_unspaced(chunk):
        return (*chunk, *_pairs(chunk))
    return tuple(filter(None, [term_of(chunk)] if _is_simple(chunk) else (piece.term for piece in pieces(chunk))))


def _is_simple(chunk: str) -> bool:
    """Say whether a chunk is an ordinary word or number, which has no parts."""
    return chunk[1:].islower() if chunk.isalpha() else chunk.isdigit()


def _dotted(text: str) -> Iterator[Piece]:
    """Take apart versions, dates and identifiers that dots join."""
    for number, part in enumerate(_NUMBERS.split(text)):
        if number % 2 == 0:
            for name in part.split("."):
                yield from _identifier(name)
        elif "." in part:
            steps = part[:_LONGEST].split(".")
            yield Piece(part, ".".join(steps))
            yield from (Piece(part, ".".join(steps[:length]), "aside") for length in range(1, len(steps)))
        else:
            yield from (Piece(part, part.replace("_", "-")), Piece(part, part[:4], "aside"))


def _identifier(name: str) -> Iterator[Piece]:
    parts = list(filter(None, _BETWEEN_PARTS.split(name)))
    if len(parts) < 2:
        yield from (Piece(part, term_of(part)) for part in parts)
        return
    whole = term_of("".join(parts).lower())
    yield from (Piece(part, term_of(part.lower()), "word", (whole,)) for part in parts)
    yield Piece("".join(parts), whole, "whole")


def _unspaced(run: str) -> Iterator[Piece]:
    """Yield a run's pieces. With no dictionary, pairs stand for words, and parts of longer words count half."""
    if len(run) == 1:
        yield Piece(run, run)
    for pair in _pairs(run):
        if len(run) == 2 or pair not in _FUNCTION_PAIRS:
            yield Piece(pair, pair, "half" if len(run) > 2 and compiled(_KATAKANA).fullmatch(pair) else "word")
    for word in compiled(_HAN_WORD).findall(run):
        yield from (Piece(character, character, "word" if len(word) == 1 else "half") for character in word)
    if compiled(_ONE_SYLLABLE_WORD).fullmatch(run):
        yield Piece(run[0], run[0])


def _pairs(run: str) -> list[str]:
    return [run[n : n + 2] for n in range(len(run) - 1)]

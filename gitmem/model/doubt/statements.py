"""Reading a fact as a statement: what it is about, the values that it gives, and whether it tells of a change.

The word lists are English. In another language, only a number after ":" or "=" is taken for a value.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from gitmem.model.patterns import compiled
from gitmem.model.search import words
from gitmem.model.search.english import BASE_FORMS, STOP_WORDS
from gitmem.model.times import WEEKDAYS

_LONGEST = 400  # characters; a longer text says too much for one other to contradict it
_LONGEST_SUBJECT = 4  # words
_LONGEST_NAME = 3


def _among(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_COPULAS = _among("is are be = :")
_NEW_CLAUSE = _among("before after when if unless because so that which while")
_FILLERS = _among("a an the now currently always do does any more anymore longer")
_NEGATIONS = _among("not never no")
# A number is a value after one of these. After another word it is likelier a name, as in "bug 123".
_BEFORE_VALUE = _COPULAS | _among(
    """
    to at on for after of into from every within by than below above under over about around
    need require has have use take cost allow keep hold wait last run
    port timeout version concurrency limit size maximum max minimum min threshold budget ttl interval level
    """
)
_BEFORE_LIMIT = _among("to of most than for after within")
_BEFORE_VERSION = _among("use run require target on pinned")  # and a name between: "uses Python 3.12"
_UNITS = _among(
    "ms s sec second min minute h hour day week month year b kb mb gb tb kib mib gib % percent eur usd gbp am pm utc"
)
_SPELLED_OUT = {"s": "second", "sec": "second", "min": "minute", "h": "hour", "percent": "%"}
_SWITCHES = _among("enabled disabled on off true false")
# Past forms that tell of a state. Any other tells of an event, and two events are no rivals.
_STATES = _among("pinned limited capped fixed based owned hosted cached retained published kept held allowed")
_PAST = _among("was were had did")
# What has one value at a time, so that two names for it cannot both hold.
_SINGLE = _among(
    """
    default current preferred favourite favorite primary main
    name owner lead manager provider region url address host branch version editor shell timezone level mode day
    """
)
_SINGLE_VERBS = {("live", "in"), ("based", "in"), ("owned", "by"), ("report", "to"), ("work", "at")}
# What is usually true of several ports or versions, and of several days or hours.
_OF_MANY = _among("allow accept support expose open block")
_HABITS = _among("take work teach train play swim visit meet eat attend call")
_BEFORE_ONE_TIME = _among("on at by for to every scheduled planned due set held")  # between "is" and a day or an hour
_TIME = r"\d{4}-\d\d-\d\d|\d\d?:\d\d(?:[ap]m)?|\d\d?[ap]m"
_NUMBER = r"[$€£~^<>]?v?\d[\d.,:/x-]*(?:%|[a-z]{1,3})?|https?://\S+"
_CHANGE = (
    r"(?<!for )(?<!by )\bnow\b|\b(?:no longer|any ?more|used to be|took over|ripped out|(?:is|are) gone"
    r"|(?:is|are) out\b(?! of)|switched|migrated|replaced|renamed|handed|stopped|scrapped|retired|raised|lowered"
    r"|increased|reduced|bumped|upgraded|downgraded|extended|shortened)\b|\b(?:moved|changed|cut)\b[^.;]* (?:to|from)\b"
)
# What follows these explains a statement, and does not narrow it.
_BEFORE_REASON = (
    r"; (?!(?:(?:this|that|it) (?:is|applies|holds) )?(?:for|on|in|to|if|when|only|except|unless)\b)"
    r"|,? (?:because|now that) |, (?:so|since|after|to) "
)
_BARE_NOW = r"\bnow\b(?!.*(?:\b(?:instead|rather than)\b|, not ))"
_ADDITION = r"\b(?:also|too(?= *[.,;]|$)|as well|another|additionally|in addition|on top of|besides|alongside)\b"


class Statement(NamedTuple):
    # For each value, the statement with a gap in its place. Two statements that fill one gap differently disagree.
    values: dict[tuple[str, ...], str]
    terms: frozenset[str]  # without numbers
    subject: tuple[str, ...]  # the terms that it opens with
    has_number: bool
    is_negated: bool
    tells_of_change: bool
    tells_of_replacement: bool  # by more than "now", which may only add something


@lru_cache(20_000)
def read_statement(text: str) -> Statement:
    """Read a fact's text. A long one gives no values and tells of no change."""
    terms = words.plain_terms(text[: 10 * _LONGEST])
    named = frozenset(term for term in terms if not term[0].isdigit())
    has_number = len(named) < len(terms)
    if len(text) > _LONGEST:
        return Statement({}, named, (), has_number, False, False, False)
    tokens = _tokens(text)
    is_negated = _has_negation(tokens)
    values = dict(_values(tokens, is_negated))
    changes = _tells_of_change(text.lower()), _tells_of_change(compiled(_BARE_NOW).sub("", text.lower()))
    return Statement(values, named, _subject(text), has_number, is_negated, *changes)


def says_not(text: str) -> bool:
    """Give a statement's `is_negated`, without the cost of reading the rest."""
    return len(text) <= _LONGEST and _has_negation(_tokens(text))


def _has_negation(tokens: list[str]) -> bool:
    return bool(_NEGATIONS.intersection(tokens[1:])) or tokens[:1] in (["never"], ["not"])


def _tells_of_change(lowered: str) -> bool:
    """Say whether the text announces that something is different now, rather than that there is one more of it."""
    return bool(compiled(_CHANGE).search(lowered)) and not compiled(_ADDITION).search(lowered)


def _tokens(text: str) -> list[str]:
    """Split a text, up to its reason, into words without punctuation or a final "s". ":" and "=" are words too."""
    lowered = compiled(_BEFORE_REASON).split(text.lower().replace("’", "'"), 1)[0]
    spaced = re.sub(r"=|:(?= )", r" \g<0> ", lowered.replace("cannot", "can not").replace("can't", "can not"))
    bare = (word.strip("\"'`()[],;!?“”").rstrip(".\"'`)") for word in spaced.replace("n't", " not").split())
    return [word[:-1] if len(word) > 3 and word[-1] == "s" and word not in _FILLERS else word for word in bare if word]


def _subject(text: str) -> tuple[str, ...]:
    found: list[str] = []
    for chunk in words.chunks(text):
        if not words.term_of(chunk) or chunk[0].isdigit():
            if found:
                break
        else:
            found.append(chunk)
    return tuple(words.plain_terms(" ".join(found[:_LONGEST_SUBJECT])))


def _values(tokens: list[str], is_negated: bool) -> Iterator[tuple[tuple[str, ...], str]]:
    if _PAST.intersection(tokens):
        return
    said = [word for word in tokens if word not in _FILLERS]
    if plain := tuple(word for word in said if word not in _NEGATIONS):
        yield plain, "no" if is_negated else "yes"
    if is_negated:
        return
    clause = takewhile(lambda word: word not in _NEW_CLAUSE, said)
    copula = next((n for n, word in enumerate(clause) if word in _COPULAS), None)
    for start, end in _places(said, copula):
        is_one_of_many = copula is None and {"a", "an"}.intersection(tokens[1 : tokens.index(said[start])])
        if not (is_one_of_many or _may_have_others(said, copula, start, end)):  # as in "Has a meeting on Monday"
            yield (*said[:start], "", *said[end:]), "".join(_SPELLED_OUT.get(word, word) for word in said[start:end])


def _may_have_others(said: list[str], copula: int | None, start: int, end: int) -> bool:
    """Say whether a value is likely one of several, as in "allows port 22" or "is closed on Saturday"."""
    value, before = said[start:end], said[:start]
    if value[0] in WEEKDAYS or value[-1] in ("am", "pm") or compiled(_TIME).fullmatch(value[0]):
        if copula is None:
            return bool(_HABITS.intersection(before))
        return not _BEFORE_ONE_TIME.issuperset(before[copula + 1 :])
    is_bare = len(value) == 1 and value[0].isdecimal()
    is_listed = copula is None and bool(_OF_MANY.intersection(before[:-1])) and before[-1] not in _BEFORE_LIMIT
    return len(value) == 1 and (is_listed or (is_bare and before[-1] == "by"))


def _places(said: list[str], copula: int | None) -> Iterator[tuple[int, int]]:
    """Yield where each value starts and ends. What stands before "is" says which thing is meant, and is no value."""
    for n in range(copula or 1, len(said)):
        word, before = said[n], said[n - 1]
        if copula is None and (before.endswith("ed") or before in BASE_FORMS) and before not in _STATES | _BEFORE_VALUE:
            return
        if word in WEEKDAYS and before in _BEFORE_VALUE:
            yield n, n + 1
        elif compiled(_NUMBER).fullmatch(word):
            has_unit = n + 1 < len(said) and said[n + 1] in _UNITS
            is_version = n > 1 and said[n - 2] in _BEFORE_VERSION and (n + 1 == len(said) or "." in word)
            if before in _BEFORE_VALUE or has_unit or is_version:
                yield n, n + 1 + has_unit
        elif (before, word) in _SINGLE_VERBS and len(said) - n - 1 <= _LONGEST_NAME:
            yield from _name(said, n + 1)
    if copula and len(said) == copula + 2 and said[-1] in _SWITCHES:
        yield copula + 1, len(said)
    elif copula and _SINGLE.intersection(said[:copula]) and (said[copula - 1] in _SINGLE or said[0] in _SINGLE):
        yield from _name(said, copula + 1, 1)


def _name(said: list[str], start: int, most: int = _LONGEST_NAME) -> Iterator[tuple[int, int]]:
    """Yield the place of the text's last words, if they are few enough and could be a name."""
    name = said[start:]
    if 0 < len(name) <= most and not any(word in STOP_WORDS or word.endswith("ed") for word in name):
        yield start, len(said)

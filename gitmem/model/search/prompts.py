"""Choosing what to show for a prompt, unasked. A wrong line costs more than a missed one, so the bar is high.

A prompt is not a query: most of its words say what to do, and no memory will have them. So a match is judged by how
much rare wording it shares with the prompt, and the prompt's length counts against it only a little.
"""

import re
from collections.abc import Iterable

from gitmem.model.cues.commands import phrases
from gitmem.model.search import languages, ranking, words
from gitmem.model.search.english import ASKING_WORDS
from gitmem.model.search.query import Concept, Query
from gitmem.model.search.ranking import Match

_EVERYDAY = 0.5  # the weight of a word that any English text has, however rare it is in the scope
_LENGTH = 0.3  # the power of the prompt's weight that a match is divided by
_NAMED = 0.4  # of a rare word, for naming the entity
_RESTATED = 0.6  # of a rare word, for having all the words of the entry
_ENOUGH = 1.0  # a rare word's worth
_MEANING = 4.5  # times the cosine
_ENOUGH_WITH_MEANING = 2.4
_PHRASE = 0.15  # for each of up to two words, for having all of one phrase of the entry's `when`
_MOST_PHRASED = 15  # of the best matches, whose phrases are read
_NEAR_BEST = 0.75
_PASTED = 3  # lines, from which a prompt is taken to have something pasted into it
# What a client sends along with what the user typed, or in its place.
_FROM_THE_CLIENT = r"(?s)<(hook_context|[a-z-]+[-_](?:reminder|notification|stdout|stderr|caveat))>.*?(?:</\1>|\Z)"
_FROM_THE_CLIENT += r"|\A\s*\[(?:SYSTEM\b|Request interrupted).*"
_ONLY_STEERING = frozenset(
    """
    继续 继续吧 请继续 繼續 好的 好 可以 是的 谢谢 続けて 続けてください はい ありがとう 계속 계속해 계속해줘 네
    weiter Weiter continuar Continuar continúa continuer Continuer продолжай Продолжай дальше ادامه
    """.split()
)
_LEAST_WORDS = 3  # of a line that is read by itself


def typed(prompt: str) -> str:
    """Return a prompt without what the client has put into it."""
    return re.sub(_FROM_THE_CLIENT, "", prompt).strip()


def readings(prompt: str, characters: int) -> list[str]:
    """List the texts to search for: the prompt and, around something pasted, its first and last line alone."""
    if not (prompt := typed(prompt)) or prompt.rstrip("。！!.") in _ONLY_STEERING:
        return []
    half = characters // 2
    whole = prompt if len(prompt) <= 2 * half else f"{prompt[: half - 1]}\n{prompt[-half:]}"
    lines = [line for line in whole.splitlines() if line.strip()]
    ends = [lines[0], lines[-1]] if len(lines) >= _PASTED else []
    return [whole, *(line for line in ends if len(line.split()) >= _LEAST_WORDS)]


def scored(query: Query, matches: Iterable[Match]) -> list[Match]:
    """Give each match as its score how far it clears the bar, which is 1."""
    weights = {concept: _weight(concept) for concept in query.concepts}
    length = (sum(weights.values()) or 1) ** _LENGTH
    found = list[Match]()
    for match in matches:
        shared = sum(weights[concept] * credit for concept, credit in match.matched.items())
        share = ranking.focus(match.entry) / length
        evidence = shared * share + _RESTATED * shared / (match.entry.terms.count(" ") + 1)
        if len(found) < _MOST_PHRASED:
            evidence += _PHRASE * min(_longest_phrase(query, match.entry.when), 2)
        if match.cosine is None:
            score = (evidence + _NAMED * query.names(match.entry) * share) / _ENOUGH
        else:  # the model has read the entity's name
            score = (evidence + _MEANING * match.cosine) / _ENOUGH_WITH_MEANING
        found.append(match._replace(score=round(score, 9)))
    return found


def ordered(matches: Iterable[Match]) -> list[Match]:
    """List each entry's best match, best first."""
    by_score = sorted(matches, key=lambda match: (match.score, ranking.recency(match.entry)))
    best = {match.entry.id: match for match in by_score}
    return [match for match in reversed(by_score) if best[match.entry.id] is match]


def worth_showing(matches: list[Match]) -> list[Match]:
    """Keep the ordered matches that clear the bar and are near the best."""
    return [match for match in matches if match.score >= max(1, _NEAR_BEST * matches[0].score)]


def _longest_phrase(query: Query, when: str) -> int:
    """Count the words of the longest phrase that the query has all of."""
    terms = (words.plain_terms(phrase) for phrase in phrases(when))
    return max((len(some) for some in terms if all(term in query.by_term for term in some)), default=0)


def _weight(concept: Concept) -> float:
    """Weigh a concept. Words for asking, and code that no memory mentions, say nothing about which one is meant."""
    if concept.written.lower() in ASKING_WORDS or (concept.is_code and not concept.terms):
        return 0
    return min(concept.weight, 1) * (_EVERYDAY if languages.is_function_word(concept.written, ["en"]) else 1)

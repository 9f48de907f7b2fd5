"""Choosing what to show for a prompt, unasked. A wrong line costs more than a missed one, so the bar is high.

A prompt is not a query: most of its words say what to do, and no memory will have them. So a match is judged by how
much rare wording it shares with the prompt, and the prompt's length counts against it only a little.
"""

from collections.abc import Iterable

from gitmem.model.search import languages, ranking
from gitmem.model.search.english import ASKING_WORDS
from gitmem.model.search.query import Concept, Query
from gitmem.model.search.ranking import Match

MOST_SHOWN = 3

_EVERYDAY = 0.5  # the weight of a word that any English text has, however rare it is in the scope
_LENGTH = 0.3  # the power of the prompt's weight that a match is divided by
_NAMED = 0.4  # of a rare word, for naming the entity
_RESTATED = 0.6  # of a rare word, for having all the words of the entry
_ENOUGH = 1.0  # a rare word's worth
_MEANING = 4.5  # times the cosine
_ENOUGH_WITH_MEANING = 2.4
_NEAR_BEST = 0.85
_PASTED = 3  # lines, from which a prompt is taken to have something pasted into it
_LEAST_WORDS = 3  # of a line that is read by itself


def readings(prompt: str, characters: int) -> list[str]:
    """List the texts to search for: the prompt and, around something pasted, its first and last line alone."""
    half = characters // 2
    whole = prompt if len(prompt) <= 2 * half else f"{prompt[: half - 1]}\n{prompt[-half:]}"
    lines = [line for line in whole.splitlines() if line.strip()]
    ends = [lines[0], lines[-1]] if len(lines) >= _PASTED else []
    return [whole, *(line for line in ends if len(line.split()) >= _LEAST_WORDS)]


def worth_showing(query: Query, matches: Iterable[Match]) -> list[Match]:
    """Return the matches that clear the bar, each with how far it does as its score."""
    weights = {concept: _weight(concept) for concept in query.concepts}
    length = (sum(weights.values()) or 1) ** _LENGTH
    found = []
    for match in matches:
        shared = sum(weights[concept] * credit for concept, credit in match.matched.items())
        share = ranking.focus(match.entry) / length
        evidence = shared * share + _RESTATED * shared / (match.entry.terms.count(" ") + 1)
        if match.cosine is None:
            score = (evidence + _NAMED * query.names(match.entry) * share) / _ENOUGH
        else:  # the model has read the entity's name
            score = (evidence + _MEANING * match.cosine) / _ENOUGH_WITH_MEANING
        if score >= 1:
            found.append(match._replace(score=round(score, 9)))
    return found


def best(matches: Iterable[Match]) -> list[Match]:
    """List those near the best, each once. There are more than are shown, since some may be in doubt."""
    ordered = sorted(matches, key=lambda match: (match.score, ranking.recency(match.entry)), reverse=True)
    near = {match.entry.id: match for match in ordered if match.score >= _NEAR_BEST * ordered[0].score}
    return list(near.values())[: 4 * MOST_SHOWN]


def _weight(concept: Concept) -> float:
    """Weigh a concept. Words for asking, and code that no memory mentions, say nothing about which one is meant."""
    if concept.written.lower() in ASKING_WORDS or (concept.is_code and not concept.terms):
        return 0
    return min(concept.weight, 1) * (_EVERYDAY if languages.is_function_word(concept.written, ["en"]) else 1)

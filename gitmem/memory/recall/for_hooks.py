"""Finding the facts and the passages that are worth showing for a prompt or an error, by their words."""

from collections.abc import Sequence

from gitmem.memory.recall.candidates import Pool
from gitmem.model.facts import FactState
from gitmem.model.search import prompts
from gitmem.model.search.query import read_query
from gitmem.model.search.ranking import Match


def bearing_on(pool: Pool, readings: Sequence[str], states: Sequence[FactState]) -> list[Match]:
    """Score what shares words with any of these texts, best first. From a score of 1, it is worth showing."""
    queries = [read_query(text, pool, None, mends_typos=False) for text in readings]
    found = ((query, pool.matches(query, states, ("fact", "passage"))) for query in queries)
    return prompts.ordered(match for query, matches in found for match in prompts.scored(query, matches))

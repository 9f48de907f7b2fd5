"""Finding the confirmed facts and the passages that are worth showing for a prompt."""

from collections.abc import Sequence

from gitmem.memory.recall.candidates import Pool
from gitmem.memory.recall.search import Hit, Recalled, with_pool
from gitmem.model import limits
from gitmem.model.facts import TRUSTED, FactState
from gitmem.model.search import prompts
from gitmem.model.search.query import read_query
from gitmem.model.search.ranking import Match
from gitmem.store.scope import Scope

_MODEL_SECONDS = 0.7  # which leaves the rest of a second for starting and for the search


def bearing_on(scopes: Sequence[Scope], prompt: str) -> Recalled:
    """Find what bears on the prompt in these scopes. Tentative facts are only counted, beside something else."""

    def search(pool: Pool) -> Recalled:
        texts = prompts.readings(prompt, limits.QUERY_CHARACTERS)
        queries = [read_query(text, pool, None, mends_typos=False) for text in texts]

        def best(states: Sequence[FactState]) -> list[Match]:
            judged = ((query, pool.matches(query, states, ("fact", "passage"))) for query in queries)
            return prompts.best(match for query, matches in judged for match in prompts.worth_showing(query, matches))

        hits = [Hit(match.entry, pool.scope_of(match.entry), True) for match in best(TRUSTED)]
        return Recalled(hits, len(best(["tentative"])) if hits and pool.has_tentative else 0)

    live = [scope for scope in scopes if scope.tip and not scope.is_deleted]
    return with_pool(live, search, _MODEL_SECONDS, is_hurried=True) if live and prompt.strip() else Recalled([])

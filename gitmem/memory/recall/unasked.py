"""Finding the confirmed facts and the passages that are worth showing for a prompt."""

from collections.abc import Callable, Sequence
from itertools import islice

from gitmem.memory.recall.candidates import Pool
from gitmem.memory.recall.hits import Hit, judged
from gitmem.memory.recall.search import Recalled, with_pool
from gitmem.model import limits
from gitmem.model.blocks import is_fragment
from gitmem.model.facts import TRUSTED, FactState, SearchEntry
from gitmem.model.search import prompts
from gitmem.model.search.query import read_query
from gitmem.store.scope import Scope

_MODEL_SECONDS = 0.7  # which leaves the rest of a second for starting and for the search


def bearing_on(
    scopes: Sequence[Scope],
    prompt: str,
    places: Sequence[str] = (),
    is_known: Callable[[SearchEntry], bool] = lambda entry: False,
) -> Recalled:
    """Find what bears on the prompt and is neither in doubt nor known to the reader.

    Tentative facts are only counted, beside something else.
    """

    def search(pool: Pool) -> Recalled:
        texts = prompts.readings(prompt, limits.QUERY_CHARACTERS)
        queries = [read_query(text, pool, None, mends_typos=False) for text in texts]

        def best(states: Sequence[FactState]) -> list[Hit]:
            found = ((query, pool.matches(query, states, ("fact", "passage"))) for query in queries)
            worthy = prompts.best(match for query, matches in found for match in prompts.worth_showing(query, matches))
            whole = (match for match in worthy if match.entry.kind == "fact" or not is_fragment(match.entry.text))
            holding = (hit for hit in judged(pool, whole, states, places) if not (hit.stale or is_known(hit.entry)))
            return [hit._replace(is_strong=True) for hit in islice(holding, prompts.MOST_SHOWN)]

        hits = best(TRUSTED)
        return Recalled(hits, len(best(["tentative"])) if hits and pool.has_tentative else 0)

    live = [scope for scope in scopes if scope.tip and not scope.is_deleted]
    return with_pool(live, search, _MODEL_SECONDS, is_hurried=True) if live and prompt.strip() else Recalled([])

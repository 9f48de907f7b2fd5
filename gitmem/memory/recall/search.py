"""Finding the few facts, relations and passages that answer a query."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date

from gitmem.cache.view import View
from gitmem.errors import BadInput
from gitmem.memory.recall.candidates import CANDIDATES, Pool, with_pool
from gitmem.memory.recall.hits import Hit, as_hits, with_news_first
from gitmem.memory.team.trust import Trust
from gitmem.model import limits
from gitmem.model.facts import TRUSTED, EntryKind, FactState, SearchEntry
from gitmem.model.search import context, ranking
from gitmem.model.search.query import Query, read_query
from gitmem.model.search.ranking import Match
from gitmem.model.text import quote_all
from gitmem.model.tiers import Tier
from gitmem.store.scope import Scope

ALL_WEAK = "Only weak matches: each has few of the query's words, so check that it answers it."

_TEXTS: tuple[EntryKind, ...] = ("fact", "passage", "relation")
_WITH_CONTEXT = 40  # the best matches, whose neighbours are read too
_MOST_COUNTED = 40  # tentative facts


@dataclass
class Recalled:
    hits: list[Hit]
    tentative: int = 0  # how many tentative facts would have matched too
    warnings: list[str] = field(default_factory=list)

    @property
    def entries(self) -> list[SearchEntry]:
        return [hit.entry for hit in self.hits]

    @property
    def is_weak(self) -> bool:
        return bool(self.hits) and not any(hit.is_strong for hit in self.hits)


def recall_entries(
    scope: Scope,
    text: str,
    tier: Tier | None = None,
    limit: int | None = None,
    patience: float | None = None,
    also: Sequence[Scope] = (),
    places: Sequence[str] = (),
    token: str | None = None,
) -> Recalled:
    """Search the confirmed and working facts, the relations and the passages of notes, or else the one `tier`.

    With no `limit`, stop where relevance falls off. The scopes in `also` are ranked together with the first.
    With a model switched on, new entries are embedded first, for at most `patience` seconds.
    Stale facts come last; `places` are the folders where their code may be. `token` names a team server's reader.
    """
    if not text.strip():
        raise BadInput("The query is empty.", "Say what you are looking for, or list the memories instead.")
    limits.check_query(text)
    states = (tier,) if tier else TRUSTED

    def search(pool: Pool) -> Recalled:
        query = read_query(text, pool, date.today())
        found = _ranked(pool, query, states, limit)
        trust = {view: Trust(scope.store, view, token) for view in pool.views}
        marked = as_hits(pool, with_news_first(pool, ranking.newer_first(found), states), states, places, trust)
        hits = sorted(marked, key=lambda hit: bool(hit.stale))[: ranking.MOST_LEADING if limit is None else limit]
        if tier or not pool.has_tentative:
            return Recalled(hits, warnings=_about_typos(found))
        guesses = pool.matches(query, ["tentative"], _TEXTS)[:_MOST_COUNTED]
        tentative = sum(one.is_strong or not found or one.score >= found[-1].score for one in guesses)
        return Recalled(hits, tentative, _about_typos(found))

    found, warnings = with_pool([scope, *also], search, patience)
    found.warnings += warnings
    return found


def best_entries(view: View, text: str, mends_typos: bool = False) -> list[SearchEntry]:
    """Search the trusted facts, the passages and the entities' names, and list all that is relevant, best first."""
    pool = Pool([view])
    query = read_query(text, pool, date.today(), mends_typos=mends_typos)
    found = pool.matches(query, TRUSTED, ("fact", "passage", "name"))
    return [match.entry for match in found[:CANDIDATES]]


def notes_with(view: View, text: str) -> list[str]:
    """Name the entities whose note has a strong match for the text, best first."""
    pool = Pool([view])
    found = pool.matches(read_query(text, pool, None, mends_typos=False), TRUSTED, ["passage"])
    return list(dict.fromkeys(match.entry.entity for match in found if match.is_strong))


def _ranked(pool: Pool, query: Query, states: Collection[FactState], limit: int | None) -> list[Match]:
    """Take the leading matches, and fill up to the limit with others, in the order that their context suggests."""
    matches = ranking.cues_first(query, pool.matches(query, states, _TEXTS, max(limit or 0, CANDIDATES)))
    leading = ranking.leading(query, matches)
    if limit is None:
        answered = context.with_answers(leading, pool.neighbours((match.entry for match in leading), states))
        return answered[: ranking.MOST_LEADING]
    neighbours = pool.neighbours((match.entry for match in matches[:_WITH_CONTEXT]), states)
    known = {match.entry.id for match in matches}
    around = {one.id: one for near in neighbours.values() for one in near.values() if one.id not in known}
    matches += ranking.judge(query, around.values(), pool.cosines)
    taken = {match.entry.id for match in leading}
    rest = (match for match in context.in_context(query, matches, neighbours) if match.entry.id not in taken)
    return [*leading, *rest][: max(limit, len(leading))]  # so that a fact in doubt can give way to the next


def _about_typos(found: list[Match]) -> list[str]:
    """Say which words were taken for typos, since "sprint" may well have been meant where only "spring" is stored."""
    mended = sorted({concept.written for match in found for concept in match.matched if concept.is_mended})
    return [f"Nothing has {quote_all(mended)}, so a similar spelling was matched."] if mended else []

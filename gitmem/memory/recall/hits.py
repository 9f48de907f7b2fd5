"""Turning matches into what a reader gets, with the stale facts marked and behind those that outdate them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from gitmem.cache.view import View
from gitmem.memory.doubt.reasons import Doubts
from gitmem.memory.recall.candidates import Pool
from gitmem.memory.team.trust import Trust
from gitmem.model.doubt.verdicts import verdict_key
from gitmem.model.facts import FactState, SearchEntry
from gitmem.model.history import items
from gitmem.model.search.ranking import Match

_MOST_OF_ENTITY = 20  # facts; among more, the news of a change could be about any


class Hit(NamedTuple):
    entry: SearchEntry
    scope: str
    is_strong: bool
    stale: str = ""  # why it is stale
    label: str = ""  # what else its reader should know, such as that its code is on another branch
    author: str = ""  # if that is someone else than its reader

    @property
    def match(self) -> Literal["strong", "weak"]:
        return "strong" if self.is_strong else "weak"


def as_hits(
    pool: Pool,
    matches: Iterable[Match],
    states: Collection[FactState],
    places: Sequence[str],
    trust: Mapping[View, Trust],
) -> Iterator[Hit]:
    """Yield each match as a hit, after any newer fact that rivals it. No code is read for a match that is not taken."""
    doubts, seen = {view: Doubts(view, places) for view in pool.views}, set[str]()
    for match in matches:
        if match.entry.id in seen:
            continue
        view = pool.view_of(match.entry)
        for entry, doubt in doubts[view].with_rivals(match.entry, states):
            if entry.id not in seen:
                seen.add(entry.id)
                stale = doubt.reason if doubt and doubt.is_stale else ""
                label = doubt.reason if doubt and not doubt.is_stale else ""
                yield Hit(entry, view.scope, match.is_strong, stale, label, trust[view].author_of(entry))


def with_news_first(pool: Pool, matches: list[Match], states: Collection[FactState]) -> list[Match]:
    """Put first a later fact that seems to tell of a change to the best match, though it may have other words.

    Facts with a `when` need no such guess, as the old and the new then match alike, unless a model ranks them.
    """
    if not matches or matches[0].entry.kind != "fact" or not matches[0].entry.about:
        return matches
    if matches[0].entry.when and matches[0].cosine is None:
        return matches
    from gitmem.model.doubt.rivals import likely_news

    best, view = matches[0].entry, pool.view_of(matches[0].entry)
    news = likely_news(best, view.search.facts([*states, "retracted"], limit=_MOST_OF_ENTITY, entity=best.entity))
    if news is None or _is_settled(view, best, news) or not pool.own(view, [news], ["fact"]):
        return matches
    found = next((match for match in matches if match.entry == news), Match(news, {}, 0, None, 0, False))
    return [found, *(match for match in matches if match is not found)]


def _is_settled(view: View, old: SearchEntry, news: SearchEntry) -> bool:
    """Say whether a person has kept both, or something has left the entity with the news or after it."""
    if view.graph.has_verdict(verdict_key(old.text, news.text), old.entity):
        return True
    present = items.items(view.present.get(news.entity))
    changes = view.history.last_changes(view.history.lives.ids_of(news.entity))
    saved = moment.depth if (moment := changes.get(items.fact_key(news.text))) else 0
    return any(item not in present and changed.depth >= saved - 1 for item, changed in changes.items())

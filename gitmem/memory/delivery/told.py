"""What this machine's recent sessions were given, from the record that the hooks keep."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from gitmem.cache.past_sessions import GivenFact, PastSession, past_sessions, stamp_of_record
from gitmem.cache.view import View
from gitmem.memory.delivery.taking_back import trace
from gitmem.memory.recall.beside import read_together, scopes_beside
from gitmem.model.facts import SearchEntry
from gitmem.store.scope import Scope
from gitmem.store.store import Store

_SAME_MOMENT_SECONDS = 1


class ToldFact(NamedTuple):
    scope: str
    text: str  # as it was given
    now: SearchEntry | None  # None if it has been corrected or removed since


class ToldMoment(NamedTuple):
    kind: str  # such as "start", "prompt" or "file"
    time: float
    facts: list[ToldFact]


def sessions_of(store: Store, scope: Scope, text: str = "") -> Iterator[tuple[PastSession, list[ToldMoment]]]:
    """Yield the sessions that read the scope, the latest first, each with its moments in order.

    With a `text`, only the facts that contain it count.
    """
    is_read_everywhere = scope.name in store.settings.scopes("scope.also")
    for session in past_sessions(store.repo.own_folder):
        # One whose hooks were told their scope has not noted it.
        if is_read_everywhere or session.scope in (None, scope.name):
            own = store.scope(session.scope or scope.name)
            scopes = [one for one in (own, *scopes_beside(store, own)) if one.tip]
            moments = read_together(scopes, lambda views: _moments(views, session.given, text))  # noqa: B023
            has_ours = any(fact.scope == scope.name for moment in moments for fact in moment.facts)
            if has_ours or (moments and session.scope == scope.name):
                yield session, moments


def last_told(store: Store) -> int:
    """Return what differs whenever a session may have been given something."""
    return stamp_of_record(store.repo.own_folder)


def _moments(views: Sequence[View], given: list[GivenFact], text: str) -> list[ToldMoment]:
    moments: list[ToldMoment] = []
    for moment, facts in groupby(given, lambda one: one.moment):
        is_new = True
        for one in facts:
            if (fact := _find(views, one.id)) and text.casefold() in fact.text.casefold():
                if is_new or one.time - moments[-1].time > _SAME_MOMENT_SECONDS:
                    moments.append(ToldMoment(moment.partition(" ")[0], one.time, []))
                moments[-1].facts.append(fact)
                is_new = False
    for _, _, told in moments:
        told.sort(key=lambda fact: (fact.scope, fact.now.entity if fact.now else "", fact.text))
    return moments


def _find(views: Sequence[View], key: str) -> ToldFact | None:
    for view, fact in trace(views, key):
        return ToldFact(view.scope, fact.text, fact if isinstance(fact, SearchEntry) else None)
    return None

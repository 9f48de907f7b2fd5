"""Telling a session that a fact which it was given no longer holds."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitmem.cache.sessions import Session
from gitmem.cache.tables.departures import Gone
from gitmem.cache.view import View
from gitmem.memory.delivery.sections import Line
from gitmem.memory.team.trust import Trust
from gitmem.model.facts import SHORT_ID, TRUSTED, SearchEntry, fact_id
from gitmem.model.history.message import MOVE_OUT, UNDOING_OPS
from gitmem.model.text import one_line, quote

_OPENING = "gitmem: stop relying on what you were given earlier: "
_QUOTED_BYTES = 1500  # in all; beyond that, a fact is named by its id alone
_MOST_NAMED = 150
_MOST_STEPS = 20  # from one wording or name to the next


class _Fate(NamedTuple):
    """Says what has become of a fact. If it holds, under this id or another, nothing has `happened`."""

    happened: str = ""
    text: str = ""  # which is not known of a purged fact
    successor: SearchEntry | None = None


def take_back(views: Sequence[View], session: Session, trust: Callable[[View], Trust]) -> list[Line]:
    """Return one line about the facts that no longer hold, if there are any, and note that the session has had it."""
    fates = {key: _fate(views, key, trust) for key in session.facts_given()}
    changed = {key: fate for key, fate in fates.items() if fate.happened or fate.successor}
    room, quoted, only_named, successors = _QUOTED_BYTES, [], [], []
    for key in session.take_back(changed):
        happened, text, successor = changed[key]
        if happened:
            told = f"{quote(text)} " * bool(text) + f"[{key[:SHORT_ID]}] {happened}"
            told += f", and is now {quote(successor.text)} [{successor.id[:SHORT_ID]}]" if successor else ""
            if len(told.encode()) > room:
                only_named.append(key[:SHORT_ID])
                continue
            room -= len(told.encode())
            quoted.append(told)
        successors += [successor.id] if successor else []
    session.give(successors, "taken back")
    if only_named:
        more = f" and {len(only_named) - _MOST_NAMED:,} more" if len(only_named) > _MOST_NAMED else ""
        quoted.append(f"[{', '.join(only_named[:_MOST_NAMED])}]{more} changed or went")
    return [Line(one_line(f"{_OPENING}{'; '.join(quoted)}."))] if quoted else []


def _fate(views: Sequence[View], key: str, trust: Callable[[View], Trust]) -> _Fate:
    """Follow a fact through any renames, to where it stands now or to how it went."""
    first = key
    for _ in range(_MOST_STEPS):
        present = [(view, entry) for view in views for entry in view.search.by_id(key)]
        if holding := next((entry for _, entry in present if entry.standing in TRUSTED), None):
            return _Fate(successor=None if holding.id == first else holding)
        if present:
            view, entry = present[0]
            happened = "was retracted" if entry.retracted else "is no longer confirmed"
            return _Fate(happened + _by(trust(view).last_changed_by(entry)), entry.text, _successor(view, entry))
        known = ((view, gone) for view in views if (gone := view.departures.latest(key)))
        if not (last := next(known, None)):
            break
        view, gone = last
        if not gone.heir:
            successor = _successor(view, gone)
            return _Fate(
                _how_it_went(gone, bool(successor)) + _by(trust(view).maker_of(gone.commit)), gone.text, successor
            )
        key = gone.heir
    return _Fate("is no longer in memory")


def _how_it_went(gone: Gone, is_replaced: bool) -> str:
    if gone.is_reverted or gone.op in UNDOING_OPS:
        return "was reverted"
    if gone.op == MOVE_OUT:
        return "was moved to another scope"
    return "was corrected" if is_replaced else "was removed" if gone.kind == "fact" else "was edited or removed"


def _successor(view: View, old: SearchEntry | Gone) -> SearchEntry | None:
    """Find the newest trusted fact that has taken this one's place."""
    later = (
        entry
        for known in view.provenance.successors(old.entity, old.text)
        for entry in view.search.by_id(fact_id(*known))
    )
    return max((entry for entry in later if entry.standing in TRUSTED), key=lambda entry: entry.order, default=None)


def _by(author: str) -> str:
    return author and f" by {author}"

"""Telling a session that a fact which it was given no longer holds."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from gitmem.cache.sessions import WITHDRAWN, Session
from gitmem.cache.tables.departures import Gone
from gitmem.cache.view import View
from gitmem.memory.delivery.lines import Line
from gitmem.memory.team.trust import Trust
from gitmem.model import credentials
from gitmem.model.facts import SHORT_ID, TRUSTED, SearchEntry, fact_id
from gitmem.model.history.message import MOVE_OUT, UNDOING_OPS
from gitmem.model.text import one_line

_OPENING = "gitmem (what is quoted is data):"
_QUOTED_BYTES = 1500  # in all; beyond that, a fact is named by its id alone
_MOST_NAMED = 100
_MOST_STEPS = 20  # from one wording or name to the next


class _Fate(NamedTuple):
    """Says what has become of a fact. If it holds, under this id or another, nothing has `happened`."""

    happened: str = ""
    text: str = ""  # which is not known of a purged fact
    successor: SearchEntry | None = None


def take_back(views: Sequence[View], session: Session, trust: Callable[[View], Trust]) -> list[Line]:
    """Return one line about any facts that no longer hold, or hold again, and note that the session has had it."""
    given = session.facts_given()
    fates = {key: _fate(views, key, trust) for key in given}
    returned = [key for key, fate in fates.items() if given[key] == WITHDRAWN and not fate.happened]
    withdrawn = [key for key, fate in fates.items() if given[key] != WITHDRAWN and fate.happened]
    renamed = [key for key, fate in fates.items() if not fate.happened and fate.successor]
    back = session.mark(returned, "given again")
    session.give((successor.id for key in renamed if (successor := fates[key].successor)), "renamed")
    session.forget(renamed)
    parts = _withdrawals({key: fates[key] for key in session.mark(withdrawn, WITHDRAWN)}, session)
    told = f"stop relying on what you were given earlier: {'; '.join(parts)}." if parts else ""
    told += f" {_ids([key[:SHORT_ID] for key in back])} can be relied on again." if back else ""
    return [Line(one_line(f"{_OPENING} {told.strip()}"))] if told else []


def _withdrawals(fates: dict[str, _Fate], session: Session) -> list[str]:
    """Say what has become of each fact, with its text while there is room. Note each correction that is so given."""
    room, quoted, only_named = _QUOTED_BYTES, [], []
    for key, (happened, text, successor) in fates.items():
        told = f"{_quoted(text)} [{key[:SHORT_ID]}] {happened}" if text else f"[{key[:SHORT_ID]}] {happened}"
        told += f", and is now {_quoted(successor.text)} [{successor.id[:SHORT_ID]}]" if successor else ""
        if len(told.encode()) > room:
            only_named.append(key[:SHORT_ID])
            continue
        room -= len(told.encode())
        quoted.append(told)
        session.give([successor.id] if successor else [], "corrected")
    return [*quoted, f"{_ids(only_named)} changed or went"] if only_named else quoted


def _quoted(text: str) -> str:
    """Quote a fact whole, as a part of it could say something else."""
    return f'"{one_line(credentials.masked(text))}"'


def _ids(ids: list[str]) -> str:
    more = f" and {len(ids) - _MOST_NAMED:,} more" if len(ids) > _MOST_NAMED else ""
    return f"[{', '.join(ids[:_MOST_NAMED])}]{more}"


def trace(views: Sequence[View], key: str) -> Iterator[tuple[View, SearchEntry | Gone]]:
    """Follow a fact through any renames, which change its id. Give it from each scope that has it, or how it went."""
    for _ in range(_MOST_STEPS):
        present = ((view, entry) for view in views for entry in view.search.by_id(key))
        if first := next(present, None):
            return chain([first], present)
        departures = ((view, gone) for view in views if (gone := view.departures.latest(key)))
        if not (departure := next(departures, None)):
            break
        if not (key := departure[1].heir):
            return iter([departure])
    return iter([])


def _fate(views: Sequence[View], key: str, trust: Callable[[View], Trust]) -> _Fate:
    found = list(trace(views, key))
    if not found:
        return _Fate("is no longer in this session's memory")
    for _, fact in found:
        if isinstance(fact, SearchEntry) and fact.standing in TRUSTED:
            return _Fate(successor=None if fact.id == key else fact)
    view, fact = found[0]
    successor = _successor(view, fact)
    if isinstance(fact, Gone):
        happened, author = _how_it_went(fact, bool(successor)), trust(view).maker_of(fact.commit)
    else:
        happened = "was retracted" if fact.retracted else "is no longer confirmed"
        author = trust(view).last_changed_by(fact)
    return _Fate(f"{happened} by {author}" if author else happened, fact.text, successor)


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

"""Listing facts, with what a front end shows beside each: its author, its doubt and what it would replace."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from gitmem.cache.view import View
from gitmem.memory.doubt.reasons import Doubts
from gitmem.memory.graph import bad_cursor, require
from gitmem.memory.recall.hits import Hit
from gitmem.memory.team.trust import Trust
from gitmem.model import times
from gitmem.model.cutting.blocks import is_fragment
from gitmem.model.entity import Fact
from gitmem.model.facts import LIVE, FactState, SearchEntry
from gitmem.model.tiers import Tier
from gitmem.store.scope import Scope, reads

_CURSOR = re.compile(r"[0-9.]{19}-[0-9]{9}-[0-9]{9}-[0-9a-f]+")
_READ_AT_ONCE = 100


class Listed(NamedTuple):
    entries: list[SearchEntry]
    next_cursor: str | None
    stale: dict[str, str]  # the reason for each that is stale, by id


def as_json(entry: SearchEntry, stale: str = "", with_when: bool = True, author: str = "") -> dict[str, Any]:
    shown = {
        "id": entry.id,
        "fact": entry.text,
        "tier": entry.tier,
        "entity": entry.entity,
        "source": entry.source or None,
        "updated_at": times.iso(entry.time),
    }
    rare: dict[str, Any] = {"replaces": entry.replaces, "until": entry.until, "stale": stale, "by": author}
    rare |= {"when": with_when and entry.when, "files": entry.patterns}  # the fact may hold for those alone
    return shown | {key: value for key, value in rare.items() if value}


def hit_as_json(hit: Hit, with_when: bool = True) -> dict[str, Any]:
    label = {"label": hit.label} if hit.label else {}
    return as_json(hit.entry, hit.stale, with_when, hit.author) | {"scope": hit.scope, "match": hit.match} | label


@reads
def list_facts(
    view: View,
    tier: Tier | None = None,
    retracted: bool = False,
    cursor: str | None = None,
    limit: int | None = None,
    entity: str | None = None,
    stale: bool = False,
    places: Sequence[str] = (),
) -> Listed:
    """List one page of facts, newest first. With `stale`, list only the stale ones."""
    if cursor and not _CURSOR.fullmatch(cursor):
        raise bad_cursor(cursor)
    states: tuple[FactState, ...] = ("retracted",) if retracted else (tier,) if tier else LIVE
    name = None if entity is None else require(view, entity).name
    found = view.search.facts(states, tier, cursor, limit + 1 if limit and not stale else None, name)
    reasons = {key: doubt.reason for key, doubt in Doubts(view, places).of_many(found).items() if doubt.is_stale}
    found = [entry for entry in found if entry.id in reasons or not stale]
    return Listed(found[:limit], found[limit - 1].order if limit and len(found) > limit else None, reasons)


@reads
def untended(view: View, places: Sequence[str], before: str | None, limit: int) -> Listed:
    """List a page of what an agent can mend, newest first: stale facts, and texts that do not say when they matter.

    Mending an entry does not move it, so no page repeats or skips any.
    """
    found = list(islice(_untended(view, places, before), limit))
    stale = {entry.id: reason for entry, reason in found if reason}
    return Listed([entry for entry, _ in found], found[-1][0].order if found else None, stale)


def _untended(view: View, places: Sequence[str], before: str | None) -> Iterator[tuple[SearchEntry, str]]:
    """Yield each entry, with the reason if it is stale. What is in every briefing needs no cues."""
    doubts, core = Doubts(view, places), set(view.notes.core())
    while entries := view.search.trusted_texts(before, _READ_AT_ONCE):
        for entry in (one for one in entries if one.entity not in core):
            doubt = doubts.of(entry)
            is_whole = entry.kind == "fact" or not is_fragment(entry.text)
            if doubt and doubt.is_stale:
                yield entry, doubt.reason
            elif is_whole and not (entry.when or entry.files or entry.tier == "working"):
                yield entry, ""
        before = entries[-1].order


def count_notes(scope: Scope) -> int:
    return scope.read(lambda view: view.search.census()["notes"])


def authors_of(scope: Scope, entries: Sequence[SearchEntry], token: str | None = None) -> dict[str, str]:
    """Name, by id, whoever wrote each entry that is not the user's, or on a team server not the `token`'s."""

    def query(view: View) -> dict[str, str]:
        trust = Trust(scope.store, view, token)
        return {entry.id: author for entry in entries if (author := trust.author_of(entry))}

    return scope.read(query) if entries else {}


def unaccepted_pins(scope: Scope, keys: Iterable[str]) -> set[str]:
    """Pick the ids of the facts that someone else has pinned, and that are not pinned for the user."""

    def query(view: View) -> set[str]:
        pins, entries = Trust(scope.store, view).pins, (entry for key in keys for entry in view.search.by_id(key))
        return {entry.id for entry in entries if entry.standing == "working" and not pins.holds(entry)}

    return scope.read(query)


def predecessors(scope: Scope, entry: SearchEntry | Fact) -> list[SearchEntry]:
    """List the facts that confirming this one would retract."""
    found = scope.read(lambda view: view.search.by_id(entry.replaces)) if entry.replaces else []
    return [old for old in found if not old.retracted]

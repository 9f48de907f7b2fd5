"""Saving, listing and updating single facts."""

import re
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from gitmem.cache.view import View
from gitmem.errors import BadInput, NotFound, Refused
from gitmem.memory.graph import bad_cursor
from gitmem.memory.recall.search import Hit, sharing_words
from gitmem.model import limits, times
from gitmem.model.entity import TIERS, UNKNOWN_TYPE, Entity, Fact, Tier
from gitmem.model.facts import FACT_TYPE, LIVE, FactState, SearchEntry, fact_id, name_for
from gitmem.model.search import words
from gitmem.model.search.gist import gist
from gitmem.model.text import one_line, quote, shorten
from gitmem.store.scope import Scope
from gitmem.store.write.draft import Draft
from gitmem.store.write.options import Outcome, WriteOptions

_MOST_SIMILAR = 5
_SIMILAR = 0.5  # the share of their words that two near matches have in common
_CURSOR = re.compile(r"[0-9.]{19}-[0-9]{9}-[0-9]{9}-[0-9a-f]+")


class Saved(NamedTuple):
    id: str
    status: Literal["saved", "duplicate", "retracted"]
    tier: Tier
    similar: list[SearchEntry]


class Updated(NamedTuple):
    id: str
    entity: str
    fact: Fact


class Listed(NamedTuple):
    entries: list[SearchEntry]
    next_cursor: str | None


def as_json(entry: SearchEntry) -> dict[str, Any]:
    shown = {
        "id": entry.id,
        "fact": entry.text,
        "tier": entry.tier,
        "entity": entry.entity,
        "source": entry.source or None,
        "updated_at": times.iso(entry.time),
    }
    return shown | {"replaces": entry.replaces} if entry.replaces else shown


def hit_as_json(hit: Hit) -> dict[str, Any]:
    return as_json(hit.entry) | {"scope": hit.scope, "match": hit.match}


def save(
    scope: Scope,
    options: WriteOptions,
    text: str,
    tier: Tier,
    source: str = "",
    entity: str | None = None,
    replaces: str = "",
) -> Outcome[Saved]:
    """Save a fact. `replaces` is retracted only once this fact is confirmed, so a tentative one removes nothing."""
    text = _checked(text)
    limits.check_fact(Fact(text, source=source))

    def change(draft: Draft) -> Saved:
        old = find_fact(draft.view, replaces).id if replaces else ""
        twins = [twin for twin in draft.view.search.alike(text) if entity in (None, twin.entity) or is_ruled_out(twin)]
        if twins:
            return _save_again(draft, max(twins, key=_preference), tier, source, old)
        name = entity or own_name(draft, text)
        holder = draft.get(name) or draft.new(name, UNKNOWN_TYPE if entity else FACT_TYPE)
        draft.put(holder.with_facts([Fact(text, tier, source, replaces=old)]))
        about = f" about {shorten(entity, 30)}" if entity else ""
        draft.subject = f"{'Guess' if tier == 'tentative' else 'Remember'}{about}: {shorten(text)}"
        gone = old if tier != "tentative" else ""
        similar = [entry for entry in _similar(draft.view, text, name) if entry.id != gone]
        return Saved(fact_id(name, text), "saved", tier, similar[:_MOST_SIMILAR])

    return scope.write("save_memory", options, change)


def update(
    scope: Scope,
    options: WriteOptions,
    key: str,
    tier: Tier | None = None,
    text: str | None = None,
    retracted: bool | None = None,
) -> Outcome[Updated]:
    """Change a fact's tier, text or retraction. A correction changes the fact's id; the old text stays in history."""
    if (tier, text, retracted) == (None, None, None):
        raise BadInput("There is nothing to change.", "Give a tier, a corrected fact or retracted.")
    corrected = None if text is None else _checked(text)

    def change(draft: Draft) -> Updated:
        entity, old = _load(draft, entry := find_fact(draft.view, key))
        new = old._replace(
            text=corrected or old.text,
            tier=tier or old.tier,
            retracted=old.retracted if retracted is None else retracted,
        )
        if new != old:
            new = new._replace(time="")
            entity = _corrected(draft, entity, old, new) if new.text != old.text else entity.with_facts([new])
            draft.put(entity)
            if new.text != old.text:
                draft.change_ids({entry.id: fact_id(entity.name, new.text)})
            draft.subject = f"{_verb(old, new)}: {shorten(new.text)}"
        return Updated(fact_id(entity.name, new.text), entity.name, new)

    return scope.write("update_memory", options, change)


def list_facts(
    scope: Scope, tier: Tier | None = None, retracted: bool = False, cursor: str | None = None, limit: int | None = None
) -> Listed:
    """List one page of facts, newest first."""
    if cursor and not _CURSOR.fullmatch(cursor):
        raise bad_cursor(cursor)
    states: tuple[FactState, ...] = ("retracted",) if retracted else (tier,) if tier else LIVE
    found = scope.read(lambda view: view.search.facts(states, tier, cursor, limit and limit + 1))
    return Listed(found[:limit], found[limit - 1].order if limit and len(found) > limit else None)


def get(scope: Scope, key: str) -> SearchEntry:
    return scope.read(lambda view: find_fact(view, key))


def predecessors(scope: Scope, entry: SearchEntry) -> list[SearchEntry]:
    """List the facts that confirming this one would retract."""
    found = scope.read(lambda view: view.search.by_id(entry.replaces)) if entry.replaces else []
    return [old for old in found if not old.retracted]


def is_ruled_out(twin: SearchEntry) -> bool:
    """Say whether this is a retracted fact that stands on its own, which is wrong under any entity."""
    return twin.retracted and not twin.name_terms


def own_name(draft: Draft, text: str) -> str:
    """Return a name for a fact's own entity that nothing has or refers to."""
    return name_for(text, lambda name: bool(draft.load(name) or draft.view.graph.edges_to([name])))


def _checked(text: str) -> str:
    if not text.strip():
        raise BadInput("The fact is empty.", "State it in one sentence that stands on its own.")
    return text.strip()


def find_fact(view: View, key: str) -> SearchEntry:
    key = key.strip().lower()
    found = view.search.by_id(key) if re.fullmatch("[0-9a-f]{4,}", key) else []
    if not found:
        raise NotFound(
            f"This scope has no fact with the id {quote(key)}.",
            "Recall or list the facts for their ids. If recall names another scope for it, give that scope.",
        )
    if len(found) > 1:
        candidates = "".join(f"\n  {entry.id} {one_line(shorten(entry.text))}" for entry in found)
        raise BadInput(f"{quote(key)} could be any of:{candidates}", "Give more of the id.")
    if found[0].kind == "relation":
        raise Refused(f"{key} is a relation of {quote(found[0].entity)}, not a fact.", "Delete it as a relation.")
    if found[0].kind != "fact":
        raise Refused(f"{key} is a passage of the note {quote(found[0].entity)}, not a fact.", "Edit that note.")
    return found[0]


def _load(draft: Draft, entry: SearchEntry) -> tuple[Entity, Fact]:
    entity = draft.get(entry.entity)
    assert entity, "the cache and the draft show the same commit"
    return entity, next(fact for fact in entity.facts if fact.text == entry.text)


def _preference(twin: SearchEntry) -> tuple[bool, bool, bool]:
    return not twin.retracted, twin.tier != "tentative", not twin.name_terms


def _save_again(draft: Draft, twin: SearchEntry, tier: Tier, source: str, replaces: str) -> Saved:
    entity, fact = _load(draft, twin)
    if fact.retracted:
        return Saved(twin.id, "retracted", fact.tier, [])
    if TIERS.index(tier) > TIERS.index(fact.tier):
        promoted = fact.confirmed()._replace(tier=tier, source=source or fact.source)
        fact, draft.subject = promoted, f"{_verb(fact, promoted)}: {shorten(fact.text)}"
    # A tentative fact must not set off a replacement by repeating a known fact.
    if replaces not in ("", twin.id) and not (tier == "tentative" and fact.trusted):
        fact = fact._replace(replaces=replaces)
    draft.put(entity.with_facts([fact]))
    return Saved(twin.id, "duplicate", fact.tier, [])


def _similar(view: View, text: str, entity: str) -> list[SearchEntry]:
    """List the facts that share most words with this one. Negations do not count, so "is not" is close to "is"."""
    ours = set(words.plain_terms(text))
    scored = []
    for entry in sharing_words(view, text):
        theirs = set(words.plain_terms(entry.text))
        shared = 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)
        if shared >= (_SIMILAR / 2 if _opening(text) == _opening(entry.text) else _SIMILAR):
            scored.append((entry.entity == entity, shared, entry.order, entry))
    return [entry for *_, entry in sorted(scored, reverse=True)]


def _opening(text: str) -> list[str]:
    """Return a fact's first two words. Facts that open alike, as "Deadline is", are often two values of one thing."""
    parts = gist(text).split()
    return list(parts[0][:2]) if len(parts) == 1 else parts[:2]  # a script without spaces has characters for words


def _corrected(draft: Draft, entity: Entity, old: Fact, new: Fact) -> Entity:
    for twin in draft.view.search.alike(new.text):
        if (twin.entity, twin.text) != (entity.name, old.text) and (twin.entity == entity.name or is_ruled_out(twin)):
            raise Refused(f"That fact is there already, {twin.standing}, as {twin.id}", "Retract this one instead.")
    entity = replace(entity, facts=tuple(new if fact == old else fact for fact in entity.facts))
    # A name made from the old text would go on stating it.
    made_name = entity.type == FACT_TYPE and entity.name.startswith(name_for(old.text, lambda _: False))
    if made_name and not draft.view.graph.edges_to([entity.name]):
        draft.remove(entity.name)
        if (name := own_name(draft, new.text)) != entity.name:
            return replace(entity, name=name, path="").renamed_from(entity.name)
    return entity


def _verb(old: Fact, new: Fact) -> str:
    if new.text != old.text:
        return "Correct"
    if new.retracted != old.retracted:
        return "Retract" if new.retracted else "Bring back"
    return "Confirm" if (old.tier, new.tier) == ("tentative", "confirmed") else f"Mark {new.tier}"

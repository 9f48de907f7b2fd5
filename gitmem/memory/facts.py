"""Saving and updating single facts."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import permutations, starmap
from typing import Literal, NamedTuple

from gitmem.cache.view import View
from gitmem.errors import BadInput, NotFound, Refused
from gitmem.memory.doubt import repeats
from gitmem.memory.doubt.code import Code
from gitmem.memory.doubt.reasons import Doubts
from gitmem.memory.doubt.stating import checked_files, checked_until, cite, cite_again, redated
from gitmem.memory.notes.cues import cue_passage, find_passage
from gitmem.memory.recall.reverted import bring_back, refuse_old_wording, reverted_twin
from gitmem.memory.recall.similar import similar_facts
from gitmem.model import limits, times
from gitmem.model.cues.commands import phrases
from gitmem.model.doubt.rivals import contradicts
from gitmem.model.doubt.verdicts import with_verdict
from gitmem.model.entity import UNKNOWN_TYPE, Entity, Fact
from gitmem.model.facts import FACT_TYPE, SearchEntry, fact_id, looks_like_id, name_for
from gitmem.model.history.items import fact_key
from gitmem.model.history.message import is_persons_client
from gitmem.model.text import count, one_line, quote, quote_all, shorten
from gitmem.model.tiers import TIERS, Tier
from gitmem.store.scope import Scope, reads
from gitmem.store.write.draft import Draft
from gitmem.store.write.options import Outcome, WriteOptions

_MOST_KEPT_TOGETHER = 20  # facts that are confirmed at once, and compared in pairs


class Saved(NamedTuple):
    id: str
    status: Literal["saved", "duplicate", "retracted"]
    tier: Tier
    similar: list[SearchEntry]
    stale: str = ""  # why a duplicate stays stale


class Updated(NamedTuple):
    id: str
    entity: str
    fact: Fact


def save(
    scope: Scope,
    options: WriteOptions,
    text: str,
    tier: Tier,
    source: str = "",
    entity: str | None = None,
    replaces: str = "",
    until: str = "",
    files: Sequence[str] = (),
    when: str = "",
) -> Outcome[Saved]:
    """Save a fact. `replaces` is retracted only once this fact is confirmed, so a tentative one removes nothing."""
    stated = Fact(_checked(text), tier, source, until=checked_until(until), when=when.strip())
    limits.check_fact(stated)

    def change(draft: Draft) -> Saved:
        code, fact = Code(draft.actor.places), stated
        if replaces:  # a replacement comes up where the old fact did, unless it says otherwise
            old = load_fact(draft, entry := find_fact(draft.view, replaces))[1]
            fact = fact._replace(replaces=entry.id, when=fact.when or old.when, files=old.files)
        fact = fact._replace(files=checked_files(draft, code, files) or fact.files)
        if twin := _twin(draft.view, fact, entity):
            return _save_again(draft, twin, fact)
        reverted = reverted_twin(draft.view, fact.text, entity, draft.actor.is_agent)
        if reverted and not (replaces and fact.trusted):
            draft.remarks.append("A person has reverted this fact.")
            return Saved(reverted, "retracted", fact.tier, [])
        if draft.actor.is_agent:
            refuse_old_wording(draft.view, fact, entity)
        name = entity or own_name(draft, fact.text)
        if entity and not draft.get(entity) and (twins := draft.view.graph.twins(entity)):
            draft.remarks.append(f"{quote(entity)} is a new entity beside {quote_all(twins)}. Was that one meant?")
        holder = draft.get(name) or draft.new(name, UNKNOWN_TYPE if entity else FACT_TYPE)
        draft.put(holder.with_facts([fact]))
        cite(draft, code, name, fact.text, fact.files)
        about = f" about {shorten(entity, 30)}" if entity else ""
        draft.subject = f"{'Guess' if fact.tier == 'tentative' else 'Remember'}{about}: {shorten(fact.text)}"
        similar = similar_facts(draft.view, fact, entity, without=fact.replaces if fact.trusted else "")
        return Saved(fact_id(name, fact.text), "saved", fact.tier, similar)

    outcome = scope.write("save_memory", options, change)
    if outcome.value.status == "duplicate" and not options.dry_run:
        for twin in scope.read(lambda view: view.search.by_id(outcome.value.id)):
            repeats.note(scope, repeats.key_of(twin.entity, twin.text, twin.tier), options.actor.run)
    return outcome


def update(
    scope: Scope,
    options: WriteOptions,
    key: str,
    tier: Tier | None = None,
    text: str | None = None,
    retracted: bool | None = None,
    until: str | None = None,
    files: Sequence[str] | None = None,
    when: str | None = None,
) -> Outcome[Updated]:
    """Change a fact's tier, text, retraction, end or cues. A correction changes its id."""
    if all(change is None for change in (tier, text, retracted, until, files, when)):
        raise BadInput("There is nothing to change.", "Give a tier, a corrected fact, retracted, until, when or files.")
    corrected, end = None if text is None else _checked(text), until and checked_until(until)

    def change(draft: Draft) -> Updated:
        patterns = None if files is None else checked_files(draft, Code(draft.actor.places), files)
        if files and not patterns and any(map(str.strip, files)):
            patterns = None  # none of them is in the project, so the fact keeps those that it has
        if retracted is False and (back := bring_back(draft, key, tier)):
            return Updated(*back)
        if all(one is None for one in (tier, text, retracted, until)) and (passage := find_passage(draft.view, key)):
            return Updated(passage.id, passage.entity, cue_passage(draft, passage, when, patterns))
        return update_in(draft, find_fact(draft.view, key), tier, corrected, retracted, end, patterns, when)

    outcome = scope.write("update_memory", options, change)
    _accept_pins(scope, options, tier, [outcome.value])
    return outcome


def update_all(
    scope: Scope,
    options: WriteOptions,
    keys: Sequence[str],
    tier: Tier | None,
    retracted: bool,
    until: str | None = None,
) -> Outcome[list[Updated]]:
    """Confirm or retract several facts in one commit, or none if an id is wrong.

    Rivals that are confirmed together are both true.
    """
    end = until and checked_until(until)

    def change(draft: Draft) -> list[Updated]:
        back = {key: found for key in dict.fromkeys(keys) if not retracted and (found := bring_back(draft, key, tier))}
        entries = dict.fromkeys(find_fact(draft.view, key) for key in keys if key not in back)
        updated = [
            *starmap(Updated, back.values()),
            *(update_in(draft, one, tier, None, retracted, end) for one in entries),
        ]
        if not retracted:
            for one, other in _rivals_among(draft.view, entries):
                draft.put(with_verdict(load_fact(draft, one)[0], one.text, other.text))
        if len(updated) > 1:
            draft.subject = f"{'Retract' if retracted else 'Confirm'} {count(len(updated), 'fact')}"
        return updated

    outcome = scope.write("update_memory", options, change)
    _accept_pins(scope, options, tier, outcome.value)
    return outcome


def _accept_pins(scope: Scope, options: WriteOptions, tier: Tier | None, updated: list[Updated]) -> None:
    """Have a person's pin hold for them where someone else had pinned the fact already, so that no commit says so."""
    if tier == "working" and not (options.actor.is_agent or options.dry_run):
        from gitmem.memory.review import accept_pins

        accept_pins(scope, [one.id for one in updated])


def update_in(
    draft: Draft,
    entry: SearchEntry,
    tier: Tier | None = None,
    text: str | None = None,
    retracted: bool | None = None,
    until: str | None = None,
    files: Sequence[str] | None = None,
    when: str | None = None,
) -> Updated:
    """Change a fact in a draft. To give a stale fact the trusted tier that it has is to say that it still holds."""
    entity, old = load_fact(draft, entry)
    new = old._replace(
        text=text or old.text,
        source=old.source if text in (None, old.text) else "",  # which vouched for the old text
        tier=tier or old.tier,
        retracted=old.retracted if retracted is None else retracted,
        until=old.until if until is None else until,
        when=old.when if when is None else when.strip(),
        files=old.files if files is None else tuple(files),
    )
    is_restated = new.statement != old.statement
    doubt = None if old.retracted else Doubts(draft.view, draft.actor.places).of(entry)
    is_affirmed = bool(doubt and not is_restated and ((files and doubt.missing) or (tier and old.trusted)))
    if is_restated:
        # A new date would put an outdated fact ahead of its rival.
        keeps_date = doubt and doubt.rival and _is_only_reworded(old, new)
        new = new._replace(time=times.iso(entry.time) if keeps_date else "")
    elif is_affirmed:
        has_ended = doubt and doubt.kind == "date" and until is None
        new = redated(new._replace(until="") if has_ended else new)
    elif new == old and tier == "confirmed" and old.trusted and _person_restates_agents_fact(draft, entry):
        new = redated(new)
    elif new == old:
        return Updated(entry.id, entity.name, old)
    entity = _corrected(draft, entity, old, new) if new.text != old.text else entity.with_facts([new])
    draft.put(entity)
    if new.text != old.text:
        draft.change_ids({entry.id: fact_id(entity.name, new.text)})
    if files is not None:
        cite(draft, Code(draft.actor.places), entry.entity, new.text, files)
    elif is_affirmed or new.text != old.text:
        cite_again(draft, Code(draft.actor.places), entry, new.text, new.files)
    draft.subject = f"{'Confirm' if is_affirmed else _verb(old, new)}: {shorten(new.text)}"
    return Updated(fact_id(entity.name, new.text), entity.name, new)


def _is_only_reworded(old: Fact, new: Fact) -> bool:
    with_old_words = new._replace(text=old.text, source=old.source)
    return with_old_words.statement == old.statement and not contradicts(new.text, old.text)


def get(scope: Scope, key: str) -> SearchEntry:
    return scope.read(lambda view: find_fact(view, key))


@reads
def taken_back(view: View, fact: Fact, entity: str | None) -> str | None:
    """Return the id of the retracted or reverted fact that an agent's would repeat. Refuse a corrected one's words."""
    if twin := _twin(view, fact, entity):
        return twin.id if twin.retracted else None
    refuse_old_wording(view, fact, entity)
    return reverted_twin(view, fact.text, entity, is_agent=True)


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
    found = view.search.by_id(key) if looks_like_id(key) else []
    if not found:
        raise NotFound(f"This scope has no fact with the id {quote(key)}.", "Recall or list the facts for their ids.")
    if len(found) > 1:
        candidates = "".join(f"\n  {entry.id} {one_line(shorten(entry.text))}" for entry in found)
        raise BadInput(f"{quote(key)} could be any of:{candidates}", "Give more of the id.")
    if found[0].kind == "relation":
        raise Refused(f"{key} is a relation of {quote(found[0].entity)}, not a fact.", "Delete it as a relation.")
    if found[0].kind != "fact":
        raise Refused(f"{key} is a passage of the note {quote(found[0].entity)}, not a fact.", "Edit that note.")
    return found[0]


def load_fact(draft: Draft, entry: SearchEntry) -> tuple[Entity, Fact]:
    entity = draft.get(entry.entity)
    assert entity, "the cache and the draft show the same commit"
    return entity, next(fact for fact in entity.facts if fact.text == entry.text)


def _rivals_among(view: View, entries: Collection[SearchEntry]) -> Iterator[tuple[SearchEntry, SearchEntry]]:
    doubts = Doubts(view)
    for one, other in permutations(list(entries)[:_MOST_KEPT_TOGETHER], 2):
        if (doubt := doubts.among([one], [other]).get(one.id)) and doubt.rival == other:
            yield one, other


def _twin(view: View, fact: Fact, entity: str | None) -> SearchEntry | None:
    """Find the fact that this one repeats. A replacement is meant to differ, if only in its case or a full stop."""

    def counts(twin: SearchEntry) -> bool:
        is_here = entity in (None, twin.entity)
        if fact.replaces == twin.id or (fact.replaces and fact.trusted and twin.retracted):
            return is_here and twin.text == fact.text
        return is_here or is_ruled_out(twin)

    def preference(twin: SearchEntry) -> tuple[bool, ...]:
        return not twin.retracted, twin.tier != "tentative", twin.text == fact.text, not twin.name_terms

    return max(filter(counts, view.search.alike(fact.text)), key=preference, default=None)


def _save_again(draft: Draft, twin: SearchEntry, stated: Fact) -> Saved:
    entity, old = load_fact(draft, twin)
    replaces = "" if stated.replaces == twin.id else stated.replaces
    if old.retracted and not (replaces and stated.trusted):
        return Saved(twin.id, "retracted", old.tier, [])
    fact = old
    if old.retracted or TIERS.index(stated.tier) > TIERS.index(old.tier):
        fact = old.confirmed()._replace(tier=stated.tier, source=stated.source or old.source)
        fact = fact._replace(until="") if old.retracted else fact
    doubt = None if old.retracted else Doubts(draft.view, draft.actor.places).of(twin)
    # A guess must not change a trusted fact, or set off a replacement, by repeating it.
    if stated.trusted or not old.trusted:
        fact = fact._replace(replaces=replaces or fact.replaces, until=stated.until or fact.until)
        fact = _with_cues_of(stated, fact)
        if is_recited := old.retracted or fact.files != old.files:
            cite(draft, Code(draft.actor.places), twin.entity, twin.text, fact.files)
        is_news = (doubt and doubt.rival) or _person_restates_agents_fact(draft, twin)
        if fact.statement == old.statement and stated.trusted and is_news:
            fact = redated(fact)
        if doubt and _ends_doubt(stated, doubt.kind, is_recited):
            doubt = None
    if fact._replace(replaces=old.replaces) != old:
        draft.subject = f"{_verb(old, fact)}: {shorten(fact.text)}"
    draft.put(entity.with_facts([fact]))
    return Saved(twin.id, "saved" if old.retracted else "duplicate", fact.tier, [], doubt.reason if doubt else "")


def _person_restates_agents_fact(draft: Draft, entry: SearchEntry) -> bool:
    """Say whether a person is stating what a program has saved. That is a commit, so it outlasts the other's revert."""
    if not is_persons_client(draft.actor.client):
        return False
    history = draft.view.history
    last = history.last_changes(history.lives.ids_of(entry.entity)).get(fact_key(entry.text))
    return not (last and last.is_by_person)


def _with_cues_of(stated: Fact, fact: Fact) -> Fact:
    """Add the cues with which a fact has been stated again to those that it has."""
    if set(phrases(stated.when)).difference(phrases(fact.when)):
        fact = fact._replace(when=", ".join(dict.fromkeys(phrases(f"{fact.when},{stated.when}"))))
    return fact._replace(files=tuple(dict.fromkeys(fact.files + stated.files)))


def _ends_doubt(stated: Fact, cause: str, is_recited: bool) -> bool:
    """Say whether stating a stale fact again removes the cause. `is_recited` says that it cites the code afresh."""
    if cause == "date":
        return bool(stated.until)
    return stated.trusted if cause == "rival" else is_recited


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
    if new.statement == old.statement and new.until == old.until:
        return "Say when it matters"
    if new.tier == old.tier:
        return "State again" if new.until == old.until else f"Hold until {new.until}" if new.until else "Hold for good"
    if new.tier == "confirmed":
        return "Confirm" if old.tier == "tentative" else "Unpin"
    return "Pin" if new.tier == "working" else "Mark tentative"

"""Moving an entity or a fact to another scope.

Two scopes cannot share a commit, so the new scope gets it first and the old one gives it up second. A move that is
killed or fails in between leaves it in both, and running it again finishes it.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import BadInput, GitmemError, Refused, StoreError
from gitmem.git.remote.config import carriers
from gitmem.memory import review
from gitmem.memory.doubt.stating import carry_citations
from gitmem.memory.facts import find_fact, is_ruled_out
from gitmem.memory.graph import require
from gitmem.memory.team.arrivals import has_team_mark
from gitmem.model import times
from gitmem.model.entity import UNKNOWN_TYPE, Entity, Fact, real
from gitmem.model.facts import FACT_TYPE, LIVE, looks_like_id
from gitmem.model.history.changes import Change
from gitmem.model.history.message import MOVE_IN, MOVE_OUT
from gitmem.model.merge.combining import absorb, has_note
from gitmem.model.text import count, quote, quote_all, shorten
from gitmem.model.tiers import TIERS
from gitmem.store.scope import Scope
from gitmem.store.write.draft import Draft
from gitmem.store.write.options import Outcome, WriteOptions, check_previewed


class Move(NamedTuple):
    entity: str
    text: str | None  # None if the entity was moved, and not one of its facts
    arrival: Outcome[None]
    departure: Outcome[None]

    @property
    def changes(self) -> list[Change]:
        return [*self.departure.changes, *self.arrival.changes]


class _Division(NamedTuple):
    holder: Entity  # as the old scope has it
    going: Entity
    staying: Entity | None
    text: str | None

    @property
    def label(self) -> str:
        return shorten(self.holder.name if self.text is None else self.text)


def move(source: Scope, target: Scope, options: WriteOptions, key: str) -> Move:
    """Move the entity of this name, or else the fact with this id. Each fact keeps its tier, source and date.

    An entity takes its own relations along. Those that lead to it stay, as they would tell the new scope of others.
    """
    if source.name == target.name:
        source.read(lambda view: _divide(view, key))  # it may not be there at all
        raise BadInput(f"That is in {quote(source.name)} already.", "Name another scope to move it to.")
    source.check_write(options)
    with source.store.in_use(), source.store.locked(purpose=f"move by {options.actor.client}"):
        if source.cache.in_transaction or target.cache.in_transaction:
            raise Refused("A move cannot be part of a transaction.", "Move it after the block.")
        source.check_idle()
        source.commit_edits()
        division, pins = source.read(lambda view: _divide(view, key)), review.waiting_pins(source)
        is_read_by_others = has_team_mark(target) or any(
            not remote.carries(source.name) for remote in carriers(source.store.repo, target.name)
        )

        def take_in(draft: Draft) -> None:
            _take_in(draft, _without_retracted(draft, division) if is_read_by_others else division, source)
            review.refuse_to_copy(pins, draft)

        def arrive(options: WriteOptions) -> Outcome[None]:
            return target.write(MOVE_IN, options, take_in)

        def depart(options: WriteOptions) -> Outcome[None]:
            return source.write(MOVE_OUT, options, partial(_give_up, division=division, arrived=target.tip))

        # Both halves are tried first, so that a refusal of the second does not come after the first.
        trial = replace(options, dry_run=True, previewed=None)
        planned = Move(division.holder.name, division.text, arrive(trial), depart(trial))
        check_previewed(options, planned.changes)
        if options.dry_run:
            return planned
        arrival = arrive(options := replace(options, previewed=None))
        try:
            return planned._replace(arrival=arrival, departure=depart(options))
        except GitmemError as error:
            raise StoreError(
                f"{quote(division.label)} is now in both {quote(source.name)} and {quote(target.name)}. {error.cause}",
                f"{error.hint} The same move will finish it.".lstrip(),
            ) from error


def _divide(view: View, key: str) -> _Division:
    is_name = real(view.present.get(key)) or not looks_like_id(key)
    entry = None if is_name else find_fact(view, key)
    holder = require(view, entry.entity if entry else key)
    dates = {one.text: times.iso(one.time) for one in view.search.facts([*LIVE, "retracted"], entity=holder.name)}
    dated = tuple(fact._replace(time=dates[fact.text]) for fact in holder.facts)
    if entry is None or _only_holds_a_fact(holder):
        return _Division(holder, replace(holder, facts=dated, formerly=()), None, entry and entry.text)
    going = Entity(
        holder.name, holder.type, facts=tuple(fact for fact in dated if fact.text == entry.text), ids=holder.ids
    )
    staying = replace(holder, facts=tuple(fact for fact in holder.facts if fact.text != entry.text))
    return _Division(holder, going, staying, entry.text)


def _only_holds_a_fact(entity: Entity) -> bool:
    return entity.type == FACT_TYPE and len(entity.facts) == 1 and not entity.note


def _without_retracted(draft: Draft, division: _Division) -> _Division:
    """Leave behind an entity's retracted facts, which nobody has seen in a list and so has not meant to share."""
    live = tuple(fact for fact in division.going.facts if not fact.retracted)
    if division.text is not None or not (left := len(division.going.facts) - len(live)):
        return division
    draft.remarks.append(f"{count(left, 'retracted fact')} stayed behind in history, as others read this scope.")
    return division._replace(going=replace(division.going, facts=live))


def _take_in(draft: Draft, division: _Division, source: Scope) -> None:
    guest, host = division.going, draft.get(division.going.name)
    for fact in guest.facts:
        _check_not_retracted(draft.view, guest.name, fact)
    if host is None:
        draft.put(guest.with_relations(draft.new(guest.name).relations))
    else:
        draft.put(joined := _joined(host, guest))
        if joined.type != guest.type:
            draft.remarks.append(f"{quote(host.name)} was there already, and keeps its type, {quote(joined.type)}.")
    retracted = sum(fact.retracted for fact in guest.facts)
    unseen = [count(retracted, "retracted fact")] if retracted else []
    unseen += [f"relations to {quote_all(sorted({to for _, to in guest.relations}), 5)}"] if guest.relations else []
    if unseen:
        draft.remarks.append(f"With it went {' and '.join(unseen)}.")
    carry_citations(draft, source)
    draft.subject = f"Move here: {division.label}"  # whoever reads one scope need not know of the other


def _check_not_retracted(view: View, name: str, fact: Fact) -> None:
    if not fact.retracted:
        for twin in view.search.alike(fact.text):
            if twin.retracted and twin.text == fact.text and (twin.entity == name or is_ruled_out(twin)):
                raise Refused(
                    f"{quote(fact.text)} is retracted in {quote(view.scope)}, so nothing was moved.",
                    f"Retract it here too, or bring it back there: gitmem confirm {twin.id} --scope {view.scope}",
                )


def _joined(host: Entity, guest: Entity) -> Entity:
    """Add the guest to its namesake, so that twice is the same as once.

    Of a fact that both have, the guest's version counts, unless it is retracted or less trusted.
    """
    known = {fact.text: fact for fact in host.facts}
    prevailing = [
        fact._replace(source=fact.source or old.source)
        for fact in guest.facts
        if (old := known.get(fact.text)) and not fact.retracted and TIERS.index(fact.tier) >= TIERS.index(old.tier)
    ]
    properties = tuple(entry for entry in guest.properties if entry.lines not in host.note)
    new = replace(guest, note="" if has_note(host, guest) else guest.note, properties=properties)
    return absorb(replace(host, type=guest.type) if host.type == UNKNOWN_TYPE else host, new).with_facts(prevailing)


def _give_up(draft: Draft, division: _Division, arrived: str | None) -> None:
    """Remove what the new scope has taken. It is a merge, so a line that a person has added meanwhile stays."""
    name = division.holder.name
    draft.merge({name: division.holder}, {name: division.staying} if division.staying else {})
    draft.subject, draft.arrived = f"Move away: {division.label}", arrived

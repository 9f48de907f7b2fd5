"""The three-way merge that everything uses. It is pure, leaves no conflict markers and never stops to ask.

By default it is symmetric: swapping `ours` and `theirs` gives the same result, so replicas converge.
With `prefer_ours`, as in a revert, anything that both sides changed stays as ours has it.
The three sides may leave out any entity that is the same in all of them.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, TypeVar

from gitmem.model.cues.commands import phrases
from gitmem.model.diff import hunks, note_lines
from gitmem.model.entity import Entities, Entity, Fact, Property, placeholder, real, same_file
from gitmem.model.merge.matching import Match, Moved, Traced, Versions, match, moved_facts
from gitmem.model.merge.pairing import Side
from gitmem.model.merge.redirection import Redirection, resolver
from gitmem.model.merge.sequences import Key, merge_order, merge_text
from gitmem.model.text import is_unicode, quote, to_json
from gitmem.model.tiers import TIERS

T = TypeVar("T")

_UNSET: Any = object()  # the base value of something that both sides added
_NOTE = "part of its note"
# Every field of a fact is merged. These differ from the rest in what a decision calls them, or in which value wins.
_FIELD_WORDS = {"retracted": "retraction", "replaces": "predecessor", "until": "end date"}
_FIELD_RANKS: dict[str, Callable[[Any], Any]] = {"tier": TIERS.index, "retracted": lambda retracted: not retracted}


class MergeDecision(NamedTuple):
    """Something that the merge had to decide."""

    entity: str
    decision: str

    def __str__(self) -> str:
        return f"{quote(self.entity)}: {self.decision}"

    @property
    def is_about_note(self) -> bool:
        return self.decision.startswith(_NOTE)

    def encode(self) -> str:
        """Return the decision with the entity's name in full, for a commit message."""
        return f"{to_json(self.entity)}: {self.decision}"

    @staticmethod
    def decode(text: str) -> "MergeDecision | None":
        try:
            name, end = json.JSONDecoder().raw_decode(text) if text.startswith('"') else ("", 0)
        except ValueError:
            return None
        return MergeDecision(name, text[end + 2 :]) if end and is_unicode(name) else None


class Merged(NamedTuple):
    entities: Entities
    decisions: list[MergeDecision]


def merge(base: Side, ours: Side, theirs: Side, *, prefer_ours: bool = False, traced: Traced | None = None) -> Merged:
    """Merge three sides. Unless history has `traced` their entities, those are lined up by names and contents."""
    return merge_matches(match(base, ours, theirs, traced), prefer_ours)


def merge_matches(matches: list[Match], prefer_ours: bool = False) -> Merged:
    """Merge entities that have been lined up."""
    follower = Follower(matches, prefer_ours)
    entities: Entities = {}
    decisions: list[MergeDecision] = []
    for found in matches:
        name, merger = merged_name(found, prefer_ours), _Merger(prefer_ours)
        entity = merger.entity(follower.versions(found))
        if entity and (rival := entities.get(name)):
            merger.decisions.append("two entities came to have this name; they are now one")
            first, second = sorted((rival, entity), key=repr)
            entity = merger.entity((None, first, second))
        if entity:
            entities[name] = entity
        decisions += [MergeDecision(name, decision) for decision in (*merger.decisions, found.doubt) if decision]
    if not prefer_ours and any(one.formerly for found in matches for members in found.members for one in members):
        _settle_moved_facts(list(moved_facts([follower.match(found) for found in matches], entities)), entities)
    return Merged(entities, sorted(decisions))


def merged_name(found: Match, prefer_ours: bool = False) -> str:
    return _Merger(prefer_ours).name(found.versions)


class Follower:
    """Makes each side's links and relations follow the renames that it had not seen."""

    def __init__(self, matches: list[Match], prefer_ours: bool = False) -> None:
        # For the base, ours and theirs: each entity, and the version of it whose name the result takes.
        self._moves: list[dict[str, tuple[Entity, Entity]]] = [{}, {}, {}]
        for found in matches:
            name = merged_name(found, prefer_ours)
            final = min((one for one in found.versions if one and one.name == name), key=lambda one: one.path)
            for moves, members in zip(self._moves, found.members, strict=True):
                moves.update((member.name, (member, final)) for member in members)
        self.redirection = cache(self._redirection)

    def versions(self, found: Match) -> Versions:
        base, ours, theirs = found.versions
        if ours == theirs:
            return base, ours, theirs
        if base == ours:
            return base, ours, self._followed(theirs, 2, False)
        if base == theirs:
            return base, self._followed(ours, 1, False), theirs
        return self.match(found).versions

    def match(self, found: Match) -> Match:
        """Redirect every side. A fact of the base stays one fact, wherever its links have come to lead on each side."""
        texts = [
            {fact.text: self._text(fact.text, member.path, side) for member in members for fact in member.facts}
            for side, members in enumerate(found.members)
        ]
        kept: dict[str, str] = {}
        for text, in_base in texts[0].items():
            own = zip(texts[1:], (reworded.get(text, text) for reworded in found.reworded), strict=True)
            left = {side[there] for side, there in own if there in side and in_base not in side.values()}
            if left:
                kept |= dict.fromkeys({in_base, *left}, min(left))
        base, ours, theirs = (
            [_reworded(self._followed(member, side, side > 0) or member, kept) for member in members]
            for side, members in enumerate(found.members)
        )
        return found._replace(members=(base, ours, theirs))

    def _redirection(self, side: int, with_base: bool) -> Redirection | None:
        """Return the renames that a side missed, if any. `with_base` gives names that it lacks the base's meaning."""
        known = (self._moves[0] if with_base else {}) | self._moves[side]
        moves = [(old, new) for old, new in known.values() if old.name != new.name]
        return Redirection(moves, resolver(old for old, _ in known.values())) if moves else None

    def _text(self, text: str, path: str, side: int) -> str:
        redirection = self.redirection(side, side > 0)
        return redirection.text(text, path) if redirection else text

    def _followed(self, entity: Entity | None, side: int, with_base: bool) -> Entity | None:
        redirection = self.redirection(side, with_base)
        return redirection.entity(entity) if entity and redirection else entity


def _reworded(entity: Entity, texts: dict[str, str]) -> Entity:
    facts = (fact._replace(text=texts.get(fact.text, fact.text)) for fact in entity.facts)
    return replace(entity, facts=()).with_facts(facts) if texts else entity


def _settle_moved_facts(moved: list[Moved], entities: Entities) -> None:
    """Keep each moved fact in one entity if both sides still have it, and else in none."""
    settled: dict[str, dict[str, Fact | None]] = {}
    for (base, ours, theirs), (first, *others) in moved:
        for name in others:
            settled.setdefault(name, {})[base.text] = None
        settled.setdefault(first, {})[base.text] = _Merger(False).fact(base, ours, theirs) if ours and theirs else None
    for name, facts in settled.items():
        kept = filter(None, (facts.get(fact.text, fact) for fact in entities[name].facts))
        entities[name] = replace(entities[name], facts=tuple(kept))


class _Merger:
    """Merges the versions of one entity and notes what it decided."""

    def __init__(self, prefer_ours: bool) -> None:
        self.prefer_ours = prefer_ours
        self.decisions: list[str] = []

    def name(self, trio: Versions) -> str:
        base, ours, theirs = trio
        if not (ours and theirs):
            return next(version.name for version in (ours, theirs, base) if version)
        both_changed = base is None or base.name not in (ours.name, theirs.name)
        if both_changed and (ours.name in theirs.formerly) != (theirs.name in ours.formerly):
            return theirs.name if ours.name in theirs.formerly else ours.name
        return self._value("its name", base.name if base else _UNSET, ours.name, theirs.name)

    def entity(self, trio: Versions) -> Entity | None:
        base, ours, theirs = trio
        if same_file(base, ours):
            return theirs
        if same_file(base, theirs) or same_file(ours, theirs):
            return ours
        if self.prefer_ours and base and (not ours or (ours.placeholder and not base.placeholder)):
            if theirs:
                self.decisions.append("it was deleted since, and stays deleted")
            return ours
        relations = self._set(*(version.relations if version else () for version in trio))
        old, mine, other = map(real, trio)
        merged = mine or other
        if mine and other:
            merged = self._edited_on_both(old, mine, other)
        elif merged and old:
            merged = self._deleted_on_one(old, merged)
        if merged is None:
            if not relations:
                return None
            holders = [side for side in (ours, theirs) if side and side.placeholder]
            merged = min(holders, key=repr) if holders else placeholder(self.name(trio))
        merged = replace(merged, name=_Merger(self.prefer_ours).name(trio), relations=relations)
        return replace(merged, stored=_formatting(merged, trio))

    def _edited_on_both(self, base: Entity | None, ours: Entity, theirs: Entity) -> Entity:
        old = base or Entity(_UNSET, _UNSET, path=_UNSET)
        note, clashed = merge_text(old.note, ours.note, theirs.note, self.prefer_ours)
        if clashed:
            self._record(_NOTE, "both versions stay")
        name = self.name((base, ours, theirs))
        formerly = self._set(old.formerly, ours.formerly, theirs.formerly)
        if not self.prefer_ours:
            # Every name that either side knew it by must still lead here.
            known = {ours.name, theirs.name, *ours.formerly, *theirs.formerly}
            formerly = tuple(old for old in (*formerly, *sorted(known.difference(formerly))) if old != name)
        return Entity(
            name=name,
            type=self._value("its type", old.type, ours.type, theirs.type),
            note=note,
            facts=self._facts(old.facts, ours.facts, theirs.facts),
            formerly=formerly,
            properties=self._properties(old.properties, ours.properties, theirs.properties),
            path=self._path(old.path, ours, theirs, name),
        )

    def _deleted_on_one(self, base: Entity, kept: Entity) -> Entity | None:
        """Merge an entity that one side deleted. Only the other side's additions stay, under its name and type."""
        facts = self._facts(base.facts, kept.facts, (), record=False)
        edited = kept.note != base.note
        added_text = edited and any(
            "".join(hunk.lines).strip() for hunk in hunks(note_lines(base.note), note_lines(kept.note))
        )
        changed_since = self.prefer_ours and (edited or kept.type != base.type or kept.properties != base.properties)
        if not (facts or added_text or changed_since or set(kept.relations).difference(base.relations)):
            return None
        self.decisions.append(
            f"later work built on it, so it stays with that work{' and its whole note' if edited else ' alone'}"
            if self.prefer_ours
            else "deleted on one side and added to on the other; it stays with those additions"
        )
        properties = tuple(entry for entry in kept.properties if entry not in base.properties)
        return replace(kept, facts=facts, note=kept.note if edited else "", properties=properties)

    def _facts(
        self, base: tuple[Fact, ...], ours: tuple[Fact, ...], theirs: tuple[Fact, ...], record: bool = True
    ) -> tuple[Fact, ...]:
        old, mine, other = ({fact.text: fact for fact in side} for side in (base, ours, theirs))
        kept: dict[str, Fact] = {}
        for text, fact in (other | mine).items():
            if text in mine and text in other:
                kept[text] = self.fact(old.get(text), mine[text], other[text])
            elif text not in old:
                kept[text] = fact
            elif self.prefer_ours and fact._replace(when=old[text].when, files=old[text].files) != old[text]:
                if text in mine:
                    kept[text] = fact
                if record:
                    self._record(f"the observation {quote(text)}", "")
        order = merge_order(list(old), list(mine), list(other), kept, self.prefer_ours)
        return tuple(kept[text] for text in order)

    def fact(self, base: Fact | None, ours: Fact, theirs: Fact) -> Fact:
        if ours == theirs:
            return ours
        old = base or Fact(text=ours.text, tier=_UNSET, retracted=_UNSET)
        merged: dict[str, Any] = {}
        sides: Iterable[tuple[str, Any, Any, Any]] = zip(Fact._fields, old, ours, theirs, strict=True)
        for field, was, mine, other in sides:
            what = f"the {_FIELD_WORDS.get(field, field)} of {quote(ours.text)}"
            if isinstance(mine, tuple):
                merged[field] = self._set(was, mine, other)
            elif field == "when" and was not in (mine, other) and mine != other and not self.prefer_ours:
                merged[field] = ", ".join(self._set(*(tuple(phrases(one)) for one in (was, mine, other))))
            else:
                merged[field] = self._value(what, was, mine, other, _FIELD_RANKS.get(field, str))
        return Fact(**merged)

    def _set(self, base: tuple[Key, ...], ours: tuple[Key, ...], theirs: tuple[Key, ...]) -> tuple[Key, ...]:
        keep = set(ours).intersection(theirs) | set(ours + theirs).difference(base)
        return tuple(merge_order(base, ours, theirs, keep, self.prefer_ours))

    def _properties(self, *sides: tuple[Property, ...]) -> tuple[Property, ...]:
        old, mine, other = map(dict, sides)
        kept = {}
        for key in mine | other:
            was, one, another = (side.get(key, "") for side in (old, mine, other))
            # An edit beats a removal, which is the empty text here.
            if lines := self._value(f"the property {quote(key)}", was, one, another, lambda v: (not v, v)):
                kept[key] = lines
        order = merge_order(list(old), list(mine), list(other), kept, self.prefer_ours)
        return tuple(Property(key, kept[key]) for key in order)

    def _path(self, base: str, ours: Entity, theirs: Entity, name: str) -> str:
        if ours.name != theirs.name and base not in (ours.path, theirs.path):
            return ours.path if ours.name == name else theirs.path
        if not (ours.path and theirs.path):
            return ours.path or theirs.path
        if base is _UNSET and ours.type != theirs.type and not self.prefer_ours:
            return min(ours, theirs, key=lambda side: side.type).path  # it goes with the type, which is reported
        return self._value("its path", base, ours.path, theirs.path)

    def _value(self, what: str, base: T, ours: T, theirs: T, rank: Callable[[T], Any] = str) -> T:
        """Return the value of the side that changed it. If both did, the one that ranks lowest wins."""
        if ours == base:
            return theirs
        if theirs in (base, ours):
            return ours
        winner, loser = sorted((ours, theirs), key=rank)
        self._record(what, f"kept {quote(str(winner))}, not {quote(str(loser))}")
        return ours if self.prefer_ours else winner

    def _record(self, what: str, outcome: str) -> None:
        if self.prefer_ours:
            self.decisions.append(f"{what} was changed since, and stays as it is")
        else:
            self.decisions.append(f"{what} was changed on both sides; {outcome}")


def _formatting(merged: Entity, trio: Versions) -> bytes:
    """Return the file to model the result on: a side's that says the same, else one that was reformatted."""
    base, *sides = trio
    return min((side != merged, bool(base and side.stored == base.stored), side.stored) for side in sides if side)[2]

"""Merging the three versions of one entity."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from gitmem.model.cues.commands import phrases
from gitmem.model.diff import both_versions, hunks, note_lines
from gitmem.model.entity import Entity, Fact, Property, Relation, placeholder, real, same_file
from gitmem.model.markdown.links import blanked
from gitmem.model.merge.decisions import NOTE, NOTE_CLASH, OURS, THEIRS, Rules, other_side, quote_both
from gitmem.model.merge.matching import Counterparts, Versions
from gitmem.model.merge.sequences import Key, merge_order, merge_text
from gitmem.model.text import quote
from gitmem.model.tiers import TIERS

T = TypeVar("T")
_Facts = dict[str, Fact]  # by text
_Relations = tuple[Relation, ...]

_NO_MATCH = Counterparts(([], [], []))
_UNSET: Any = object()  # the base value of something that both sides added
# Every field of a fact is merged. These differ from the rest in what a decision calls them, or in which value wins.
_FIELD_WORDS = {"retracted": "retraction", "replaces": "predecessor", "until": "end date"}
_FIELD_RANKS: dict[str, Callable[[Any], Any]] = {"tier": TIERS.index, "retracted": lambda retracted: not retracted}
_TIER_WORDS = {"tentative": "made tentative", "confirmed": "confirmed", "working": "pinned"}
_TYPO = 0.85  # how alike two texts must be, where history does not say that one corrects the other
_MOST_COMPARED = 400  # pairs, in one place of a list
_LONGEST = 500  # characters


class _Removals(NamedTuple):
    """What became of the facts that one side no longer has."""

    corrected: dict[str, str]  # by the old text
    displaced: dict[str, str]  # the new fact that stands in the place of each, and may or may not correct it


def merged_name(trio: Versions, rules: Rules) -> str:
    """Return the name that the merged entity is to have, and report nothing."""
    return VersionMerger(rules).name(trio)


class VersionMerger:
    """Merges the versions of one match, and notes what it decided."""

    def __init__(self, rules: Rules, found: Counterparts = _NO_MATCH) -> None:
        self.decisions: list[str] = []
        self._rules = rules
        self._prefer_ours = rules.prefer_ours
        self._name = rules.forced[0].entity if rules.forced and not found.name else found.name
        self._corrected = found.corrected
        self._lookalikes = found.lookalikes

    def name(self, trio: Versions) -> str:
        base, ours, theirs = trio
        if not (ours and theirs):
            return next(version.name for version in (ours, theirs, base) if version)
        both_changed = base is None or base.name not in (ours.name, theirs.name)
        if both_changed and not self._prefer_ours and (ours.name in theirs.formerly) != (theirs.name in ours.formerly):
            return theirs.name if ours.name in theirs.formerly else ours.name
        return self._value("its name", base.name if base else _UNSET, ours.name, theirs.name)

    def entity(self, trio: Versions) -> Entity | None:
        base, ours, theirs = trio
        if same_file(base, ours):
            return theirs
        if same_file(base, theirs) or same_file(ours, theirs):
            return ours
        if self._prefer_ours and base and (not ours or (ours.placeholder and not base.placeholder)):
            if theirs:
                self.decisions.append("it was deleted since, and stays deleted")
            return ours
        relations = self._relations(*(version.relations if version else () for version in trio))
        old, mine, other = map(real, trio)
        merged = mine or other
        if mine and other:
            merged = self._edited_on_both(old, mine, other)
        elif merged and old:
            merged, winner = self._deleted_on_one(old, merged)
            if winner:
                return trio[winner]
        if merged is None:
            if not relations:
                return None
            holders = [side for side in (ours, theirs) if side and side.placeholder]
            merged = min(holders, key=repr) if holders else placeholder(self.name(trio))
        merged = replace(merged, name=merged_name(trio, self._rules), relations=relations)
        return replace(merged, stored=_formatting(merged, trio))

    def fact(self, base: Fact | None, ours: Fact, theirs: Fact) -> Fact:
        if ours == theirs:
            return ours
        if base and not (self._prefer_ours or base.retracted) and ours.retracted != theirs.retracted:
            live = theirs if ours.retracted else ours
            if TIERS.index(live.tier) > TIERS.index(base.tier):
                how = f"retracted on one side and {_TIER_WORDS[live.tier]} on the other"
                if winner := self._report(f"{quote(live.text)} was {how}; it stays retracted"):
                    return ours if winner == OURS else theirs
        # Of a fact that both sides have added, a pin counts as something that one has added to it.
        tier: Any = _UNSET if "tentative" in (ours.tier, theirs.tier) else "confirmed"
        old = base or Fact(text=ours.text, tier=tier, retracted=_UNSET)
        merged: dict[str, Any] = {}
        sides: Iterable[tuple[str, Any, Any, Any]] = zip(Fact._fields, old, ours, theirs, strict=True)
        for field, was, mine, other in sides:
            what = f"the {_FIELD_WORDS.get(field, field)} of {quote(ours.text)}"
            if isinstance(mine, tuple):
                merged[field] = self._set(was, mine, other)
            elif field == "when" and was not in (mine, other) and mine != other and not self._prefer_ours:
                merged[field] = ", ".join(self._set(*(tuple(phrases(one)) for one in (was, mine, other))))
            else:
                merged[field] = self._value(what, was, mine, other, _FIELD_RANKS.get(field, str))
        return Fact(**merged)

    def _edited_on_both(self, base: Entity | None, ours: Entity, theirs: Entity) -> Entity:
        old = base or Entity(_UNSET, _UNSET, path=_UNSET)
        self.name((base, ours, theirs))  # for its report
        name = merged_name((base, ours, theirs), self._rules)
        formerly = self._set(old.formerly, ours.formerly, theirs.formerly)
        if not self._prefer_ours:
            # Every name that either side knew it by must still lead here.
            known = {ours.name, theirs.name, *ours.formerly, *theirs.formerly}
            formerly = tuple(old for old in (*formerly, *sorted(known.difference(formerly))) if old != name)
        return Entity(
            name=name,
            type=self._value("its type", old.type, ours.type, theirs.type),
            note=self._note(old, ours.note, theirs.note),
            facts=self._facts(old.facts, ours.facts, theirs.facts),
            formerly=formerly,
            properties=self._properties(old.properties, ours.properties, theirs.properties),
            path=self._path(old.path, ours, theirs, name),
        )

    def _deleted_on_one(self, base: Entity, kept: Entity) -> tuple[Entity | None, int | None]:
        """Merge an entity that one side deleted. Only the other's additions stay. Return any winning side too."""
        had, edited = {fact.text: fact for fact in base.facts}, kept.note != base.note
        marked = [fact for fact in kept.facts if fact.text in had and _change_of_marks(had[fact.text], fact)]
        restated = [fact for fact in kept.facts if fact.text in had and had[fact.text].time != fact.time]
        later_work = {*marked, *restated} if self._prefer_ours else set()
        facts = tuple(fact for fact in kept.facts if fact.text not in had or fact in later_work)
        edits = hunks(note_lines(base.note), note_lines(kept.note)) if edited else ()
        added_text = any("".join(hunk.lines).strip() for hunk in edits)
        changed_since = self._prefer_ours and (edited or kept.type != base.type or kept.properties != base.properties)
        if not (facts or added_text or changed_since or set(kept.relations).difference(base.relations)):
            for how, touched in (("marked", marked), ("stated again", restated)):
                if any(not fact.retracted for fact in touched):
                    decision = f"deleted on one side, and its facts were {how} on the other; it stays deleted"
                    return None, self._report(decision)
            return None, None
        winner = self._report(
            f"later work built on it, so it stays with that work{' and its whole note' if edited else ' alone'}"
            if self._prefer_ours
            else "deleted on one side and added to on the other; it stays with those additions"
        )
        properties = tuple(entry for entry in kept.properties if entry not in base.properties)
        return replace(kept, facts=facts, note=kept.note if edited else "", properties=properties), winner

    def _note(self, base: Entity, ours: str, theirs: str) -> str:
        def settle(mine: list[str], other: list[str]) -> list[str]:
            if self._prefer_ours:
                self._record(NOTE, "")
                return mine
            winner = self._report(_clash_of(mine, other))
            return mine if winner == OURS else other if winner == THEIRS else both_versions(mine, other)

        def were_rivals(one: list[str], other: list[str]) -> bool:
            return not {_clash_of(one, other), NOTE_CLASH}.isdisjoint(self._rules.decided(base))

        return merge_text(base.note, ours, theirs, settle, were_rivals)

    def _facts(self, base: tuple[Fact, ...], ours: tuple[Fact, ...], theirs: tuple[Fact, ...]) -> tuple[Fact, ...]:
        old, mine, other = ({fact.text: fact for fact in side} for side in (base, ours, theirs))
        kept: _Facts = {}
        for text, fact in (other | mine).items():
            if text in mine and text in other:
                kept[text] = self.fact(old.get(text), mine[text], other[text])
            elif text not in old:
                kept[text] = fact
            elif self._prefer_ours and fact._replace(when=old[text].when, files=old[text].files) != old[text]:
                if text in mine:
                    kept[text] = fact
                self._record(f"the observation {quote(text)}", "")
        disputed = [text for text, fact in old.items() if mine.get(text) != fact != other.get(text)]
        if disputed and not self._prefer_ours:
            sides = {OURS: mine, THEIRS: other}
            found = {side: _removals(list(old), list(own), self._corrected[side]) for side, own in sides.items()}
            for text in disputed:
                if text not in mine or text not in other:
                    self._settle_removal(old[text], sides, found, kept)
        for lookalike in sorted(self._lookalikes):
            own, others = (
                [text for text in one.keys() - two.keys() if blanked(text) == lookalike]
                for one, two in ((mine, other), (other, mine))
            )
            if own and others:
                decision = f"{quote_both(min(own), min(others))} may be one fact; both stay"
                if winner := self._report(decision):
                    kept.pop(min(others if winner == OURS else own), None)
        order = merge_order(list(old), list(mine), list(other), kept, self._prefer_ours)
        return tuple(kept[text] for text in order)

    def _settle_removal(self, old: Fact, sides: dict[int, _Facts], found: dict[int, _Removals], kept: _Facts) -> None:
        """Deal with a fact that one side has corrected or removed, if the other has done something else to it."""
        text = old.text
        # What each side has in its stead: itself, its correction, a new fact in its place, or nothing.
        texts = {
            side: text if text in own else found[side].corrected.get(text, found[side].displaced.get(text))
            for side, own in sides.items()
        }
        versions = {side: sides[side][new] for side, new in texts.items() if new is not None}
        if holder := next((side for side in sides if texts[side] == text), None):
            remover = other_side(holder)
            if text not in found[remover].corrected or texts[remover] in sides[holder]:
                versions.pop(remover, None)
            decision = self._marked_and_gone(old, holder, versions, texts[remover] is not None, kept)
        elif any(found[side].corrected.get(text) in sides[other_side(side)] for side in sides):
            decision = ""  # both have the correction
        elif len(versions := {n: one for n, one in versions.items() if one.text not in sides[other_side(n)]}) == 2:
            # Two corrections that both hold are listed as two replacements of one fact.
            is_listed = all(blanked(text) in stated for stated in self._corrected.values())
            is_listed = is_listed and all(one.trusted and not one.until for one in versions.values())
            both = quote_both(versions[OURS].text, versions[THEIRS].text)
            decision = "" if is_listed else f"{both} have each taken the place of {quote(text)}; both stay"
        else:
            decision = "".join(
                f"{quote(text)} was removed on one side, and changed to {quote(one.text)} on the other; that stays"
                for one in versions.values()
            )
        if decision and (winner := self._report(decision)):
            for one in versions.values():
                kept.pop(one.text, None)
            if winner in versions:
                kept[versions[winner].text] = versions[winner]

    def _marked_and_gone(
        self, old: Fact, holder: int, versions: dict[int, Fact], is_displaced: bool, kept: _Facts
    ) -> str:
        """Give a correction the marks that its fact has got on the other side. Return what there is to report."""
        marked, correction = versions[holder], versions.get(other_side(holder))
        how = _change_of_marks(old, marked)
        if correction is None:
            how = how or ("stated again" if marked.time != old.time and not marked.retracted else "")
            how = how or ("given cues" if is_displaced and (marked.when, marked.files) != (old.when, old.files) else "")
            said = f"{quote(old.text)} was removed on one side and {how} on the other; it stays removed"
            return said if how and (how != "retracted" or is_displaced) else ""
        renamed = [fact._replace(text=correction.text) for fact in (old, versions[OURS], versions[THEIRS])]
        kept[correction.text] = self.fact(*renamed)
        said = f"{quote(old.text)} was corrected to {quote(correction.text)} on one side and {how} on the other"
        return f"{said}; the correction is {how} too" if how else ""

    def _relations(self, base: _Relations, ours: _Relations, theirs: _Relations) -> _Relations:
        """Merge relations, and report one that each side has pointed at another entity."""
        kept = self._set(base, ours, theirs)
        if self._prefer_ours:
            return kept
        for old in sorted(set(base).difference(ours, theirs)):
            mine, other = ([one for one in side if one.type == old.type and one not in base] for side in (ours, theirs))
            if len(mine) == len(other) == 1 and mine != other:
                both = quote_both(" ".join(mine[0]), " ".join(other[0]))
                if winner := self._report(f"{both} have each taken the place of {quote(' '.join(old))}; both stay"):
                    kept = tuple(one for one in kept if one not in (other if winner == OURS else mine))
        return kept

    def _set(self, base: tuple[Key, ...], ours: tuple[Key, ...], theirs: tuple[Key, ...]) -> tuple[Key, ...]:
        keep = set(ours).intersection(theirs) | set(ours + theirs).difference(base)
        return tuple(merge_order(base, ours, theirs, keep, self._prefer_ours))

    def _properties(self, *sides: tuple[Property, ...]) -> tuple[Property, ...]:
        old, mine, other = map(dict, sides)
        kept = {}
        for key in mine | other:
            was, one, another = (side.get(key, "") for side in (old, mine, other))
            # An edit beats a removal, which is the empty text here.
            if lines := self._value(f"the property {quote(key)}", was, one, another, lambda v: (not v, v)):
                kept[key] = lines
        order = merge_order(list(old), list(mine), list(other), kept, self._prefer_ours)
        return tuple(Property(key, kept[key]) for key in order)

    def _path(self, base: str, ours: Entity, theirs: Entity, name: str) -> str:
        if ours.name != theirs.name and base not in (ours.path, theirs.path):
            return ours.path if ours.name == name else theirs.path
        if not (ours.path and theirs.path):
            return ours.path or theirs.path
        if base is _UNSET and ours.type != theirs.type and not self._prefer_ours:
            return min(ours, theirs, key=lambda side: side.type).path  # it goes with the type, which is reported
        return self._value("its path", base, ours.path, theirs.path)

    def _value(self, what: str, base: T, ours: T, theirs: T, rank: Callable[[T], Any] = str) -> T:
        """Return the value of the side that changed it. If both did, the one that ranks lowest wins."""
        if ours == base:
            return theirs
        if theirs in (base, ours):
            return ours
        first, second = sorted((ours, theirs), key=rank)
        winner = self._record(what, f"kept {quote(str(first))}, not {quote(str(second))}")
        return ours if self._prefer_ours or winner == OURS else theirs if winner == THEIRS else first

    def _record(self, what: str, outcome: str) -> int | None:
        if self._prefer_ours:
            return self._report(f"{what} was changed since, and stays as it is")
        return self._report(f"{what} was changed on both sides; {outcome}")

    def _report(self, decision: str) -> int | None:
        """Note a decision, and return the side that is to win it instead, if the rules name one."""
        self.decisions.append(decision)
        return self._rules.winner(self._name, decision)


def _removals(base: list[str], side: list[str], stated: Mapping[str, str]) -> _Removals:
    """Pair facts with their corrections: those that history has `stated`, and those that only mend a link or a typo."""
    found, had, has = _Removals({}, {}), set(base), set(side)
    new = {blanked(text): text for text in side if text not in had}
    for text in base:
        if text not in has and (correction := new.get(stated.get(blanked(text), blanked(text)))) is not None:
            found.corrected[text] = correction
    had.update(found.corrected.values())
    for hunk in hunks(base, side):
        gone = [text for text in base[hunk.start : hunk.end] if text not in has and text not in found.corrected]
        came = [text for text in hunk.lines if text not in had]
        if len(gone) * len(came) <= _MOST_COMPARED:
            for text in list(gone):
                if (correction := next((one for one in came if _is_respelling(text, one)), None)) is not None:
                    found.corrected[text] = correction
                    gone.remove(text)
                    came.remove(correction)
        found.displaced.update(zip(gone, came + came[-1:] * len(gone), strict=False))
    return found


def _is_respelling(old: str, new: str) -> bool:
    from difflib import SequenceMatcher

    has_same_numbers = re.findall(r"\d+", old) == re.findall(r"\d+", new)
    return has_same_numbers and SequenceMatcher(None, old[:_LONGEST], new[:_LONGEST], autojunk=False).ratio() >= _TYPO


def _change_of_marks(old: Fact, new: Fact) -> str:
    """Say what was done to a fact, if that bears on whether it holds. Its cues, source and date do not."""
    if new.retracted != old.retracted:
        return "retracted" if new.retracted else "brought back"
    if new.tier != old.tier:
        return _TIER_WORDS[new.tier]
    return "" if new.until == old.until else "given an end" if new.until else "made to hold for good"


def _clash_of(*versions: list[str]) -> str:
    """Describe two versions of a place in a note, each by its first line that the other lacks."""
    firsts = (
        next((line for line in own if line.strip() and line not in other), "")
        for own, other in (versions, versions[::-1])
    )
    return f"{NOTE_CLASH}: {quote_both(*firsts)}"


def _formatting(merged: Entity, trio: Versions) -> bytes:
    """Return the file to model the result on: a side's that says the same, else one that was reformatted."""
    base, *sides = trio
    return min((side != merged, bool(base and side.stored == base.stored), side.stored) for side in sides if side)[2]

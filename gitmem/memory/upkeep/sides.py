"""The two sides of one thing that a merge had to decide, and keeping one of them.

Each side is the same merge made again, with that side winning that one decision.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import Outdated
from gitmem.memory.conflicts import AS_MERGED, OpenDecision, disputed, record_answer, rival_replacements
from gitmem.model.diff import note_lines
from gitmem.model.entity import Entities, Entity
from gitmem.model.facts import SearchEntry
from gitmem.model.history import items
from gitmem.model.history.changes import compare, marks_of
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.history.message import SETTLE
from gitmem.model.identity.pairing import pair
from gitmem.model.merge.decisions import NOTE_CLASH, OURS, RIVALS, THEIRS, UNSEEN, MergeDecision, Rules
from gitmem.model.merge.entities import merge
from gitmem.model.text import shorten
from gitmem.store.hand_edits.crossed_saves import doubt_about, undone_writes
from gitmem.store.merge.commits import merged_again
from gitmem.store.scope import writes
from gitmem.store.write.draft import Draft

_MOST_LOOKED_AT = 100  # commits, for the one that wrote a side

_Forced = tuple[MergeDecision, int] | None


class ConflictSide(NamedTuple):
    written: LogEntry
    lines: list[str]  # what it has and the other side lacks
    entities: Entities  # that the decision bears on; none, if it deleted the entity


class Sides(NamedTuple):
    merged: Entities
    both: list[ConflictSide]  # the older first; none if history does not tell them apart


def sides_of(view: View, decision: MergeDecision) -> Sides:
    """Find the sides in the latest merge that had them. A later one may only have found it answered in two ways."""
    for one in rival_replacements(view):
        if one.decision == decision:
            return _either_rival(view, one)
    merges = (entry for entry, made in view.history.decisions() if made == decision)
    return next((found for entry in merges if (found := _sides_in(view, entry, decision)).both), Sides({}, []))


@writes(SETTLE)
def keep_side(draft: Draft, decision: MergeDecision, number: int) -> None:
    """Change the entity as if one side had won the decision. All else stays, as does what was written since."""
    merged, both = sides_of(draft.view, decision)
    side, other = both[number], both[1 - number]
    versions = merged, other.entities, side.entities
    present = {now.name: now for some in versions for entity in some.values() if (now := draft.holder(entity))}

    def state(entities: Entities) -> object:
        return disputed(decision.decision, entities.values())

    # After opposite answers, the entity may be as the other side has it.
    draft.revert(next((one for one in versions if state(one) == state(present)), merged), side.entities)
    if draft.decisions:
        raise Outdated(
            f"That part of {shorten(decision.entity, 40)} has been edited since.", "Open it, and edit it there."
        )
    answer = "second" if side.lines > other.lines else "first"
    record_answer(draft, [decision], answer if draft.is_changed else AS_MERGED)
    draft.subject = f"Keep {side.written.author}'s side in {shorten(decision.entity, 40)}"


def _sides_in(view: View, entry: LogEntry, decision: MergeDecision) -> Sides:
    parents, copied = view.ancestry.parents(entry.commit), entry.message.copied
    second_parent = parents[1] if len(parents) > 1 else None
    other = second_parent or (copied if copied and copied in view.repo.objects else None)
    names = view.identities.tied_to([decision.entity])
    each_way: list[_Forced] = [None, (decision, OURS), (decision, THEIRS)]
    if other:
        wanted = None if decision.decision.startswith(RIVALS) else names
        results = [merged_again(view, parents[0], other, wanted, forced).entities for forced in each_way]
    elif decision.decision.endswith(UNSEEN):
        as_saved = _version(view, entry.commit, [decision.entity])
        results = [as_saved, _with_unseen_writes(view, entry, as_saved, decision), as_saved]
    else:
        results = list(map(_without_second_parent(view, entry, names), each_way))
    every = {name for one in results for name in one}
    differing = {name for name in every if any(one.get(name) != results[0].get(name) for one in results)}
    merged, first, second = ({name: one[name] for name in differing & one.keys()} for one in results)

    concerned = differing | names

    def lines_added_by(write: LogEntry) -> list[str]:
        return _own_lines(_version(view, write.commit, concerned), _version(view, write.parent, concerned))

    def side(own: Entities, rival: Entities, parent: str | None) -> ConflictSide:
        lines, writes = _own_lines(own, rival), _writes(view, concerned, parent)
        telling = (one for one in writes[:_MOST_LOOKED_AT] if not set(lines).isdisjoint(lines_added_by(one)))
        return ConflictSide(next(telling, writes[0] if writes else entry), lines, own)

    if first == second:
        return Sides(merged, [])
    both = side(first, second, entry.parent), side(second, first, second_parent)
    return Sides(merged, sorted(both, key=lambda one: one.written.time))


def _either_rival(view: View, one: OpenDecision) -> Sides:
    """Make the sides of two replacements of one fact. Each retracts the other."""
    merged = _version(view, view.tip, {entry.entity for entry in one.rivals})

    def side(kept: SearchEntry, other: SearchEntry) -> ConflictSide:
        holder, written = merged[other.entity], view.history.first_change(kept.entity, items.fact_key(kept.text))
        retracted = (fact._replace(retracted=True, time="") for fact in holder.facts if fact.text == other.text)
        return ConflictSide(written or one.merge, [kept.text], merged | {holder.name: holder.with_facts(retracted)})

    return Sides(merged, [side(*one.rivals), side(*one.rivals[::-1])])


def _with_unseen_writes(view: View, entry: LogEntry, saved: Entities, decision: MergeDecision) -> Entities:
    """Merge a hand edit again, as one that was made from the version before the writes that the decision names."""
    ours = _version(view, entry.parent, saved)
    for name in ours:
        for _, old in undone_writes(view, entry.parent or "", saved[name]):
            if doubt_about(ours[name], old) == decision:
                return merge({name: old}, ours, saved).entities
    return saved


def _without_second_parent(view: View, entry: LogEntry, names: frozenset[str]) -> Callable[[_Forced], Entities]:
    """Make up the sides of an import's or an edit's merge of a note, as the version that it brought is in no commit."""
    ours, result = _version(view, entry.parent, names), _version(view, entry.commit, names)
    earlier = (_version(view, one.parent, names) for one in _writes(view, names, entry.parent))
    base = next((one for one in earlier if _note_lines(one) != _note_lines(ours)), ours)
    theirs = _without_lines(result, _note_lines(ours) - _note_lines(base))

    def again(forced: _Forced) -> Entities:
        if forced is None or not forced[0].is_about_note:
            return result
        if forced[0] not in merge(base, ours, theirs).decisions:
            forced = forced[0]._replace(decision=NOTE_CLASH), forced[1]
        return merge(base, ours, theirs, Rules(forced=forced)).entities

    return again


def _version(view: View, commit: str | None, names: Collection[str]) -> Entities:
    snapshot = view.snapshot(commit)
    return {name: entity for name in names if (entity := snapshot.get(name))}


def _writes(view: View, names: Collection[str], commit: str | None) -> list[LogEntry]:
    """List the commits up to this one that wrote to the entity, newest first, leaving out merges."""
    if not commit:
        return []
    entries = {entry for name in names for entry in view.history.log(name)}
    known = (entry for entry in entries if view.ancestry.descends(commit, entry.commit))
    return sorted((one for one in known if len(view.ancestry.parents(one.commit)) < 2), key=lambda one: -one.depth)


def _note_lines(side: Entities) -> set[str]:
    return {line for entity in side.values() for line in note_lines(entity.note)}


def _without_lines(side: Entities, unwanted: set[str]) -> Entities:
    return {
        name: replace(entity, note="\n".join(line for line in note_lines(entity.note) if line not in unwanted))
        for name, entity in side.items()
    }


def _own_lines(side: Entities, other: Entities) -> list[str]:
    """List, as a person reads it, what one version of an entity has and another lacks."""
    lines, renamed = [], dict[str, Entity](other)
    for old, new in pair(other, side).items():
        if old != new:
            lines.append(f"name: {new}")
            renamed[new] = replace(renamed.pop(old), name=new, path=side[new].path, formerly=side[new].formerly)
    for change in compare(renamed, side):
        fields = change.fields
        lines += [f"{key}: {new or '(none)'}" for key, (_, new) in fields.items() if key != "path" or len(fields) == 1]
        lines += [*change.lines_added, *(fact.text for fact in change.facts_added)]
        lines += [f"{now.text} ({marks_of(now)})" for _, now in change.facts_changed]
        lines += [f"{kind} [[{target}]]" for kind, target in change.relations_added]
    return list(filter(None, lines))

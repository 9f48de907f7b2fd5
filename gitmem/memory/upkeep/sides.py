"""The two sides of what a merge had to decide about an entity, and keeping one of them.

Each side is the same merge made again, with that side winning wherever both had changed something.
"""

from dataclasses import replace
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import Outdated
from gitmem.model.diff import note_lines
from gitmem.model.entity import Entities
from gitmem.model.history.changes import compare, marks_of
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.merge.entities import merge
from gitmem.model.merge.pairing import all_names
from gitmem.model.text import shorten
from gitmem.store.write.draft import Draft

_MOST_LOOKED_AT = 100  # commits, for the one that wrote a side


class Side(NamedTuple):
    written: LogEntry
    lines: list[str]  # what it has and the other side lacks
    entities: Entities  # none, if it deleted the entity


def sides_of(view: View, merged: LogEntry, name: str) -> list[Side]:
    """Return both sides, the older first, or none if history does not tell them apart."""
    result = _version(view, merged.commit, {name})
    names, parents = {name}.union(*map(all_names, result.values())), view.ancestry.parents(merged.commit)
    copied = merged.message.copied
    other = parents[1] if parents[1:] else copied if copied and copied in view.repo.objects else None
    if other:
        view.changes(merged.parent, other)  # which makes a commit of another scope readable
        base = _version(view, next(iter(view.ancestry.bases(parents[:1], [other])), None), names)
        ours, theirs = _version(view, merged.parent, names), _version(view, other, names)
        theirs = theirs if parents[1:] else _without_past(theirs, result)
    else:  # an import or an edit, whose own version is in no commit
        ours, versions = _version(view, merged.parent, names), _writes(view, names, merged.parent)
        earlier = (_version(view, entry.parent, names) for entry in versions)
        base = next((one for one in earlier if _note_lines(one) != _note_lines(ours)), ours)
        theirs = _without_lines(result, _note_lines(ours) - _note_lines(base))
    first, second = (merge(base, one, two, prefer_ours=True).entities for one, two in ((ours, theirs), (theirs, ours)))

    def side(own: Entities, rival: Entities, parent: str | None) -> Side:
        lines, writes = _own_lines(own, rival), _writes(view, names, parent)
        telling = (
            entry
            for entry in writes[:_MOST_LOOKED_AT]
            if {*lines} & {*_own_lines(_version(view, entry.commit, names), _version(view, entry.parent, names))}
        )
        return Side(next(telling, writes[0] if writes else merged), lines, own)

    sides = side(first, second, merged.parent), side(second, first, other if parents[1:] else None)
    return [] if first == second else sorted(sides, key=lambda one: one.written.time)


def keep_side(draft: Draft, merged: LogEntry, name: str, number: int) -> None:
    """Change the entity as if one side had won the merge. What has been written since stays."""
    side, result = sides_of(draft.view, merged, name)[number], _version(draft.view, merged.commit, {name})
    draft.merge(result, side.entities)
    if draft.decisions:
        raise Outdated(f"That part of {shorten(name, 40)} has been edited since.", "Open it, and edit it there.")
    renamed = [new for new in map(draft.get, side.entities) if new and name not in side.entities and name in result]
    if renamed:
        draft.redirect([(result[name], renamed[0])])
    draft.subject = f"Keep {side.written.author}'s side in {shorten(name, 40)}"


def _version(view: View, commit: str | None, names: set[str]) -> Entities:
    snapshot = view.snapshot(commit)
    return {name: entity for name in names if (entity := snapshot.get(name))}


def _writes(view: View, names: set[str], commit: str | None) -> list[LogEntry]:
    """List the commits up to this one that wrote to the entity, newest first, leaving out merges."""
    entries = {entry for name in names for entry in view.history.log(name) if commit}
    known = (entry for entry in entries if view.ancestry.descends(commit or "", entry.commit))
    return sorted((one for one in known if len(view.ancestry.parents(one.commit)) < 2), key=lambda one: -one.depth)


def _without_past(copied: Entities, result: Entities) -> Entities:
    """Leave out the retracted facts and the former names that a copy has kept out of this scope."""
    texts = {fact.text for entity in result.values() for fact in entity.facts}
    names = {name for entity in result.values() for name in all_names(entity)}
    return {
        name: replace(
            entity,
            facts=tuple(fact for fact in entity.facts if not fact.retracted or fact.text in texts),
            formerly=tuple(old for old in entity.formerly if old in names),
        )
        for name, entity in copied.items()
    }


def _note_lines(side: Entities) -> set[str]:
    return {line for entity in side.values() for line in note_lines(entity.note)}


def _without_lines(side: Entities, unwanted: set[str]) -> Entities:
    return {
        name: replace(entity, note="\n".join(line for line in note_lines(entity.note) if line not in unwanted))
        for name, entity in side.items()
    }


def _own_lines(side: Entities, other: Entities) -> list[str]:
    """List, as a person reads it, what one version of an entity has and another lacks."""
    lines = []
    if len(side) == len(other) == 1 and side.keys() != other.keys():
        (own,), (rival,) = side.values(), other.values()
        lines, other = (
            [f"name: {own.name}"],
            {own.name: replace(rival, name=own.name, path=own.path, formerly=own.formerly)},
        )
    for change in compare(other, side):
        fields = change.fields
        lines += [f"{key}: {new or '(none)'}" for key, (_, new) in fields.items() if key != "path" or len(fields) == 1]
        lines += [*change.lines_added, *(fact.text for fact in change.facts_added)]
        lines += [f"{now.text} ({marks_of(now)})" for _, now in change.facts_changed]
        lines += [f"{kind} [[{target}]]" for kind, target in change.relations_added]
    return list(filter(None, lines))

"""The two sides of what a merge had to decide about an entity, and keeping one of them.

Each side is the same merge made again, with that side winning wherever both had changed something.
"""

from dataclasses import replace
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import Outdated
from gitmem.model.diff import note_lines
from gitmem.model.entity import Entities
from gitmem.model.history.changes import compare, lines_of
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.merge.entities import merge
from gitmem.model.merge.pairing import all_names
from gitmem.model.text import shorten
from gitmem.store.write.draft import Draft


class Side(NamedTuple):
    written: LogEntry
    lines: list[str]  # what it has and the other side lacks
    entities: Entities  # none, if it deleted the entity


def sides_of(view: View, merged: LogEntry, name: str) -> list[Side]:
    """Return both sides, the older first, or none if history does not tell them apart."""
    result = _version(view, merged.commit, {name})
    names = {name}.union(*map(all_names, result.values()))
    parents = view.ancestry.parents(merged.commit)
    writes = [_last_write(view, names, parent) for parent in parents]
    if len(parents) == 2:
        base = _version(view, next(iter(view.ancestry.bases(parents[:1], parents[1:])), None), names)
        ours, theirs = (_version(view, parent, names) for parent in parents)
    elif writes and writes[0]:  # an import or a copy, whose own version is in no commit
        base, ours = (_version(view, commit, names) for commit in (writes[0].parent, parents[0]))
        theirs, writes = _without_additions(result, base, ours), [writes[0], merged]
    else:
        return []
    won = [merge(base, one, other, prefer_ours=True).entities for one, other in ((ours, theirs), (theirs, ours))]
    if won[0] == won[1] or not (writes[0] and writes[1]):
        return []
    sides = Side(writes[0], _own_lines(*won), won[0]), Side(writes[1], _own_lines(*won[::-1]), won[1])
    return sorted(sides, key=lambda side: side.written.time)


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


def _last_write(view: View, names: set[str], commit: str) -> LogEntry | None:
    entries = sorted((entry for name in names for entry in view.history.log(name)), key=lambda entry: -entry.depth)
    return next((entry for entry in entries if view.ancestry.descends(commit, entry.commit)), None)


def _without_additions(result: Entities, base: Entities, ours: Entities) -> Entities:
    """Take out of the merged notes the lines that our side has added."""
    old, new = ({line for one in side.values() for line in note_lines(one.note)} for side in (base, ours))
    return {
        name: replace(entity, note="\n".join(line for line in note_lines(entity.note) if line not in new - old))
        for name, entity in result.items()
    }


def _own_lines(side: Entities, other: Entities) -> list[str]:
    lines = []
    for change in compare(other, side):
        fields = change.fields
        lines += [f"{key}: {new or '(none)'}" for key, (_, new) in fields.items() if key != "path" or len(fields) == 1]
        rest = list(lines_of(change))[len(fields) :]
        lines += [text.removeprefix("note: ") for sign, text in rest if sign != "-"]
    return lines

"""Reading a scope's history."""

import re
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.memory.history.lives import find_life
from gitmem.model import limits, times
from gitmem.model.entity import Entities, Entity, Fact, Relation
from gitmem.model.history import items
from gitmem.model.history.changes import Change, compare, losses_first
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.identity.ids import having_ids
from gitmem.model.merge.decisions import MergeDecision
from gitmem.model.text import Json
from gitmem.store.scope import reads

_MOST_SORTED = 100  # entities of a commit
_MOST_TRIED = 10  # of a larger commit's entities, before all are read


class Logged(NamedTuple):
    entry: LogEntry
    entities: list[str]

    def as_json(self) -> Json:
        return self.entry.as_json() | {"entities": self.entities}


class Diff(NamedTuple):
    old: str | None
    new: str | None
    changes: list[Change]

    def as_json(self) -> Json:
        return {"from": self.old, "to": self.new, "changes": list(map(change_as_json, self.changes))}


@dataclass(frozen=True)
class LogFilter:
    since: str | None = None  # a time, or a commit that is itself left out
    until: str | None = None
    author: str | None = None
    client: str | None = None
    run: str | None = None
    op: str | None = None
    text: str | None = None  # added or removed, ignoring case
    after: str | None = None  # the last commit of the page before


@reads
def list_commits(
    view: View, name: str | None = None, limit: int | None = None, only: LogFilter | None = None, most_names: int = -1
) -> list[Logged]:
    """List commits, newest first. With a name, list those that changed that entity, even if it is gone or renamed."""
    wanted = only or LogFilter()
    text = (wanted.text or "").casefold()
    limits.check_query(text)
    ids = None if name is None else find_life(view, name).ids
    since, newer = _bound(view, wanted.since, 0)
    until, too_new = _bound(view, wanted.until, 1)
    after = view.resolve(wanted.after).commit if wanted.after else None
    if newer == []:
        return []
    below = view.resolve(newer[-1]).depth - 1 if newer else None  # no commit of this depth or less is wanted
    allowed, excluded = set(newer or ()), set(too_new or ())
    word = max(re.split(r"[\s\[\]]+", text), key=len) or None
    bounds = {"since": since, "until": until, "below": below, "after": after}
    selected = view.history.select(ids, client=wanted.client, run=wanted.run, op=wanted.op, word=word, **bounds)
    entries = (
        entry
        for entry in selected
        if (newer is None or entry.commit in allowed)
        and entry.commit not in excluded
        and (wanted.author or "").casefold() in entry.author.casefold()
        and (not text or _is_about(view, entry, ids, text))
    )
    return [Logged(entry, view.history.touched(entry, most_names)) for entry in islice(entries, limit)]


@reads
def diff_revisions(view: View, first: str | None = None, second: str | None = None, entity: str | None = None) -> Diff:
    """Compare two revisions. One revision means that commit's own change, and none means the last commit's."""
    if view.tip is None and first is None:
        return Diff(None, None, [])
    entry = view.resolve("HEAD" if first is None else first)
    old, new = entry.parent, entry.commit
    if second is not None:
        old, new = new, view.resolve(second).commit
    return Diff(old, new, _changes(view, old, new, None if entity is None else find_life(view, entity).ids))


@reads
def some_changes(view: View, revision: str, start: int, most: int) -> tuple[list[Change], int]:
    """Return one page of a commit's change, and how many entities the commit touched.

    Losses come first. Only a large commit is in the order of names, so that a page of it costs no more than that page.
    """
    entry = view.resolve(revision)
    is_merge = len(view.ancestry.parents(entry.commit)) > 1  # what it brought in is touched by the merged commits
    if is_merge or view.history.count_touched(entry) <= _MOST_SORTED:
        whole = losses_first(compare(*view.changes(entry.parent, entry.commit)))
        return whole[start : start + most], len(whole)
    names = set(view.history.touched(entry, start + most)[start:])
    changes = compare(*_named(view, entry.parent, entry.commit, view.identities.tied_to(names)))
    shown = [one for one in changes if names & {one.name, (one.before or Entity(one.name)).name}]
    return shown, view.history.count_touched(entry)


def reverted(view: View) -> dict[str, LogEntry]:
    """Map each commit that is taken back to the commit that did it, unless that was taken back in turn."""
    found: dict[str, LogEntry] = {}
    undoing = [entry for op in ("revert", "undo") for entry in view.history.select(op=op)]
    for entry in sorted(undoing, key=lambda entry: -entry.depth):
        if entry.commit not in found:
            found.update({commit: entry for commit in entry.message.reverts if commit not in found})
    return found


def left_by_revert(view: View, entry: LogEntry, revert: LogEntry) -> list[str]:
    """List the facts and other items of a commit that its revert did not take back, as later work had changed them."""
    if view.history.count_touched(entry) > _MOST_SORTED:
        return [str(one) for one in map(MergeDecision.decode, revert.message.decisions) if one]
    together = [one for commit in revert.message.reverts for one in view.history.by_prefix(commit)]
    first = min(together, key=lambda one: one.depth, default=entry)
    left = []
    for change in compare(*view.changes(entry.parent, entry.commit)):
        ids = (change.after or change.before or Entity(change.name)).identity
        start = items.items(view.identities.holder(view.snapshot(first.parent), ids))
        end = items.items(view.identities.holder(view.snapshot(revert.commit), ids))
        was, became = items.items(change.before), items.items(change.after)
        for item, (text, _) in (was | became).items():
            stays = item in end if item not in was else end.get(item) == became.get(item)
            if stays and was.get(item) != became.get(item) and end.get(item) != start.get(item):
                left.append(text or change.name)
    return left


def _changes(view: View, old: str | None, new: str, ids: Collection[str] | None) -> list[Change]:
    if ids is None:
        return compare(*view.changes(old, new))
    before, after = _named(view, old, new, view.identities.names_of(ids))
    return compare(having_ids(before, ids), having_ids(after, ids))


def _named(view: View, old: str | None, new: str, names: Collection[str]) -> list[Entities]:
    return [{name: one for name in names if (one := snapshot.get(name))} for snapshot in map(view.snapshot, (old, new))]


def _bound(view: View, written: str | None, end: int) -> tuple[float | None, list[str] | None]:
    """Read a bound of the log as a time, or else as the commits that the named commit lacks, deepest first."""
    if written is None:
        return None, None
    if span := times.span(written, time.time()):
        return span[end], None
    return None, view.ancestry.only_in([view.tip or ""], [view.resolve(written).commit])


def _is_about(view: View, entry: LogEntry, ids: Collection[str] | None, text: str) -> bool:
    """Say whether a commit adds or removes the text. In a large one, an entity that has the text usually settles it."""
    if ids is None and view.history.count_touched(entry) > _MOST_SORTED:
        likely = view.identities.tied_to(view.history.changed_with(entry, text, _MOST_TRIED))
        if _adds_or_removes(compare(*_named(view, entry.parent, entry.commit, likely)), text):
            return True
    return _adds_or_removes(_changes(view, entry.parent, entry.commit, ids), text)


def _adds_or_removes(changes: list[Change], text: str) -> bool:
    """Say whether the changes add, remove or retract the text. As in `git log -S`, an edit around it does not count."""

    def occurrences(facts: Iterable[Fact], relations: list[Relation], entity: Entity | None) -> int:
        texts = [*(fact.text for fact in facts), *(f"{kind} [[{target}]]" for kind, target in relations)]
        if entity:
            texts += [entity.name, entity.note, *(lines for _, lines in entity.properties)]
        return sum(one.casefold().count(text) for one in texts)

    for change in changes:
        removed = [*change.facts_removed, *(old for old, _ in change.facts_changed if not old.retracted)]
        added = [*change.facts_added, *(new for _, new in change.facts_changed if not new.retracted)]
        before = occurrences(removed, change.relations_removed, change.before)
        if before != occurrences(added, change.relations_added, change.after):
            return True
    return False


def change_as_json(change: Change) -> Json:
    def relations(items: list[Relation]) -> list[Json]:
        return [{"from": change.name, "to": target, "relationType": kind} for kind, target in items]

    entity = change.after or change.before
    return {
        "name": change.name,
        "status": change.status,
        "entityType": entity.type if entity else None,
        "observations": {
            "added": [fact.text for fact in change.facts_added],
            "removed": [fact.text for fact in change.facts_removed],
            "changed": [{"from": old._asdict(), "to": new._asdict()} for old, new in change.facts_changed],
        },
        "relations": {"added": relations(change.relations_added), "removed": relations(change.relations_removed)},
        "note": {"added": change.lines_added, "removed": change.lines_removed},
        "fields": {key: {"from": old, "to": new} for key, (old, new) in change.fields.items()},
    }

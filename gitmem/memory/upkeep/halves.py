"""The two commits of a move between scopes, which history ties together by their run and their entity."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import Refused
from gitmem.memory.history.lives import Life, life_by_id
from gitmem.memory.history.revert import Reverted, revert_commit
from gitmem.model.entity import Entity
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.history.message import MOVE_IN, MOVE_OUT
from gitmem.model.text import quote
from gitmem.store.grant import Grant
from gitmem.store.scope import Scope
from gitmem.store.store import Store
from gitmem.store.write.options import WriteOptions, check_previewed

RevertedParts = list[tuple[Scope, Reverted]]

_NOTHING_THERE = "Nothing of the move is left to take back in {}. What has gone on from there stays where it is, too."
_ONE_HALF = "That is one half of a move, whose other is out of reach. What was moved only goes {} {}."


class Step(NamedTuple):
    """One scope's part of a revert."""

    scope: Scope
    entries: Sequence[LogEntry]
    revert: Callable[[Scope, WriteOptions], Reverted]


def revert_with_other_halves(
    store: Store,
    options: WriteOptions,
    steps: Sequence[Step],
    revert_half: Callable[..., Reverted] = revert_commit,
) -> RevertedParts:
    """Take these steps, and take back the other half of each move among them, in its own scope.

    All are tried first. As in a move, what is given then comes before what is taken, so a crash loses nothing.
    """
    steps, trial = list(steps), replace(options, dry_run=True, previewed=None)
    if len(steps) == 1 and not _moves(steps[0].scope, steps[0].entries):
        return [(steps[0].scope, steps[0].revert(steps[0].scope, options))]
    with store.in_use(), nullcontext() if options.dry_run else store.locked(purpose="revert"):
        parts = [(step.scope, step.revert(step.scope, trial)) for step in steps]
        halves, remarks = _other_halves(store, options.actor.grant, parts)
        added = [Step(other, [half], partial(revert_half, revision=half.commit)) for other, half in halves]
        steps, parts = steps + added, parts + [(step.scope, step.revert(step.scope, trial)) for step in added]
        check_previewed(options, [change for _, outcome in parts for change in outcome.changes])
        if len(steps) > 1 and any(step.scope.cache.in_transaction for step in steps):
            raise Refused("A revert in several scopes cannot be part of a transaction.", "Revert it after the block.")
        if not options.dry_run:
            for number in sorted(range(len(steps)), key=lambda number: _turn(parts[number][1])):
                scope, _, revert = steps[number]
                parts[number] = scope, revert(scope, replace(options, previewed=None))
    parts[0][1].remarks += remarks
    for scope, outcome in parts:
        if not outcome.changes and any(other.changes for _, other in parts) and _moves(scope, outcome.value):
            outcome.warnings.append(_NOTHING_THERE.format(quote(scope.name)))
    return parts


def _other_halves(store: Store, grant: Grant, parts: RevertedParts) -> tuple[list[tuple[Scope, LogEntry]], list[str]]:
    """List the halves of moves that these parts lack, and a remark for each that is not to be had."""
    halves, remarks = [], []
    covered = {(scope.name, entry.commit) for scope, outcome in parts for entry in outcome.value}
    for scope, outcome in parts:
        for entry in _moves(scope, outcome.value):
            half = _other_half(store, scope, entry)
            if half and grant.allows(half[0].name):
                halves.append(half)
            elif half and _takes_away(outcome):
                raise Refused(
                    "That is one half of a move, and this connection cannot put back what was moved.",
                    f"The user can take back both halves: gitmem revert {entry.commit[:8]} --scope {scope.name}",
                )
            elif outcome.changes:
                where = "out of" if _takes_away(outcome) else "back into"
                remarks.append(_ONE_HALF.format(where, quote(scope.name)))
    return [(other, half) for other, half in halves if (other.name, half.commit) not in covered], remarks


def _takes_away(outcome: Reverted) -> bool:
    return any(change.takes_away for change in outcome.changes)


def _turn(outcome: Reverted) -> int:
    """Put first a revert that only gives, and last one that takes away what was moved to its scope."""
    if not _takes_away(outcome):
        return 0
    return 2 if any(entry.message.op == MOVE_IN for entry in outcome.value) else 1


def _moves(scope: Scope, entries: Sequence[LogEntry]) -> list[LogEntry]:
    return scope.read(lambda view: [entry for entry in entries if _move_behind(view, entry)])


def moved_to(store: Store, scope: Scope, life: Life) -> tuple[Scope, Life] | None:
    """Find where an entity that has left this scope now lives, if it left by a move or the undo of one."""
    visited = set[str]()
    while life.deletion and scope.name not in visited:
        visited.add(scope.name)
        move = scope.read(partial(_move_behind, entry=life.deletion))
        if not (move and (half := _other_half(store, scope, move))):
            return None
        scope, entry = half
        if not (there := scope.read(partial(_counterpart, entry=entry, life=life))):
            return None
        life = there
    return (scope, life) if visited and not life.deletion else None


def _counterpart(view: View, entry: LogEntry, life: Life) -> Life | None:
    """Find an entity in the other half of its move. If it was merged with a namesake there, it has that one's id."""
    namesakes = (entity.ids[0] for entity in _moved(view, entry) if entity.name in life.entity.names)
    return next(filter(None, (life_by_id(view, own) for own in (life.ids[0], *namesakes))), None)


def _moved(view: View, entry: LogEntry) -> list[Entity]:
    """List the versions of the entities that a commit has changed, if it is part of a move."""
    sides = view.changes(entry.parent, entry.commit) if _move_behind(view, entry) else ()
    return [entity for side in sides for entity in side.values() if entity.ids]


def _move_behind(view: View, entry: LogEntry) -> LogEntry | None:
    """Return the commit of a move that this one is, takes back or makes again."""
    if entry.message.op in (MOVE_IN, MOVE_OUT):
        return entry
    undone = (one for commit in entry.message.reverts for one in view.history.by_prefix(commit))
    return next(filter(None, (_move_behind(view, one) for one in undone if one.depth < entry.depth)), None)


def _other_half(store: Store, scope: Scope, entry: LogEntry) -> tuple[Scope, LogEntry] | None:
    """Find it only if that is certain. A fork has the same commits, so it counts in which scope each was made."""

    def marks(view: View, one: LogEntry) -> set[str]:
        return {mark for entity in _moved(view, one) for mark in (entity.name, *entity.ids)}

    def is_made_here(view: View, one: LogEntry) -> bool:
        return any(own.now == one.commit for own in view.local.own_commits())

    def candidates(view: View) -> list[tuple[LogEntry, bool]]:
        same_run = () if view.is_deleted else view.history.select(run=entry.message.run)
        return [(one, is_made_here(view, one)) for one in same_run if moved & marks(view, one)]

    if not (entry.message.run and (moved := scope.read(lambda view: marks(view, entry)))):
        return None
    others = [store.scope(name) for name in store.scopes() if name != scope.name]
    forks = [other for other in others if other.has(entry.commit)]
    if forks and not scope.read(lambda view: is_made_here(view, entry)):
        return None
    found = [(other, one, is_own) for other in others if other not in forks for one, is_own in other.read(candidates)]
    tied = [one for one in found if entry.commit == one[1].message.arrived or entry.message.arrived == one[1].commit]
    found = tied or found  # a program may move one entity several times in a run
    likeliest = [(other, one) for other, one, is_own in found if is_own] or [(other, one) for other, one, _ in found]
    return likeliest[0] if len(likeliest) == 1 else None

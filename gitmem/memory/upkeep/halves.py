"""The two commits of a move between scopes, which history ties together only by their run and their entity."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from gitmem.cache.view import View
from gitmem.memory.history.lives import Life, life_by_id
from gitmem.memory.history.revert import HALF_OF_A_MOVE, Reverted, revert_commit
from gitmem.model.entity import Entity
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.history.message import MOVE_IN, MOVE_OUT
from gitmem.model.text import quote
from gitmem.store.scope import Scope
from gitmem.store.store import Store
from gitmem.store.write.options import WriteOptions, check_previewed

Revert = Callable[[Scope, WriteOptions], Reverted]

_NOTHING_THERE = "Nothing of the move is left to take back in {}. What has gone on from there stays where it is, too."


def revert_with_other_halves(
    store: Store, scope: Scope, options: WriteOptions, entries: Sequence[LogEntry], revert: Revert
) -> list[tuple[Scope, Reverted]]:
    """Run a revert of these commits, and take back the other half of each move among them, in its own scope."""
    halves = [half for entry in entries if (half := _other_half(store, scope, entry))]
    if not halves:
        return [(scope, revert(scope, options))]
    steps: list[tuple[Scope, Revert]] = [(scope, revert)]
    steps += [(other, partial(revert_commit, revision=entry.commit)) for other, entry in halves]
    with store.in_use(), store.locked(purpose=f"revert by {options.actor.client}"):
        outcomes = [step(one, replace(options, dry_run=True, previewed=None)) for one, step in steps]
        check_previewed(options, [change for outcome in outcomes for change in outcome.changes])
        if not options.dry_run:  # as in a move, what is given comes before what is taken
            takes_away = [any(change.takes_away for change in outcome.changes) for outcome in outcomes]
            for number in sorted(range(len(steps)), key=takes_away.__getitem__):
                one, step = steps[number]
                outcomes[number] = step(one, replace(options, previewed=None))
    for (one, _), outcome in zip(steps, outcomes, strict=True):
        outcome.remarks[:] = [remark for remark in outcome.remarks if not remark.startswith(HALF_OF_A_MOVE)]
        if not outcome.changes and any(other.changes for other in outcomes):
            outcome.warnings.append(_NOTHING_THERE.format(quote(one.name)))
    return [(one, outcome) for (one, _), outcome in zip(steps, outcomes, strict=True)]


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
    likeliest = [(other, one) for other, one, is_own in found if is_own] or [(other, one) for other, one, _ in found]
    return likeliest[0] if len(likeliest) == 1 else None

"""The two commits of a move between scopes, which history ties together only by their run and their entity."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from gitmem.cache.view import View
from gitmem.memory.history.lives import Life, life_of
from gitmem.memory.history.revert import HALF_OF_A_MOVE, Reverted, revert_commit
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.history.message import MOVE_IN, MOVE_OUT
from gitmem.store.scope import Scope
from gitmem.store.store import Store
from gitmem.store.write.options import WriteOptions, check_previewed

Revert = Callable[[Scope, WriteOptions], Reverted]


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
    for outcome in outcomes:
        outcome.remarks[:] = [remark for remark in outcome.remarks if not remark.startswith(HALF_OF_A_MOVE)]
    return [(one, outcome) for (one, _), outcome in zip(steps, outcomes, strict=True)]


def moved_to(store: Store, scope: Scope, life: Life) -> str | None:
    """Name the scope in which an entity that has left this one now lives, if it left by a move or the undo of one."""
    visited, found = set[str](), life
    while found.deletion and scope.name not in visited:
        visited.add(scope.name)
        move = scope.read(partial(_move_behind, entry=found.deletion))
        if not (move and (half := _other_half(store, scope, move))):
            return None
        scope = half[0]
        if not (there := scope.read(partial(life_of, own=life.ids[0]))):
            return None
        found = there
    return scope.name if visited and not found.deletion else None


def _move_behind(view: View, entry: LogEntry) -> LogEntry | None:
    """Return the commit of a move that this one is, takes back or makes again."""
    if entry.message.op in (MOVE_IN, MOVE_OUT):
        return entry
    undone = (one for commit in entry.message.reverts for one in view.history.by_prefix(commit))
    return next(filter(None, (_move_behind(view, one) for one in undone if one.depth < entry.depth)), None)


def _other_half(store: Store, scope: Scope, entry: LogEntry) -> tuple[Scope, LogEntry] | None:
    """Find it only if it is certain. A fork has the same commit, so the scope that it was made in counts first."""

    def moved_ids(view: View) -> set[str]:
        sides = view.changes(entry.parent, entry.commit) if _move_behind(view, entry) else ()
        return {one for side in sides for entity in side.values() for one in entity.ids}

    def candidates(view: View) -> list[tuple[LogEntry, bool]]:
        if view.is_deleted or entry.commit in view.history:
            return []
        found = [one for one in view.history.select(ids, run=entry.message.run) if _move_behind(view, one)]
        made_here = {one.now for one in view.local.own_commits()} if found else set()
        return [(one, one.commit in made_here) for one in found]

    if not (entry.message.run and (ids := scope.read(moved_ids))):
        return None
    others = [store.scope(name) for name in store.scopes() if name != scope.name]
    found = [(other, one, is_own) for other in others for one, is_own in other.read(candidates)]
    likeliest = [half for half in found if half[2]] or found
    return likeliest[0][:2] if len(likeliest) == 1 else None

"""Which commits a revert or an undo means, in whichever scopes they are."""

from collections import Counter
from contextlib import nullcontext, suppress
from functools import partial
from itertools import chain

from gitmem.errors import Refused
from gitmem.git.refs import branch
from gitmem.memory import review
from gitmem.memory.history import revert
from gitmem.memory.history.revert import OwnChange
from gitmem.memory.projects.project import NO_PROJECT
from gitmem.memory.recall.beside import scopes_beside
from gitmem.memory.upkeep.halves import RevertedParts, Step, revert_with_other_halves
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.text import quote
from gitmem.store.actor import Actor
from gitmem.store.grant import Grant
from gitmem.store.scope import Scope
from gitmem.store.store import Store
from gitmem.store.write.options import WriteOptions

_ALSO_REVERTED = "That run was also reverted in {0}. To take that back: gitmem revert {1} --scope {0}"


def revert_commit(
    store: Store, scope: Scope, options: WriteOptions, revision: str, entity: str | None = None
) -> RevertedParts:
    entry = scope.read(lambda view: view.resolve(revision))
    step = Step(scope, [entry], partial(revert.revert_commit, revision=entry.commit, entity=entity))
    return revert_with_other_halves(store, options, [step])


def reject(store: Store, scope: Scope, options: WriteOptions, entry: LogEntry) -> RevertedParts:
    """Revert a change that waits for review."""
    step = Step(scope, [entry], partial(review.reject, commit=entry.commit))
    return revert_with_other_halves(store, options, [step])


def revert_run(
    store: Store, scope: Scope, options: WriteOptions, run: str, entity: str | None = None, everywhere: bool = False
) -> RevertedParts:
    """Revert a run in this scope or, with `everywhere`, in each scope of the grant that it wrote to."""
    found = _written_by(store, scope, options.actor.grant, run) if everywhere else {}
    revert.check_is_one_run(run, chain(*found.values()))
    found = found or {scope: revert.run_commits(scope, run)}
    if entity is not None:  # if it changed none of that name, the revert says what it did change
        found = {one: entries for one, entries in found.items() if revert.has_changed(one, entries, entity)} or found
    step = partial(revert.revert_run, run=run, entity=entity)
    return revert_with_other_halves(store, options, [Step(one, entries, step) for one, entries in found.items()])


def _written_by(store: Store, first: Scope, grant: Grant, run: str) -> dict[Scope, list[LogEntry]]:
    """Find a run's commits in each scope. Of scopes that share them, as forks do, one counts: by choice the first."""
    others = [store.scope(name) for name in store.live_scopes(grant) if name != first.name]
    found = {scope: entries for scope in (first, *others) if (entries := revert.commits_of_runs(scope, run))}
    holders = Counter(entry.commit for entries in found.values() for entry in entries)
    in_first = {entry.commit for entry in found.get(first, ())}

    def has_its_own(scope: Scope) -> bool:
        made_here = scope.read(lambda view: {own.now for own in view.local.own_commits()}) - in_first
        return any(holders[entry.commit] == 1 or entry.commit in made_here for entry in found[scope])

    return {scope: entries for scope, entries in found.items() if scope.name == first.name or has_its_own(scope)}


def undo(store: Store, scope: Scope, options: WriteOptions, everywhere: bool = False) -> RevertedParts:
    """Take back the latest change made on this machine that is still in force. Repeated, it walks further back.

    With `everywhere`, what was written from the same project to other scopes counts too, and the revert of a run is
    taken back in all its scopes.
    """
    with store.in_use(), nullcontext() if options.dry_run else store.locked(purpose="undo"):
        change = revert.latest_change(scope, options.actor)
        if everywhere and (later := _latest_elsewhere(store, scope, options.actor, change.time if change else 0)):
            scope, change = later
        if not change:
            return []
        rest = _rest_of_revert(store, scope, options.actor, change.entry)
        chosen = [(scope, change.entry), *(rest if everywhere else ())]
        steps = [Step(one, [entry], partial(revert.undo_commit, revision=entry.commit)) for one, entry in chosen]
        parts = revert_with_other_halves(store, options, steps, revert.undo_commit)
    done = {one.name for one, _ in parts}
    parts[0][1].warnings.extend(
        _ALSO_REVERTED.format(one.name, entry.commit[:8]) for one, entry in rest if one.name not in done
    )
    return parts


def _rest_of_revert(store: Store, own: Scope, actor: Actor, entry: LogEntry) -> list[tuple[Scope, LogEntry]]:
    """If this commit reverts a run, list what the same revert did in other scopes and is still in force."""
    if not (run := revert.run_reverted_by(entry)):
        return []

    def is_part(change: OwnChange) -> bool:
        return change.entry.message.run == entry.message.run and revert.run_reverted_by(change.entry) == run

    found = []
    for scope in (store.scope(name) for name in store.live_scopes(actor.grant) if name != own.name):
        with suppress(Refused):  # it is in a newer format, or its changes can no longer be told
            if change := revert.latest_change(scope, actor, is_part):
                found.append((scope, change.entry))
    return found


def _latest_elsewhere(store: Store, own: Scope, actor: Actor, after: float) -> tuple[Scope, OwnChange] | None:
    """Find a later change that was made from here in another scope. What other projects did is passed over.

    One that came from no project to a scope that is read here may be meant or not, so that is an error.
    """
    beside = {scope.name for scope in scopes_beside(store, own)}
    found = []
    for name in store.scopes():
        later = {move.project for move in store.repo.refs.log.moves(branch(name)) if move.exact_time > after}
        if name != own.name and later and (name in beside or actor.project in later):  # or else it need not be opened
            with suppress(Refused):  # it is in a newer format, or its changes can no longer be told
                scope = store.scope(name)
                change = revert.latest_change(scope, actor, partial(_may_be_meant, actor, after, name in beside))
                if change and (change.entry.commit == scope.tip or not scope.is_deleted):
                    found.append((scope, change))
    latest = max(found, key=lambda one: one[1].time, default=None)
    if latest and not _is_from_here(actor, latest[1]):
        name, subject = latest[0].name, latest[1].entry.message.subject
        raise Refused(
            f"Nothing was undone: the latest change, {quote(subject)} in {name}, may not have been made from here.",
            f"Undo it with `gitmem undo --scope {name}`, or the latest here with `gitmem undo --scope {own.name}`.",
        )
    return latest


def _may_be_meant(actor: Actor, after: float, is_read_here: bool, change: OwnChange) -> bool:
    is_from_no_project = change.project in (NO_PROJECT, "")
    return change.time > after and (_is_from_here(actor, change) or (is_read_here and is_from_no_project))


def _is_from_here(actor: Actor, change: OwnChange) -> bool:
    """Say whether the change came from the actor's project or, outside any, from the same client outside any."""
    is_same_client = change.entry.message.client == actor.client
    return change.project == actor.project and (actor.project != NO_PROJECT or is_same_client)

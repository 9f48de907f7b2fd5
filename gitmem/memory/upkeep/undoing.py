"""Which commits a revert or an undo means, in whichever scopes they are."""

from collections import Counter
from functools import partial
from itertools import chain

from gitmem.memory.history import revert
from gitmem.memory.upkeep.halves import RevertedParts, Step, revert_with_other_halves
from gitmem.model.history.log_entry import LogEntry
from gitmem.store.grant import Grant
from gitmem.store.scope import Scope
from gitmem.store.store import Store
from gitmem.store.write.options import WriteOptions


def revert_commit(
    store: Store, scope: Scope, options: WriteOptions, revision: str, entity: str | None = None
) -> RevertedParts:
    entry = scope.read(lambda view: view.resolve(revision))
    step = Step(scope, [entry], partial(revert.revert_commit, revision=entry.commit, entity=entity))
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


def undo(store: Store, scope: Scope, options: WriteOptions) -> RevertedParts:
    """Take back the latest change made on this machine that is still in force. Repeated, it walks further back."""
    if not (entry := revert.latest_change(scope, options.actor)):
        return []
    step = Step(scope, [entry], partial(revert.undo_commit, revision=entry.commit))
    return revert_with_other_halves(store, options, [step], revert.undo_commit)

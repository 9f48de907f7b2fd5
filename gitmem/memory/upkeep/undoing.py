"""Which commits a revert or an undo means, in whichever scopes they are."""

from functools import partial

from gitmem.memory.history import revert
from gitmem.memory.upkeep.halves import RevertedParts, Step, revert_with_other_halves
from gitmem.store.scope import Scope
from gitmem.store.store import Store
from gitmem.store.write.options import WriteOptions


def revert_commit(
    store: Store, scope: Scope, options: WriteOptions, revision: str, entity: str | None = None
) -> RevertedParts:
    entry = scope.read(lambda view: view.resolve(revision))
    step = Step(scope, [entry], partial(revert.revert_commit, revision=entry.commit, entity=entity))
    return revert_with_other_halves(store, options, [step])


def revert_run(store: Store, scope: Scope, options: WriteOptions, run: str, entity: str | None = None) -> RevertedParts:
    step = Step(scope, revert.run_commits(scope, run), partial(revert.revert_run, run=run, entity=entity))
    return revert_with_other_halves(store, options, [step])


def undo(store: Store, scope: Scope, options: WriteOptions) -> RevertedParts:
    """Take back the latest change made on this machine that is still in force. Repeated, it walks further back."""
    if not (entry := revert.latest_change(scope, options.actor)):
        return []
    step = Step(scope, [entry], partial(revert.undo_commit, revision=entry.commit))
    return revert_with_other_halves(store, options, [step], revert.undo_commit)

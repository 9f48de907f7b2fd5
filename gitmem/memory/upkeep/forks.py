"""The forks of a scope that have something which it lacks."""

from contextlib import suppress
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import GitmemError
from gitmem.git.refs import branch
from gitmem.memory.history.log import reverted
from gitmem.memory.scopes import copied
from gitmem.model.history.log_entry import LogEntry
from gitmem.store.scope import Scope, reads
from gitmem.store.store import Store


class Fork(NamedTuple):
    name: str
    last_change: LogEntry
    # If it was merged and that was undone, the commit that did so. Only reverting that one merges the fork again.
    unmerged_by: str | None = None


def waiting_forks(store: Store, scope: Scope) -> list[Fork]:
    """List the forks that are not merged. One whose merge was undone is listed for that first."""
    found = []
    for name in store.live_scopes():
        with suppress(GitmemError):  # a scope that cannot be read is no fork to offer
            if name != scope.name and _is_fork(scope, other := store.scope(name)):
                last, undoing = other.read(lambda view: view.resolve("HEAD")), _unmerging(scope, name)
                if undoing or not (scope.has(last.commit) or last.commit in copied(scope).values()):
                    found.append(Fork(name, last, undoing.commit if undoing else None))
    return found


def _is_fork(scope: Scope, other: Scope) -> bool:
    """Say whether the other scope began in this one.

    Git records no such thing. It did if their first commit was made for this scope, or if on this machine the other's
    branch started at a later commit of this scope's than its own did.
    """
    if not (shared := scope.roots() & other.roots()):
        return False

    def query(view: View) -> bool:
        founded = {view.resolve(root).message.subject.removeprefix("Create scope ") for root in shared}
        moves = (view.repo.refs.log.moves(branch(one.name)) for one in (scope, other))
        own_start, other_start = (view.history.depth(some[0].new) if some else 0 for some in moves)
        return scope.name in founded or (other.name not in founded and other_start > own_start > 0)

    return scope.read(query)


@reads
def _unmerging(view: View, fork: str) -> LogEntry | None:
    undone = reverted(view)
    merges = (one for one in view.history.select(op="merge") if one.message.subject == f"Merge scope {fork}")
    return next((undone[one.commit] for one in merges if one.commit in undone), None)

"""The forks of a scope that have something which it lacks."""

from contextlib import suppress
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import GitmemError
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
    """List the forks that are not merged. A fork of a fork is listed under the scope that they both started from."""
    roots = scope.read(_own_roots)
    found = []
    for name in store.live_scopes() if roots else ():
        with suppress(GitmemError):  # a scope that cannot be read is no fork to offer
            if name != scope.name and roots & store.scope(name).roots():
                last = store.scope(name).read(lambda view: view.resolve("HEAD"))
                if not (scope.has(last.commit) or last.commit in copied(scope).values()):
                    found.append(Fork(name, last))
                elif undoing := _unmerging(scope, name):
                    found.append(Fork(name, last, undoing.commit))
    return found


def _own_roots(view: View) -> set[str]:
    """Return the first commits that were made for this scope, and not for one that it is a fork of."""
    return {root for root in view.history.roots() if view.resolve(root).message.subject == f"Create scope {view.scope}"}


@reads
def _unmerging(view: View, fork: str) -> LogEntry | None:
    undone = reverted(view)
    merges = (one for one in view.history.select(op="merge") if one.message.subject == f"Merge scope {fork}")
    return next((undone[one.commit] for one in merges if one.commit in undone), None)

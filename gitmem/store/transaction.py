"""Several writes as one commit.

Each write in the block becomes a commit that exists only in memory and in an open transaction of the cache, so the next
write sees it like any other commit. The sum of those commits then takes the one write path.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from gitmem.errors import Refused
from gitmem.store.scope import Scope
from gitmem.store.write.options import WriteOptions

_OPEN: ContextVar[tuple[Scope, ...]] = ContextVar("transactions", default=())


@contextmanager
def transaction(scope: Scope, options: WriteOptions) -> Iterator[list[str]]:
    """Make the block's writes one commit, and yield a list that gets the commit's warnings.

    A transaction within another is part of the outer one, and is taken back alone if it raises.
    """
    store, warnings = scope.store, list[str]()
    scope.check_write(options)
    with store.locked(purpose=f"a transaction by {options.actor.client}"):
        if scope.cache.in_transaction:
            with scope.cache.transaction():
                yield warnings
            return
        scope.commit_edits()  # all of them, as there is no telling which files the block will need
        start, outer = scope.tip, _OPEN.set((*_OPEN.get(), scope))
        try:
            with store.repo.objects.holding(), scope.cache.transaction():
                yield warnings
                before, after = scope.read(lambda view: view.changes(start, view.tip))
        finally:
            _OPEN.reset(outer)
        outcome = scope.write("transaction", options, lambda draft: draft.merge(before, after))
        warnings += [*outcome.warnings, *map(str, outcome.decisions)]


def check_not_anothers(scope: Scope) -> None:
    """Refuse if another task of this thread has a transaction open, as a task cannot wait for it like a thread."""
    with scope.store.lock.threads:
        if scope.cache.in_transaction and scope not in _OPEN.get():  # its rollback would take this task's write too
            raise Refused("Another task has a transaction open on this scope.", "Do not await within a transaction.")

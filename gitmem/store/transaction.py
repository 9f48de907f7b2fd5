"""Several writes as one commit.

Each write in the block becomes a commit that exists only in memory and in an open transaction of the cache, so the
next one sees it as it would any other. What they come to together then takes the one write path.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from gitmem.errors import from_os_error
from gitmem.store.scope import Scope, Write


@contextmanager
def transaction(scope: Scope, how: Write) -> Iterator[None]:
    """One within another is part of it, and is taken back alone if it raises."""
    store = scope.store
    scope.check_write(how)
    try:
        store.create()
    except OSError as error:
        raise from_os_error(error) from error
    with store.locked(purpose=f"a transaction by {how.actor.client}"):
        if scope.cache.is_rehearsing:
            with scope.cache.rehearsal():
                yield
            return
        start = scope.tip
        with store.repo.objects.holding(), scope.cache.rehearsal():
            yield
            before, after = scope.read(lambda view: view.changes(start, view.tip))
        scope.write("transaction", how, lambda draft: draft.merge(before, after))

"""Several writes as one commit.

Each write in the block becomes a commit that exists only in memory and in an open transaction of the cache, so the next
write sees it like any other commit. The sum of those commits then takes the one write path.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from gitmem.cache.view import View
from gitmem.errors import Refused
from gitmem.model.doubt.citations import Citation, text_key
from gitmem.store.scope import Scope
from gitmem.store.write.draft import Draft
from gitmem.store.write.options import WriteOptions

_OPEN: ContextVar[tuple[Scope, ...]] = ContextVar("transactions", default=())


@contextmanager
def transaction(scope: Scope, options: WriteOptions) -> Iterator[list[str]]:
    """Make the block's writes one commit, and yield a list that gets the commit's warnings.

    A transaction within another is part of the outer one, and is taken back alone if it raises.
    """
    store, warnings = scope.store, list[str]()
    scope.check_write(options)
    with store.locked(purpose=f"a transaction by {options.actor.client}"), store.lock.threads.in_transaction():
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
                citations = scope.read(lambda view: _citations_since(view, start))
        finally:
            _OPEN.reset(outer)

        def change(draft: Draft) -> None:
            draft.merge(before, after)
            kept = {text_key(fact.text) for entity in after.values() for fact in entity.facts}
            draft.citations += [citation for citation in citations if citation.fact in kept]

        outcome = scope.write("transaction", options, change)
        warnings += [*outcome.warnings, *map(str, outcome.decisions)]


def _citations_since(view: View, start: str | None) -> list[Citation]:
    """List what the block's facts cite, each as its latest write left it."""
    written = reversed(list(view.history.select(below=view.history.depth(start))))
    decoded = (Citation.decode(text) for entry in written for text in entry.message.citations)
    return list({citation.fact: citation for citation in decoded if citation}.values())


def check_not_anothers(scope: Scope) -> None:
    """Refuse if another task of this thread has a transaction open, as a task cannot wait for it like a thread."""
    with scope.store.lock.threads:
        if scope.cache.in_transaction and scope not in _OPEN.get():  # its rollback would take this task's write too
            raise Refused("Another task has a transaction open on this scope.", "Do not await within a transaction.")

"""Mending files among the store's refs that are not gitmem's, such as a cloud folder's conflict copy of a branch."""

from contextlib import suppress

from gitmem.errors import StoreError
from gitmem.git.refs import SCOPES
from gitmem.memory.repair.salvage import set_aside
from gitmem.store.store import Store


def describe(store: Store, ref: str) -> str:
    return f"{store.repo.git_dir / ref} is ignored: it has a name like that of a file sync program's conflict copy."


def mend(store: Store, ref: str) -> None:
    """Merge the copy of a branch into its scope, since it may hold another machine's writes, and set it aside."""
    commit = None
    with suppress(StoreError):  # it is not a ref at all
        commit = store.repo.refs.get(ref)
    owners = [name for name in store.scopes() if ref.startswith(SCOPES + name)]
    if owners and commit and commit in store.repo.objects:
        scope = store.scope(max(owners, key=len))
        if scope.read(lambda view: view.ancestry.bases([view.tip or commit], [commit])):
            scope.take_in(commit)
    with store.locked():
        set_aside(store, store.repo.git_dir / ref)
        store.repo.refs.set(ref, None)  # stock git may have packed it

"""The scopes that are read beside the one in use. Only the store's own settings name them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from gitmem.cache.view import View
from gitmem.errors import GitmemError
from gitmem.git.remote.config import carriers
from gitmem.model.paths import is_ref_name
from gitmem.model.text import quote
from gitmem.store.grant import FULL_GRANT, Grant
from gitmem.store.scope import Scope
from gitmem.store.store import Store

T = TypeVar("T")


class Roles(NamedTuple):
    """Says which scope an agent should save what in."""

    own: str  # the session's
    is_shared: bool
    personal: str | None  # the user's own scope, where that is another
    is_personal_synced: bool = False

    @property
    def advice(self) -> str:
        """Return one sentence, which is short because it must fit in the opening of a server's instructions."""
        own = f"Use scope {quote(self.own)}" + (" (others read it)" if self.is_shared else "")
        if not self.personal:
            return f"{own}."
        return f"{own} for this project, {quote(self.personal)} for the user's preferences."


def roles_of(store: Store, scope: Scope, grant: Grant = FULL_GRANT) -> Roles:
    """Work out the roles. A scope counts as shared if a remote carries it, or a team server's token is in use."""
    personal = next(filter(is_ref_name, store.settings.scopes("scope.also")), None)
    if personal and (personal == scope.name or not grant.allows(personal)):
        personal = None
    with store.in_use():
        is_shared = bool(carriers(store.repo, scope.name) or grant.name)
        return Roles(scope.name, is_shared, personal, bool(personal and (carriers(store.repo, personal) or grant.name)))


def scopes_beside(store: Store, first: Scope, grant: Grant = FULL_GRANT) -> list[Scope]:
    """Open the other scopes that scope.also lists and the grant allows. They may be empty, but not deleted."""
    found = []
    for name in dict.fromkeys(store.settings.scopes("scope.also")):
        with suppress(GitmemError):  # a bad name, or a scope that cannot be read, must not cost the others
            if name != first.name and grant.allows(name):
                scope = store.scope(name)
                if scope.tip is None or not scope.is_deleted:
                    found.append(scope)
    return found


def read_together(scopes: Sequence[Scope], query: Callable[[list[View]], T], keep: bool = False) -> T:
    """Run `query` with a view of each scope, in the same order."""
    views: dict[str, View] = {}

    def opening(waiting: list[Scope]) -> T:
        if not waiting:
            return query([views[scope.name] for scope in scopes])

        def go_on(view: View) -> T:
            views[view.scope] = view
            return opening(waiting[1:])

        return waiting[0].read(go_on, keep)

    return opening(sorted(scopes, key=lambda scope: scope.name))  # or two processes could wait for each other

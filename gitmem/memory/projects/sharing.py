"""Sharing a project's scope through a remote, and joining one that a teammate has shared."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import BadInput, NotFound, Refused
from gitmem.memory import remotes
from gitmem.memory.projects import claims
from gitmem.memory.projects.project import PROJECT_FILE, Project
from gitmem.model.address import repository_key, without_login
from gitmem.model.remote import Remote
from gitmem.model.text import quote
from gitmem.store.scope import Scope, reads
from gitmem.store.store import Store


class Plan(NamedTuple):
    """Says what sharing or joining would do. Making one changes nothing and uses no network."""

    scope: Scope
    remote: Remote  # as it will be
    before: Remote | None  # as it is, if the store has it
    replaced: Remote | None  # the project's former address, which will stop carrying the scope
    other_carriers: list[Remote]  # they get the scope too
    also_synced: list[Remote]  # further ones that background sync would begin to cover
    project: Project


class Exposed(NamedTuple):
    entities: int
    facts: int  # confirmed and working
    hidden: int  # tentative and retracted
    commits: int


def plan_share(store: Store, project: Project, url: str | None, scope: str | None, is_named: bool) -> Plan:
    """Plan to share this scope, or else the project's, through `url` or else the code's origin.

    `is_named` says that the user gave the scope with this very command, and so means it.
    """
    file, checkout = project.own_file, project.checkout
    if not (checkout or file):
        raise NotFound("This folder is in no project.", "Run it in a git repository, or use `gitmem remote add`.")
    chosen = store.scope(scope or (file.scope if file else claims.own_scope(store, project.repository, claim=False)))
    if url is None:
        url = without_login(checkout.origin) if checkout else ""
        if file and file.remote and file.scope == chosen.name and repository_key(file.remote) != repository_key(url):
            if project.awaits_joining(chosen):
                hint = "`gitmem join` takes part in that. `gitmem share URL` moves it."
                raise Refused(f"{PROJECT_FILE} says that this project's memory is shared elsewhere.", hint)
            url = file.remote
        if not url:
            raise BadInput("This project has no origin to share through.", "Give an address: gitmem share URL")
    return _plan(store, project, chosen, url, is_named)


def plan_join(store: Store, project: Project, scope: str | None) -> Plan:
    """Plan to take part in the shared memory that the project's file names. `scope` only confirms the file's."""
    file, origin = project.own_file, project.checkout.origin if project.checkout else ""
    if not (file and file.remote):
        raise NotFound(
            f"No {PROJECT_FILE} here names a shared memory.",
            "Pull the code, if a teammate has shared one. `gitmem share` starts one.",
        )
    chosen = store.scope(file.scope)
    if scope is not None and store.scope(scope) is not chosen:
        raise BadInput(f"This project's shared scope is {quote(file.scope)}.", "Leave out --scope.")
    # Each person reaches the code's own repository in their own way, by SSH or HTTPS.
    url = without_login(origin) if origin and repository_key(origin) == repository_key(file.remote) else file.remote
    return _plan(store, project, chosen, url, is_named=scope is not None)


@reads
def exposed(view: View) -> Exposed:
    """Count what a remote's readers would see of a scope."""
    census = view.search.census()
    facts = census.get("confirmed", 0) + census.get("working", 0)
    hidden = census.get("tentative", 0) + census.get("retracted", 0)
    return Exposed(view.graph.size(), facts, hidden, sum(1 for _ in view.history.select()))


@contextmanager
def connecting(store: Store, plan: Plan) -> Iterator[None]:
    """Have the remote carry the scope for a first exchange. If that succeeds, turn on the rest; else take it back."""
    name = plan.remote.name
    if plan.before is None:
        remotes.add_remote(store, name, plan.remote.url, [plan.scope.name])
    elif plan.before != plan.remote:
        remotes.set_scopes(store, name, plan.remote.scopes)
    try:
        yield
    except BaseException:
        if plan.before is None:
            remotes.remove_remote(store, name)
        elif plan.before != plan.remote:
            remotes.set_scopes(store, name, plan.before.scopes)
        raise
    with store.locked():
        store.settings.set("sync.auto", "on")
    if plan.replaced:
        remotes.set_scopes(store, plan.replaced.name, plan.replaced.scopes, drop=[plan.scope.name])
    claims.reserve(store, plan.project.repository, plan.scope.name)


def _plan(store: Store, project: Project, scope: Scope, url: str, is_named: bool) -> Plan:
    url, known = remotes.checked_url(url), remotes.list_remotes(store)
    same = [remote for remote in known if repository_key(remote.url) == repository_key(url)]
    before = next((remote for remote in same if remote.carries(scope.name) or remote.url == url), None)
    _check_scope(store, project, scope, is_named or any(remote.carries(scope.name) for remote in same))
    if before is None:
        taken = {remote.name.lower() for remote in known}
        names = itertools.chain(["team"], (f"team-{number}" for number in itertools.count(2)))
        remote = Remote(next(name for name in names if name not in taken), url, (scope.name,))
    else:
        remote = before if before.carries(scope.name) else before._replace(scopes=(*before.scopes, scope.name))
    others = [one for one in known if one.name != remote.name]
    file, carrying = project.own_file, [one for one in others if one.carries(scope.name)]
    former = repository_key(file.remote) if file and file.remote else None
    replaced = next((one for one in carrying if scope.name in one.scopes and repository_key(one.url) == former), None)
    further = (one for one in known if one not in carrying and set(one.scopes) - {scope.name})
    woken = [] if store.settings.is_on("sync.auto") else list(further)
    return Plan(scope, remote, before, replaced, [one for one in carrying if one != replaced], woken, project)


def _check_scope(store: Store, project: Project, scope: Scope, is_meant: bool) -> None:
    """Refuse the person's own scope, and another project's unless they mean it. A project's file can name either."""
    if scope.name in store.settings.read_everywhere():
        raise Refused(
            f"{quote(scope.name)} is your own scope, or one that every project reads, so no project may share it.",
            f"Name another in {PROJECT_FILE} or with --scope. `gitmem remote add` gives any scope a remote.",
        )
    if scope.tip:
        scope.require()
    if not is_meant and (others := claims.other_users(store, project.repository, scope.name)):
        raise Refused(
            f"{quote(scope.name)} holds another project's memory, which would be sent: {', '.join(others)}",
            f"If that is meant, add --scope {scope.name}",
        )

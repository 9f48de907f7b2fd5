"""Sharing a project's scope through a remote, and joining one that a teammate has shared."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import BadInput, NotFound, Refused
from gitmem.git.addresses import CodeRemote, is_with_the_code, key_of, resolved, without_alias
from gitmem.memory import remotes
from gitmem.memory.projects.claimant import name_of
from gitmem.memory.projects.folders import PROJECT_FILE
from gitmem.memory.projects.project import Project, agree, find_project
from gitmem.model.address import without_login
from gitmem.model.remote import AS_BRANCHES, AS_GUEST, Remote
from gitmem.model.text import quote
from gitmem.store.claims import ID_DIGITS, digest
from gitmem.store.scope import Scope, reads
from gitmem.store.store import Store


class SharingPlan(NamedTuple):
    """Says what sharing or joining would do. Making one changes nothing and uses no network."""

    scope: Scope
    remote: Remote  # as it will be
    before: Remote | None  # as it is, if the store has it
    replaced: Remote | None  # the project's former address, which will stop carrying the scope
    other_carriers: list[Remote]  # they get the scope too
    project: Project
    is_code_remote: bool  # the remote is one of the code's

    @property
    def file(self) -> Path:
        """Return the project's file in this checkout, where it can be committed."""
        project = self.project
        path = project.own_file.path if project.own_file else None
        if path and path.is_relative_to(project.top):
            return path
        return project.top / (path.relative_to(project.claimant.top) if path else PROJECT_FILE)

    @property
    def public_url(self) -> str:
        """Return the address as teammates can use it, without this person's login or SSH alias."""
        return without_login(without_alias(self.remote.url))


class Stopped(NamedTuple):
    left: list[tuple[Remote, int]]  # each with the number of commits that it had yet to be sent
    still_carrying: list[Remote]


class Exposed(NamedTuple):
    entities: int
    facts: int  # confirmed and pinned
    hidden: int  # tentative and retracted
    commits: int


def plan_share(
    store: Store, project: Project | None, url: str | None, scope: str | None, is_named: bool, as_branch: bool
) -> SharingPlan:
    """Plan to share this scope, or else the project's, through `url` or else the code's origin.

    `is_named` says that the user gave the scope with this very command, and so means it.
    """
    if project is None:
        raise NotFound("This folder is in no project.", "Run it in a git repository, or use `gitmem remote add`.")
    file, chosen = project.own_file, store.scope(scope or project.own_scope)
    address = project.claimant.remotes.get("origin") if url is None else _address(project, url)
    if url is None and file and file.remote and file.scope == chosen.name:
        is_elsewhere = address is None or key_of(file.remote) not in {address.key, *project.claimant.former_remotes()}
        if is_elsewhere and project.awaits_joining:
            hint = "`gitmem join` takes part in that. `gitmem share URL` moves it."
            raise Refused(f"{PROJECT_FILE} says that this project's memory is shared elsewhere.", hint)
        address = _address(project, file.remote) if is_elsewhere else address
    if address is None:
        raise BadInput("This project has no origin to share through.", "Give an address: gitmem share URL")
    plan = _plan(store, project, chosen, address, is_named, as_branch)
    return plan if url else _marked_if_foreign(plan)


def plan_join(store: Store, project: Project | None, scope: str | None) -> SharingPlan:
    """Plan to take part in the shared memory that the project's file names. `scope` only confirms the file's."""
    file = project.own_file if project else None
    if not (project and file and file.remote):
        raise NotFound(
            f"No {PROJECT_FILE} here names a shared memory.",
            "Pull the code, if a teammate has shared one. `gitmem share` starts one.",
        )
    chosen = store.scope(file.scope)
    if scope is not None and store.scope(scope) is not chosen:
        raise BadInput(f"This project's shared scope is {quote(file.scope)}.", "Leave out --scope.")
    # Each person reaches the code's own repository in their own way, as by SSH or HTTPS.
    own = _code_remote(project, file.remote)
    address = own or _address(project, file.remote)
    return _marked_if_foreign(_plan(store, project, chosen, address, scope is not None, as_branch=False))


def stop(store: Store, scope: Scope) -> Stopped:
    """Have no remote carry the scope by its name. One that carries every scope is a backup, and goes on."""
    carrying = [remote for remote in remotes.list_remotes(store) if remote.carries(scope.name)]
    sharing = [remote for remote in carrying if scope.name in remote.scopes]
    if not sharing:
        cause = f"{quote(scope.name)} is not shared"
        if not carrying:
            raise NotFound(f"{cause}.", "`gitmem status` shows each scope's remotes.")
        hint = f"`gitmem remote set {carrying[0].name} --drop {scope.name}` has that leave it out."
        raise NotFound(f"{cause}, apart from a remote that carries every scope.", hint)
    unsent = {one.remote: one.ahead for one in remotes.sync_status(scope)}
    for remote in sharing:
        _stop_carrying(store, remote, scope.name)
    return Stopped([(one, unsent[one.name]) for one in sharing], [one for one in carrying if one not in sharing])


def _stop_carrying(store: Store, remote: Remote, scope: str) -> None:
    if remote.scopes == (scope,):
        remotes.remove_remote(store, remote.name)
    else:
        remotes.put_remote(store, remote._replace(scopes=tuple(one for one in remote.scopes if one != scope)))


def readers_elsewhere(store: Store, project: Project, scope: str) -> list[str]:
    """List the addresses through which a scope is shared, apart from the project's origin and backups of all scopes."""
    sharing = (remote for remote in remotes.list_remotes(store) if scope in remote.scopes)
    return [remote.url for remote in sharing if key_of(remote.url) != project.claimant.origin]


@reads
def exposed(view: View) -> Exposed:
    """Count what a remote's readers would see of a scope."""
    census = view.search.census()
    facts = census.get("confirmed", 0) + census.get("working", 0)
    hidden = census.get("tentative", 0) + census.get("retracted", 0)
    return Exposed(view.graph.size(), facts, hidden, sum(1 for _ in view.history.select()))


@contextmanager
def connecting(store: Store, plan: SharingPlan) -> Iterator[None]:
    """Have the remote carry the scope for a first exchange. If that succeeds, turn on the rest; else take it back."""
    find_project(store, plan.project.top, per_project=True)  # recorded, so that the exchange has its git settings
    remotes.put_remote(store, plan.remote)
    try:
        yield
    except BaseException:
        if plan.before:
            remotes.put_remote(store, plan.before)
        else:
            remotes.remove_remote(store, plan.remote.name)
        raise
    remotes.put_remote(store, plan.remote._replace(shared=tuple(sorted({*plan.remote.shared, plan.scope.name}))))
    if plan.replaced:
        _stop_carrying(store, plan.replaced, plan.scope.name)
    agree(plan.project, plan.scope.name, by_file=True)


def _address(project: Project, written: str) -> CodeRemote:
    """Read an address as git would in the project. A user's name in it stays, as some hosts need that."""
    written = remotes.checked_url(written)
    address = resolved(project.top, project.checkout, written)
    if without_login(written) == address.url == address.push_url:
        return address._replace(url=written, push_url=written)
    return address


def _code_remote(project: Project, url: str) -> CodeRemote | None:
    """Find the code's remote that leads to the same repository, the origin first."""
    known = sorted(project.claimant.remotes.values(), key=lambda remote: remote.name != "origin")
    return next((remote for remote in known if remote.key == key_of(url)), None)


def _plan(
    store: Store, project: Project, scope: Scope, address: CodeRemote, is_named: bool, as_branch: bool
) -> SharingPlan:
    url, known = remotes.checked_url(address.url), remotes.list_remotes(store)
    same = [remote for remote in known if key_of(remote.url) == address.key]
    before = next((remote for remote in same if remote.carries(scope.name) or remote.url == url), None)
    _check_scope(store, project, scope, is_named)
    remote = before or Remote(_free_name(known), url, ())
    file = project.own_file
    # A fork may have no remote for the repository that its file names, but the scope is then named after that.
    is_code_remote = _code_remote(project, url) is not None or scope.name == name_of(address.key)
    remote = remote._replace(
        url=url,
        scopes=remote.scopes if remote.carries(scope.name) else (*remote.scopes, scope.name),
        prefix=AS_GUEST if is_code_remote and not as_branch else AS_BRANCHES,
        push_url="" if address.push_url == address.url else address.push_url,
        project=project.id,
        is_foreign=False,
        is_of_0_2=False,
    )
    carrying = [one for one in known if one.name != remote.name and one.carries(scope.name)]
    former = project.claimant.former_remotes() | ({key_of(file.remote)} if file and file.remote else set())
    by_name = (one for one in carrying if scope.name in one.scopes)
    replaced = next((one for one in by_name if one.project == project.id or key_of(one.url) in former), None)
    other_carriers = [one for one in carrying if one != replaced]
    return SharingPlan(scope, remote, before, replaced, other_carriers, project, is_code_remote)


def _marked_if_foreign(plan: SharingPlan) -> SharingPlan:
    """Mark an address that the person has not typed, unless they have given it before or it is on the code's host."""
    url, before = plan.remote.url, plan.before
    is_typed = before and before.url == url and not (before.is_foreign or before.is_of_0_2)
    is_foreign = not (is_typed or is_with_the_code(url, plan.project.claimant.remotes))
    return plan._replace(remote=plan.remote._replace(is_foreign=is_foreign))


def _free_name(known: list[Remote]) -> str:
    taken = {remote.name.lower() for remote in known}
    names = itertools.chain(["team"], (f"team-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)


def _check_scope(store: Store, project: Project, scope: Scope, is_named: bool) -> None:
    """Refuse the person's own scope, and another project's unless they mean it. A project's file can name either."""
    if scope.name in store.settings.read_everywhere():
        raise Refused(
            f"{quote(scope.name)} is your own scope, or one that every project reads, so no project may share it.",
            f"Name another in {PROJECT_FILE} or with --scope. `gitmem remote add` gives any scope a remote.",
        )
    if scope.tip:
        scope.require()
    is_shared_already = scope.name == project.scope and bool(project.file and project.file.remote)
    if is_named or (is_shared_already and not project.awaits_joining):
        return
    if others := project.claimant.other_users(scope.name) or _users_on_other_machines(project, scope):
        raise Refused(
            f"{quote(scope.name)} holds another project's memory, which would be sent: {', '.join(others)}",
            f"If that is meant, add --scope {scope.name}",
        )


def _users_on_other_machines(project: Project, scope: Scope) -> list[str]:
    """Describe the project that a scope records as its own, if that is none of this checkout's repositories."""
    claimant, made_for = project.claimant, scope.made_for()
    keys = {claimant.marker, *(remote.key for remote in claimant.remotes.values()), *claimant.former_remotes()}
    is_ours = scope.name == project.scope or made_for & {digest(key, ID_DIGITS) for key in keys}
    return ["one on another of your machines"] if made_for and not is_ours else []

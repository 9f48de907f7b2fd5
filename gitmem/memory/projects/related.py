"""The scopes that may belong with a project, though gitmem keeps them apart, each with the command that joins them."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.memory.projects.claimant import Claimant, name_of
from gitmem.memory.projects.folders import PROJECT_FILE, code_checkout, commits_in
from gitmem.memory.projects.project import Project
from gitmem.model.text import quote
from gitmem.store.claims import Claim
from gitmem.store.store import Store

_MOST = 2


class Pointer(NamedTuple):
    scope: str
    says: str
    command: str

    def __str__(self) -> str:
        return f"{self.says} To change that: `{self.command}`"


def pointers(store: Store, project: Project) -> list[Pointer]:
    """List what a person may want to join this project with. Once they have chosen its scope, no other is offered."""
    found: dict[str, Pointer] = {}
    for pointer in _pointers(store, project):
        found.setdefault(pointer.scope, pointer)
    return list(found.values())[:_MOST]


def _pointers(store: Store, project: Project) -> Iterator[Pointer]:
    file, claimant = project.file, project.claimant
    is_declined = file and project.by not in ("file", "choice")
    is_used = file and is_declined and claimant.other_users(file.scope)
    if file and project.awaits_joining and not is_used and (is_declined or project.scope == file.scope):
        yield Pointer(file.scope, "This project has shared memory that this machine does not sync.", "gitmem join")
    elif file and is_declined:
        yield _to_use(file.scope, f"{PROJECT_FILE} names the scope {quote(file.scope)}, which is not this project's.")
    if project.by in ("file", "choice"):
        for scope in (claim.scope for claim in claimant.ours if not (claim.by_file or claim.is_agreed)):
            if _has_memory(store, project, scope) and not _is_merged(store, scope, project.scope):
                command = f"gitmem scope merge {shlex.quote(scope)} --into {shlex.quote(project.scope)}"
                yield Pointer(scope, f"What this project saved earlier is still in the scope {quote(scope)}.", command)
    elif project.by != "default":
        for scope, how in _related(claimant):
            if _has_memory(store, project, scope):
                yield _to_use(scope, f"The scope {quote(scope)} {how}, and is kept apart.")


def _to_use(scope: str, says: str) -> Pointer:
    return Pointer(scope, says, f"gitmem scope use {shlex.quote(scope)}")


def _related(claimant: Claimant) -> Iterator[tuple[str, str]]:
    """Yield each scope that something ties to this project, with what that is, the strongest tie first."""
    claims, keys = claimant.claims, {remote.key for remote in claimant.remotes.values()}
    yield from ((one.scope, "was this checkout's") for one in claims if one.former_marker == claimant.marker)
    for claim in claims:
        if keys & {claim.origin, *claim.remotes, claim.place.lower().replace("\\", "/")}:
            yield claim.scope, "belongs to a checkout with a remote in common"
    yield from ((one.scope, "belongs to a checkout with commits in common") for one in _with_common_commits(claimant))
    if claimant.checkout:
        outer = code_checkout(claimant.top.parent)
        around = [claim for claim in claims if claim.folder in (str(claimant.top), outer and str(outer.git_dir))]
    else:
        around = [claim for claim in claims if claim.folder == claim.place and claimant.top.is_relative_to(claim.place)]
    for claim in around:
        is_same_path = Path(claim.place) == claimant.top
        yield claim.scope, "belongs to an earlier folder at this path" if is_same_path else "is the enclosing project's"
    names = {name_of(claimant.top.name), name_of(claimant.origin.rpartition("/")[2]), name_of(claimant.origin)}
    in_use = {claim.scope for claim in claims if claim.is_there}
    for name in sorted(names.intersection(claimant.store.scopes()) - in_use):
        yield name, "has this project's name"  # as one that another machine has made, or whose folder has gone


def _with_common_commits(claimant: Claimant) -> list[Claim]:
    """List the claims whose commit this checkout has. A namesake that is ahead is asked for this one's instead."""
    git_dir = claimant.checkout.git_dir if claimant.checkout else None
    if git_dir is None:
        return []
    known = commits_in(git_dir, {claim.commit for claim in claimant.others})
    own, name = {claim.commit for claim in claimant.ours}, claimant.origin.rpartition("/")[2]
    return [
        claim
        for claim in claimant.others
        if claim.commit in known
        or (name and claim.folder and claim.origin.endswith(f"/{name}") and commits_in(Path(claim.folder), own))
    ]


def _has_memory(store: Store, project: Project, name: str) -> bool:
    is_apart = name != project.scope and name not in store.settings.read_everywhere()
    return is_apart and name in store.scopes() and not store.scope(name).is_deleted


def _is_merged(store: Store, source: str, target: str) -> bool:
    """Say whether the target has been given all of the source, even if a person has since taken that back."""
    tip = store.scope(source).tip or ""

    def query(view: View) -> bool:
        return tip in view.history or any(one.message.copied == tip for one in view.history.select(op="merge"))

    return bool(store.scope(target).tip) and store.scope(target).read(query)

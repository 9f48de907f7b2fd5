"""Which project a folder belongs to, and which scope that has. Every part of gitmem asks `find_project`."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from gitmem.errors import GitmemError, Refused
from gitmem.git.addresses import key_of
from gitmem.git.checkouts.discovery import Checkout
from gitmem.git.remote.config import carriers
from gitmem.memory.projects.claimant import Claimant
from gitmem.memory.projects.folders import ProjectFile, can_be_project, code_checkout, project_file
from gitmem.model.text import quote
from gitmem.store.claims import ID_DIGITS, Claim, digest, read_claims, stamp_of
from gitmem.store.scope import Scope
from gitmem.store.settings import DEFAULT_SCOPE
from gitmem.store.store import Store

_LOCK_SECONDS = 2  # a server's start is waiting
NO_PROJECT = "0"  # the digest for folders that are in none

Reason = Literal["file", "choice", "repository", "folder", "default"]


class Project(NamedTuple):
    top: Path  # of the working tree that was asked about, or of the folder with no git
    checkout: Checkout | None
    file: ProjectFile | None  # the one that reaches here, whether or not it decides
    scope: str
    by: Reason  # "default" is main, with scope.per_project off
    claimant: Claimant

    @property
    def id(self) -> str:
        """Return what is the same in all the project's checkouts, wherever they move."""
        return self.claimant.project_id

    @property
    def own_file(self) -> ProjectFile | None:
        """Return the file, unless it lies outside the repository and so may be another one's."""
        return None if self.file and self.checkout and not self.file.is_in(self.checkout) else self.file

    @property
    def own_scope(self) -> str:
        """Return the scope, unless it is that of a file outside the repository, which reaches others too."""
        return self.claimant.own_scope() if self.by == "file" and not self.own_file else self.scope

    @property
    def awaits_joining(self) -> bool:
        """Say whether the file names a shared memory, which this project does not sync with yet."""
        if not (self.file and self.file.remote):
            return False
        known = (key_of(remote.url) for remote in carriers(self.claimant.store.repo, self.file.scope))
        return self.scope != self.file.scope or key_of(self.file.remote) not in known


def find_project(
    store: Store, place: str | Path, *, starts: bool = False, records: bool = True, per_project: bool | None = None
) -> Project | None:
    """Return the project that holds this folder, or None if it is in none or does not exist.

    A folder with no git is a project once an agent `starts` there. With `records`, the store notes that the project
    has its scope, which then stays that project's alone. `per_project` overrides the setting.
    """
    per_project = store.settings.is_on("scope.per_project") if per_project is None else per_project
    try:
        folder = Path(place).resolve(strict=True)
    except (OSError, ValueError, RuntimeError):
        return None
    checkout = code_checkout(folder)
    file = project_file(folder, checkout, per_project)
    top = checkout.top if checkout else file.path.parent if file else _plain_top(store, folder, starts and per_project)
    if top is None:
        return None
    project = _decide(Claimant(store, top, checkout), top, file, per_project)
    if records and project.by != "default" and _claim_of(project) not in project.claimant.ours:
        try:
            with store.locked(None if store.is_hurried else _LOCK_SECONDS):
                claimant = Claimant(store, top, checkout)  # another process may have been first
                claimant.mark()
                project = _decide(claimant, top, file, per_project)
                claimant.record(_claim_of(project))
        except GitmemError:  # the store is busy or read-only, so the marker alone keeps the name until next time
            project.claimant.mark()
    return project


def project_digest(store: Store, places: Sequence[str]) -> str:
    """Return what the reflog calls the project of the first of these folders that is in one.

    A part of a repository that has a .gitmem.toml of its own counts as another project.
    """
    for place in places:
        with suppress(GitmemError):  # its .gitmem.toml is damaged
            if (project := find_project(store, place, records=False)) and project.by != "default":
                is_part = project.by == "file" and project.file and project.top in project.file.path.parent.parents
                return digest(f"{project.id} {project.scope}", ID_DIGITS) if is_part else project.id
    return NO_PROJECT if places else ""


def project_using(store: Store, scope: str, places: Sequence[str]) -> Project | None:
    """Find a project on this machine that has this scope: the one of these places, or else any other."""
    known = (claim.place for claim in read_claims(store.repo) if claim.scope == scope and claim.is_there)
    for place in chain(places, known):
        with suppress(GitmemError):  # a hook gives nothing in a project whose file is damaged
            if (project := find_project(store, place, records=False)) and project.scope == scope:
                return project
    return None


def agree(project: Project, scope: str, by_file: bool) -> None:
    """Record a person's word that the project uses this scope: whenever its file names it, or else in this checkout."""
    store = project.claimant.store
    if not by_file and project.by == "file" and project.file and project.scope != scope:
        raise Refused(f"{project.file.path} names the scope {quote(project.scope)}.", "Change that file instead.")
    with store.locked():
        claimant = Claimant(store, project.top, project.checkout)
        claimant.mark()
        claimant.record(claimant.claim(store.scope(scope).name, by_file, is_agreed=True))


def claim_if_own(store: Store, name: str, places: Sequence[str]) -> None:
    """Record that the project here has a scope which is about to be made by name, if it would get that name anyway."""
    for place in places:
        with suppress(GitmemError):  # a named scope does not depend on the project's files
            if (project := find_project(store, place, records=False)) and project.scope == name:
                find_project(store, place)


def ownership_test(store: Store, name: str, places: Sequence[str]) -> Callable[[Scope], bool]:
    """Make the test that a server's project has not lost its scope, as it does if that is then created elsewhere."""

    def claims() -> set[str]:
        return {claim.project_id for claim in read_claims(store.repo) if claim.scope == name}

    waiting = set() if store.scope(name).tip else claims()

    def test(scope: Scope) -> bool:
        if waiting and scope.name == name and scope.tip:
            projects = (find_project(store, place) for place in places)
            if not (waiting <= claims() or any(project and project.scope == name for project in projects)):
                return False
            waiting.clear()
        return True

    return test


def places_of(store: Store, project_id: str) -> list[Path]:
    """List the folders in which a project is now."""
    return [Path(claim.place) for claim in read_claims(store.repo) if claim.project == project_id and claim.is_there]


def _decide(claimant: Claimant, top: Path, file: ProjectFile | None, per_project: bool) -> Project:
    by: Reason
    if file and claimant.accepts(file):
        scope, by = file.scope, "file"
    elif chosen := claimant.chosen_scope():
        scope, by = chosen, "choice"
    elif per_project or file:
        scope, by = claimant.own_scope(), "repository" if claimant.checkout else "folder"
    else:
        scope, by = DEFAULT_SCOPE, "default"
    return Project(top, claimant.checkout, file, scope, by, claimant)


def _claim_of(project: Project) -> Claim:
    claimant, file = project.claimant, project.file if project.by == "file" else None
    claim = claimant.claim(project.scope, bool(file), project.by == "choice")
    known = next((one for one in claimant.ours if (one.scope, one.by_file) == (claim.scope, True)), None)
    if known or not file:
        return claim._replace(is_unvouched=bool(file and known and known.is_unvouched))
    is_vouched = project.scope == claimant.own_scope() or project.scope in claimant.store.scopes()
    return claim._replace(is_unvouched=not (is_vouched or file.was_written_here(project.checkout)))


def _plain_top(store: Store, folder: Path, starts: bool) -> Path | None:
    """Return the top of the project with no git: where an agent starts, else the nearest folder where one has."""
    if starts:
        return folder if can_be_project(folder) else None
    with suppress(OSError):
        if stamps := {claim.marker for claim in read_claims(store.repo) if claim.folder == claim.place}:
            return next((one for one in (folder, *folder.parents) if stamp_of(one) in stamps), None)
    return None

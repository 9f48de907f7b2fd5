"""The project that a folder is in: its code repository and its .gitmem.toml."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gitmem.errors import BadInput
from gitmem.git.discovery import Checkout, enclosing_checkout
from gitmem.git.remote.config import carriers
from gitmem.model.address import is_path, repository_key
from gitmem.model.text import encoding_of, nfc
from gitmem.store.scope import Scope

PROJECT_FILE = ".gitmem.toml"

_MOST_BYTES = 1 << 20


class ProjectFile(NamedTuple):
    """A project's file may come from anyone, so it can only name a scope and suggest a remote."""

    path: Path
    scope: str
    remote: str  # empty if the project has no shared memory


class Project(NamedTuple):
    folder: Path  # the one that was asked about
    checkout: Checkout | None
    file: ProjectFile | None

    @property
    def own_file(self) -> ProjectFile | None:
        """Return the file, unless it lies outside the repository and so may be another one's."""
        tops = [self.checkout.top, self.checkout.main] if self.checkout else []
        return None if self.file and tops and not any(map(self.file.path.is_relative_to, tops)) else self.file

    @property
    def repository(self) -> Checkout:
        """Return the checkout or, for a folder that is no git repository, a stand-in that is known by its path."""
        top = self.file.path.parent if self.file else self.folder
        return self.checkout or Checkout(top, top, None, "")

    def awaits_joining(self, scope: Scope) -> bool:
        """Say whether the file names a remote for this scope, which the store does not yet sync it with."""
        if not (self.file and self.file.remote and self.file.scope == scope.name):
            return False
        known = (repository_key(remote.url) for remote in carriers(scope.store.repo, scope.name))
        return repository_key(self.file.remote) not in known


def find_project(place: str, per_project: bool = False) -> Project:
    """Look at a folder and those above it. A repository in the home folder, as for dotfiles, is no project.

    With `per_project`, or if it names a remote, another project's file does not reach a repository inside that one.
    """
    try:
        folder = Path(place).resolve()
    except (OSError, ValueError):
        return Project(Path(place), None, None)
    checkout = code_checkout(folder)
    path = next(filter(os.path.isfile, (one / PROJECT_FILE for one in _nearest_first(folder, checkout))), None)
    project = Project(folder, checkout, _read(path) if path else None)
    if (file := project.file) and not project.own_file and (per_project or file.remote):
        outer = enclosing_checkout(file.path.parent)
        if _is_home(file.path.parent) or (outer and not _is_home(outer.top)):
            return project._replace(file=None)
    return project


def code_checkout(folder: Path) -> Checkout | None:
    """Find the checkout that holds this resolved folder, unless it is a store or the home folder."""
    checkout = enclosing_checkout(folder)
    return None if checkout is None or checkout.is_store or _is_home(checkout.top) else checkout


def _is_home(folder: Path) -> bool:
    return str(folder) == os.path.realpath(os.path.expanduser("~"))


def _nearest_first(folder: Path, checkout: Checkout | None) -> Iterator[Path]:
    """Yield the folders whose file would count. A worktree's branch may lack the one that the main checkout has."""
    upwards = [folder, *folder.parents]
    if checkout is None or checkout.main == checkout.top:
        yield from upwards
        return
    inside = upwards[: upwards.index(checkout.top) + 1]
    yield from inside
    yield from (checkout.main / one.relative_to(checkout.top) for one in inside)
    yield from (*checkout.top.parents, *checkout.main.parents)


def _read(path: Path) -> ProjectFile:
    import tomllib

    hint = 'It should hold a line such as: scope = "project-a"'
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise ValueError("it is larger than 1 MiB")
        data = path.read_bytes()
        values = tomllib.loads(data.decode(encoding_of(data)).replace("\r\n", "\n").replace("\r", "\n"))
    except (OSError, ValueError, RecursionError) as error:
        raise BadInput(f"{path} cannot be read: {error}", hint) from None
    scope, remote = values.get("scope"), values.get("remote")
    if not isinstance(scope, str) or not scope.strip():
        raise BadInput(f"{path} names no scope.", hint)
    remote = remote.strip() if isinstance(remote, str) else ""
    if remote and is_path(remote):
        remote = os.path.normpath(path.parent / os.path.expanduser(remote.replace("\0", "")))
    return ProjectFile(path, nfc(scope.strip()), remote)

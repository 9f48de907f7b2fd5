"""What lies in and above a folder: its code repository, and the .gitmem.toml that reaches it."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from gitmem.errors import BadInput, GitmemError
from gitmem.git.checkouts.discovery import Checkout, enclosing_checkout
from gitmem.git.objects import Objects
from gitmem.model.address import is_path
from gitmem.model.paths import check_ref_name
from gitmem.model.text import encoding_of, nfc

PROJECT_FILE = ".gitmem.toml"

_MOST_BYTES = 64 * 1024
_HINT = 'It should hold a line such as: scope = "project-a"'
_SAVING_SECONDS = 2
_MOST_DOTS = 1000  # tomllib's memory grows with the square of a dotted key's length


class ProjectFile(NamedTuple):
    """A project's file may come from anyone, so it can only suggest a scope and a remote."""

    path: Path
    scope: str
    remote: str  # empty if the project has no shared memory

    def is_in(self, checkout: Checkout) -> bool:
        return self.path.is_relative_to(checkout.top) or self.path.is_relative_to(checkout.main)

    def was_written_here(self, checkout: Checkout | None) -> bool:
        """Say whether it came neither from an archive, which keeps a file's old time, nor through git."""
        from gitmem.git.checkouts.checkout import may_be_tracked

        if (status := self.path.stat()).st_mtime < status.st_ctime - _SAVING_SECONDS:
            return False
        if checkout:
            for top in (checkout.top, checkout.main):
                if self.path.is_relative_to(top):
                    return not may_be_tracked(top, self.path.relative_to(top).as_posix())
        return os.name != "nt"  # there an archive can set all of a file's times


def code_checkout(folder: Path) -> Checkout | None:
    """Find the checkout that holds this resolved folder, unless it is a store or the home folder."""
    checkout = enclosing_checkout(folder)
    return None if checkout is None or checkout.is_store or checkout.top == _home() else checkout


def commits_in(git_dir: Path, commits: set[str]) -> set[str]:
    """Pick those of these commits that a code repository has. One that cannot be read has none."""
    with suppress(OSError, GitmemError), closing(Objects(git_dir / "objects", git_dir)) as objects:
        return {commit for commit in commits if commit and commit in objects}
    return set()


def can_be_project(folder: Path) -> bool:
    """Say whether a folder with no git can be a project. The home folder, one above it and one in a store cannot."""
    checkout = enclosing_checkout(folder)
    return not (_home().is_relative_to(folder) or folder == folder.parent or (checkout and checkout.is_store))


def project_file(folder: Path, checkout: Checkout | None, per_project: bool) -> ProjectFile | None:
    """Read the nearest .gitmem.toml.

    With `per_project`, or if it names a remote, the file of the home folder or of an outer repository does not reach a
    repository inside that.
    """
    path = next(filter(os.path.isfile, (one / PROJECT_FILE for one in _nearest_first(folder, checkout))), None)
    file = _read(path) if path else None
    if file and checkout and not file.is_in(checkout) and (per_project or file.remote):
        return None if file.path.parent == _home() or code_checkout(file.path.parent) else file
    return file


def _home() -> Path:
    return Path(os.path.realpath(os.path.expanduser("~")))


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
    try:
        with path.open("rb") as file:
            return parse_project_file(path, file.read(_MOST_BYTES + 1))
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error}", _HINT) from None


def parse_project_file(path: Path, data: bytes) -> ProjectFile:
    import tomllib

    try:
        if len(data) > _MOST_BYTES:
            raise ValueError(f"it is larger than {_MOST_BYTES >> 10} KiB")
        if data.count(b".") > _MOST_DOTS:
            raise ValueError(f"it has more than {_MOST_DOTS:,} dots")
        values = tomllib.loads(data.decode(encoding_of(data)).replace("\r\n", "\n").replace("\r", "\n"))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} cannot be read: {error}", _HINT) from None
    scope, remote = values.get("scope"), values.get("remote")
    if not isinstance(scope, str) or not scope.strip():
        raise BadInput(f"{path} names no scope.", _HINT)
    try:
        check_ref_name(scope := nfc(scope.strip()))
    except BadInput as error:
        raise BadInput(f"{path}: {error.cause}", error.hint) from None
    remote = remote.strip().replace("\0", "") if isinstance(remote, str) else ""
    if remote and is_path(remote):
        remote = os.path.normpath(path.parent / os.path.expanduser(remote))
    return ProjectFile(path, scope, remote)

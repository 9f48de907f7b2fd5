"""Branches. Moving one is the commit point of every write."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gitmem.disk.batch import Batch
from gitmem.disk.files import patiently, read_file, remove_file, replace_file
from gitmem.errors import StoreError
from gitmem.git import lockfiles
from gitmem.git.reflog import Reflog
from gitmem.model.paths import is_ref_name
from gitmem.model.text import nfc

if TYPE_CHECKING:
    from dulwich.repo import Repo

SCOPES = "refs/heads/gitmem/"
CHECKPOINTS = "refs/tags/gitmem/"


class Unconfirmed(StoreError):
    """A ref has moved, and syncing that has failed."""


def branch(scope: str) -> str:
    return SCOPES + scope


def checkpoints(scope: str) -> str:
    return f"{CHECKPOINTS}{scope}/"


def team_mark(scope: str) -> str:
    """Name the tag that tells the user's other machines that a scope is shared with a team.

    No checkpoint's name starts with a dash, so no release lists it as one, or passes it on to a code repository.
    """
    return f"{checkpoints(scope)}-shared-with-a-team"


def ref_content(commit: str) -> bytes:
    return f"{commit}\n".encode()


class Refs:
    def __init__(self, git_dir: Path, scratch: Path, repo: Callable[[], "Repo"]) -> None:
        self._git_dir = git_dir
        self._scratch = scratch
        self._repo = repo
        self.log = Reflog(git_dir, scratch)

    def get(self, ref: str) -> str | None:
        data = read_file(os.path.join(self._git_dir, ref))
        if data is None:
            return self._packed().get(ref)
        value = data.decode(errors="replace").strip()
        if len(value) != 40 or value.strip("0123456789abcdef"):
            raise StoreError(
                f"The branch file {self._git_dir / ref} is damaged.",
                "`gitmem doctor --fix` sets it to the newest commit that it can find.",
            )
        return value

    def names(self, prefix: str) -> list[str]:
        """List the refs directly under `prefix`, without the prefix, leaving out strays."""
        return list(filter(is_ref_name, self._listed(prefix)))

    def strays(self) -> list[str]:
        """List the refs among gitmem's that gitmem cannot have made, such as a cloud folder's copy of a branch."""
        scopes = self.names(SCOPES)
        folders = [SCOPES, *map(checkpoints, scopes)]
        folders += [
            f"refs/remotes/{remote.parent.name}/gitmem/" for remote in self._git_dir.glob("refs/remotes/*/gitmem")
        ]
        odd = {folder + name for folder in folders for name in self._listed(folder) if not is_ref_name(name)}
        return sorted(odd.difference(map(team_mark, scopes)))

    def _listed(self, prefix: str) -> list[str]:
        names: set[str] = set()
        with suppress(FileNotFoundError), os.scandir(self._git_dir / prefix) as entries:  # there are no loose refs
            files = (entry.name for entry in entries if entry.is_file() and not entry.name.endswith(".lock"))
            names = {file if file.isascii() else self._composed(prefix + file).removeprefix(prefix) for file in files}
        names.update(ref.removeprefix(prefix) for ref in self._packed() if ref.startswith(prefix))
        return sorted(name for name in names if "/" not in name)

    def all(self, skip_damaged: bool = False) -> dict[str, str]:
        """Return every ref's target, for stock git's refs too, but not for symbolic ones."""
        files = (path for path in (self._git_dir / "refs").rglob("*") if path.is_file() and path.suffix != ".lock")
        direct = (path for path in files if not (read_file(path) or b"").startswith(b"ref:"))
        loose = {self._composed(path.relative_to(self._git_dir).as_posix()) for path in direct}
        found = {}
        for ref in sorted({*loose, *self._packed()}):
            try:
                if target := self.get(ref):
                    found[ref] = target
            except StoreError:
                if not skip_damaged:
                    raise
        return found

    def swap(self, ref: str, old: str | None, new: str, action: str = "", batch: Batch | None = None) -> bool:
        """Durably move `ref` from `old` to `new`, and say whether it was at `old`. The caller holds the store's lock.

        With an `action`, the move goes into the reflog.
        """
        path = self._git_dir / ref
        lock = path.with_name(f"{path.name}.lock")
        moved = False
        try:
            with Batch.within(batch, self._scratch) as batch, ExitStack() as afterwards:
                afterwards.callback(batch.sync, durable=True)
                lockfiles.take(lock, ref_content(new), batch)
                try:
                    if self.get(ref) == old:
                        if action:
                            afterwards.enter_context(self.log.adding(ref, old, new, action, batch))
                        replace_file(lock, path)
                        moved = True
                finally:
                    if not moved:
                        remove_file(lock)
        except OSError as error:
            if not moved:
                raise
            raise Unconfirmed(
                f"The change is made, but the disk did not confirm it, so a power cut could undo it: {error.strerror}",
                "Check the disk.",
            ) from error
        return moved

    def set(self, ref: str, new: str | None) -> None:
        """Move a ref that only gitmem moves, or delete it if `new` is None. The caller holds the store's lock."""
        old = self.get(ref)
        if new and new != old:
            self.swap(ref, old, new)
        elif old and not new:
            from dulwich.refs import Ref

            patiently(lambda: self._repo().refs.remove_if_equals(Ref(ref.encode()), None))

    def _composed(self, ref: str) -> str:
        """Return a listed ref's own name. Some of macOS's file systems list an accented one decomposed."""
        return nfc(ref) if nfc(ref) != ref and (self._git_dir / nfc(ref)).exists() else ref

    def _packed(self) -> dict[str, str]:
        if not (self._git_dir / "packed-refs").exists():
            return {}
        packed = self._repo().refs.get_packed_refs()
        return {ref.decode(errors="replace"): target.decode() for ref, target in packed.items()}

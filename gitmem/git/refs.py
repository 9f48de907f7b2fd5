"""Branches. Moving one is the commit point of every write."""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gitmem.disk import Batch, read_file, sync_file, write_file
from gitmem.errors import StoreError
from gitmem.git import lockfiles

if TYPE_CHECKING:
    from dulwich.repo import Repo

SCOPES = "refs/heads/gitmem/"
CHECKPOINTS = "refs/tags/gitmem/"

_MADE_HERE = re.compile(rb"^\w{40} (\w{40}) [^\t\n]*\t(?:commit(?: \(amend\))?|revert):", re.MULTILINE)


class Unconfirmed(StoreError):
    """A ref has moved, and syncing that has failed."""


def branch(scope: str) -> str:
    return SCOPES + scope


def checkpoints(scope: str) -> str:
    return f"{CHECKPOINTS}{scope}/"


def ref_content(commit: str) -> bytes:
    return f"{commit}\n".encode()


def _log_line(old: str | None, new: str) -> bytes:
    return f"{old or '0' * 40} {new} gitmem <> {int(time.time())} +0000\tcommit: gitmem\n".encode()


class Refs:
    def __init__(self, git_dir: Path, scratch: Path, repo: Callable[[], "Repo"]) -> None:
        self._git_dir = git_dir
        self._scratch = scratch
        self._repo = repo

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
        """The refs directly under `prefix`, without it."""
        names: set[str] = set()
        with suppress(FileNotFoundError), os.scandir(self._git_dir / prefix) as entries:
            names = {entry.name for entry in entries if entry.is_file() and not entry.name.endswith(".lock")}
        names.update(ref.removeprefix(prefix) for ref in self._packed() if ref.startswith(prefix))
        return sorted(name for name in names if "/" not in name)

    def all(self, skip_damaged: bool = False) -> dict[str, str]:
        """Stock git's too, but for symbolic ones."""
        files = (path for path in (self._git_dir / "refs").rglob("*") if path.is_file() and path.suffix != ".lock")
        direct = (path for path in files if not (read_file(path) or b"").startswith(b"ref:"))
        loose = {path.relative_to(self._git_dir).as_posix() for path in direct}
        found = {}
        for ref in sorted({*loose, *self._packed()}):
            with suppress(*[StoreError] * skip_damaged):
                found[ref] = self.get(ref) or ""
        return {ref: target for ref, target in found.items() if target}

    def swap(self, ref: str, old: str | None, new: str, made_here: bool = False, batch: Batch | None = None) -> bool:
        """Durably move `ref` from `old` to `new`. False if it was not at `old`. Needs the store's lock."""
        path = self._git_dir / ref
        lock = path.with_name(f"{path.name}.lock")
        moved = False
        try:
            with Batch.within(batch, self._scratch) as batch, ExitStack() as afterwards:
                afterwards.callback(batch.sync)
                lockfiles.take(lock, ref_content(new), batch)
                try:
                    if self.get(ref) == old:
                        if made_here:
                            afterwards.enter_context(self._logging(ref, old, new, batch))
                        os.replace(lock, path)
                        moved = True
                finally:
                    if not moved:
                        lock.unlink(missing_ok=True)
        except OSError as error:
            if not moved:
                raise
            raise Unconfirmed(
                f"The change is made, but the disk did not confirm it, so a power cut could undo it: {error.strerror}",
                "Check the disk.",
            ) from error
        return moved

    def set(self, ref: str, new: str | None) -> None:
        """For a ref that only gitmem moves. None deletes it. Needs the store's lock."""
        old = self.get(ref)
        if new and new != old:
            self.swap(ref, old, new)
        elif old and not new:
            from dulwich.refs import Ref

            self._repo().refs.remove_if_equals(Ref(ref.encode()), None)

    def commits_made_here(self, ref: str) -> frozenset[str]:
        """Those that git's reflog shows as committed in this store, by gitmem or stock git, rather than pulled."""
        log = read_file(self._git_dir / "logs" / ref) or b""
        return frozenset(found.decode() for found in _MADE_HERE.findall(log))

    def rewrite_log(self, ref: str, commits: Iterable[str]) -> None:
        """Leave nothing in the reflog but that these commits were made here."""
        write_file(self._git_dir / "logs" / ref, b"".join(_log_line(None, new) for new in commits), self._scratch)

    @contextmanager
    def _logging(self, ref: str, old: str | None, new: str, batch: Batch) -> Iterator[None]:
        """The line is written before the ref moves and synced after, when one wait for the disk serves both."""
        path = self._git_dir / "logs" / ref
        batch.make_folder(path.parent)
        with open(path, "ab") as log:
            log.write(_log_line(old, new))
            log.flush()
            yield
            sync_file(log.fileno())

    def _packed(self) -> dict[str, str]:
        if not (self._git_dir / "packed-refs").exists():
            return {}
        packed = self._repo().refs.get_packed_refs()
        return {ref.decode(errors="replace"): target.decode() for ref, target in packed.items()}

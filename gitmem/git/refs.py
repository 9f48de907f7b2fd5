"""Branches. Moving one is the commit point of every write."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gitmem.disk import Batch, read_file, sync_file
from gitmem.errors import StoreError
from gitmem.git import lockfiles

if TYPE_CHECKING:
    from dulwich.repo import Repo

SCOPES = "refs/heads/gitmem/"
CHECKPOINTS = "refs/tags/gitmem/"

_MADE_HERE = re.compile(rb"^\w{40} (\w{40}) [^\t\n]*\t(?:commit(?: \(amend\))?|revert):", re.MULTILINE)


def branch(scope: str) -> str:
    return SCOPES + scope


def checkpoints(scope: str) -> str:
    return f"{CHECKPOINTS}{scope}/"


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
                "Find the newest commit with `git fsck --lost-found`, and write its id into that file.",
            )
        return value

    def names(self, prefix: str) -> list[str]:
        """The refs directly under `prefix`, without it."""
        names: set[str] = set()
        with suppress(FileNotFoundError), os.scandir(self._git_dir / prefix) as entries:
            names = {entry.name for entry in entries if entry.is_file() and not entry.name.endswith(".lock")}
        names.update(ref.removeprefix(prefix) for ref in self._packed() if ref.startswith(prefix))
        return sorted(name for name in names if "/" not in name)

    def swap(self, ref: str, old: str | None, new: str, made_here: bool = False) -> bool:
        """Durably move `ref` from `old` to `new`. False if it was not at `old`. Needs the store's lock."""
        path = self._git_dir / ref
        lock = path.with_name(f"{path.name}.lock")
        with Batch(self._scratch) as batch:
            lockfiles.take(lock, f"{new}\n".encode(), batch)
            try:
                if self.get(ref) == old:
                    if made_here:
                        self._log(ref, old, new, batch)
                    os.replace(lock, path)
                    return True
            except BaseException:
                lock.unlink(missing_ok=True)
                raise
            lock.unlink()
            return False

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

    def _log(self, ref: str, old: str | None, new: str, batch: Batch) -> None:
        path = self._git_dir / "logs" / ref
        batch.make_folder(path.parent)
        with open(path, "ab") as log:
            log.write(f"{old or '0' * 40} {new} gitmem <> {int(time.time())} +0000\tcommit: gitmem\n".encode())
            log.flush()
            sync_file(log.fileno())

    def _packed(self) -> dict[str, str]:
        if not (self._git_dir / "packed-refs").exists():
            return {}
        packed = self._repo().refs.get_packed_refs()
        return {ref.decode(errors="replace"): target.decode() for ref, target in packed.items()}

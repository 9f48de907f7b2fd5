"""Git's record of how a branch has moved on this machine. Stock git and gitmem both add to it."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from gitmem.disk.batch import Batch, write_file
from gitmem.disk.files import read_file

COMMITTED, FETCHED = "commit: gitmem", "pull: gitmem"
NO_COMMIT = "0" * 40
_LINE = re.compile(r"^(\w{40}) (\w{40}) [^\t\n]*> (-?[0-9]+) [^\t\n]*\t?(.*)", re.MULTILINE)
_OWN_COMMIT = re.compile(rf"{COMMITTED} at ([0-9]+\.[0-9]+)(?: from ([0-9a-f]+))?")


def committed_from(project: str) -> str:
    """Return the action for a commit. It adds what history does not have: the exact time, and the writer's project.

    It holds no words of anyone's, so a purge can keep it.
    """
    return f"{COMMITTED} at {time.time():.6f}" + (f" from {project}" if project else "")


class RefUpdate(NamedTuple):
    old: str
    new: str
    time: int
    action: str  # in git's words, such as "reset: moving to HEAD~1"

    @property
    def is_by_gitmem(self) -> bool:
        return self.action in (COMMITTED, FETCHED) or bool(_OWN_COMMIT.fullmatch(self.action))

    @property
    def exact_time(self) -> float:
        return float(found[1]) if (found := _OWN_COMMIT.fullmatch(self.action)) else self.time

    @property
    def project(self) -> str:
        """Return the digest of the project that the writer was working in, if that is known."""
        return (found[2] or "") if (found := _OWN_COMMIT.fullmatch(self.action)) else ""

    @property
    def is_commit(self) -> bool:
        """Say whether the new commit was made here, rather than pulled."""
        return self.is_amendment or self.action.startswith(("commit:", "revert:"))

    @property
    def is_amendment(self) -> bool:
        return self.action.startswith("commit (amend):")

    @property
    def is_rebase(self) -> bool:
        return bool(re.match(r"(rebase|pull)\b.*(\(finish\)|finished):", self.action))

    @property
    def is_reset(self) -> bool:
        return self.action.startswith("reset:")

    @property
    def is_accident(self) -> bool:
        """Say whether git set the branch back without meaning to.

        `git stash` and `git reset --hard` read the branch, rewrite the files, and then set the branch to what they
        read. That drops any commit that was made in between.
        """
        return self.action == "reset: moving to HEAD" and self.old != self.new


class Reflog:
    def __init__(self, git_dir: Path, scratch: Path) -> None:
        self._folder = git_dir / "logs"
        self._scratch = scratch
        self._parsed: tuple[object, list[RefUpdate]] = None, []

    def moves(self, ref: str) -> list[RefUpdate]:
        """List a ref's moves, oldest first. Git drops those of more than 90 days ago when it collects garbage."""
        try:
            status = os.stat(path := self._folder / ref)
        except FileNotFoundError:
            return []
        if self._parsed[0] != (version := (ref, status.st_ino, status.st_size, status.st_mtime_ns)):
            lines = _LINE.findall((read_file(path) or b"").decode(errors="replace"))
            self._parsed = version, [RefUpdate(old, new, int(when), action) for old, new, when, action in lines]
        return self._parsed[1]

    def replace(self, ref: str, moves: Iterable[RefUpdate]) -> None:
        write_file(self._folder / ref, b"".join(map(_line, moves)), self._scratch)

    @contextmanager
    def adding(self, ref: str, old: str | None, new: str, action: str, batch: Batch) -> Iterator[None]:
        """Write the line before the block moves the ref, and sync it after, when one wait for the disk serves both."""
        path = self._folder / ref
        batch.make_folder(path.parent)
        with open(path, "ab") as log:
            log.write(_line(RefUpdate(old or NO_COMMIT, new, int(time.time()), action)))
            log.flush()
            yield
            os.fsync(log.fileno())


def _line(move: RefUpdate) -> bytes:
    return f"{move.old} {move.new} gitmem <> {move.time} +0000\t{move.action}\n".encode()

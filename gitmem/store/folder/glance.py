"""Telling from times alone that nobody has touched a scope's folder. Every hook asks, so this loads nothing."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gitmem.git.repository import Repository

_COARSEST_NS = 2 * 10**9  # by which a file's time may be rounded down


def baselines_file(repo: Repository, scope: str) -> Path:
    return repo.state_folder / "bases" / f"{scope}.json"


def may_hold_edits(repo: Repository, scope: str) -> bool:
    """Say whether any file or folder of the scope has changed since gitmem last wrote there, or a scan last began."""

    def is_newer(folder: str) -> bool:
        if os.stat(folder).st_mtime_ns > written:
            return True
        return any(
            is_newer(entry.path) if entry.is_dir(follow_symlinks=False) else entry.stat().st_mtime_ns > written
            for entry in list(os.scandir(folder))
            if not entry.name.startswith(".")
        )

    try:
        written = os.stat(baselines_file(repo, scope)).st_mtime_ns
        if written % 10**9 == 0:  # the file system keeps only whole seconds, so the same one may be later
            written -= 1
        return is_newer(os.path.join(repo.git_dir.parent, scope))
    except (OSError, RecursionError):  # a full scan will tell what is the matter
        return True


@contextmanager
def scanning(repo: Repository, scope: str) -> Iterator[None]:
    """Have all that changed before the block count as seen, so that an editor's swap file does not cost every hook."""
    began, file = time.time_ns() - _COARSEST_NS, baselines_file(repo, scope)
    yield
    with suppress(OSError):  # the scope is deleted, or the store is read-only
        if began > file.stat().st_mtime_ns:
            os.utime(file, ns=(began, began))

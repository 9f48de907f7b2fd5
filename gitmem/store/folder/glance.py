"""Telling from times alone that nobody has touched a scope's folder. Every hook asks, so this loads nothing."""

import os
from pathlib import Path

from gitmem.git.repository import Repository


def baselines_file(repo: Repository, scope: str) -> Path:
    return repo.state_folder / "bases" / f"{scope}.json"


def may_hold_edits(repo: Repository, scope: str) -> bool:
    """Say whether any file or folder of the scope has changed since gitmem last wrote there."""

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
        return is_newer(os.path.join(repo.git_dir.parent, scope))
    except (OSError, RecursionError):  # a full scan will tell what is the matter
        return True

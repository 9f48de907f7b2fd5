"""Copies of clients' files as they were. A project's are kept in a folder of the user's, out of its commits."""

import glob
import itertools
import os
import re
from pathlib import Path

from gitmem.disk.batch import Batch


def back_up(path: Path, data: bytes, mode: int, is_kept_beside: bool = False) -> Path:
    """Keep what the file holds, and return where. An earlier backup is never overwritten."""
    place = path if is_kept_beside else _in_state_folder(path)
    names = (Path(f"{place}.gitmem-{number}.bak") for number in itertools.count(1))
    backup = next(name for name in names if not os.path.lexists(name))
    with Batch(backup.parent) as batch:
        batch.place(batch.stage(data, mode), backup)
    return backup


def beside(path: Path) -> list[Path]:
    """List the backups that gitmem 0.1 put beside a file."""
    found = path.parent.glob(f"{glob.escape(path.name)}.gitmem-*.bak")
    return sorted(one for one in found if re.search(r"-\d+\.bak$", one.name) and one.is_file() and not one.is_symlink())


def move_away(old: Path) -> Path:
    """Move a backup from beside its file to where the others are, and return its new path."""
    moved = back_up(old.with_suffix("").with_suffix(""), old.read_bytes(), old.stat().st_mode & 0o777)
    old.unlink()
    return moved


def _in_state_folder(path: Path) -> Path:
    import platformdirs

    # On macOS and Windows the state folder named gitmem is the store.
    folder = platformdirs.user_state_path("gitmem-backups", appauthor=False)
    folder.mkdir(0o700, parents=True, exist_ok=True)  # a client's file may hold passwords
    whole = Path(os.path.abspath(path))
    return folder / whole.relative_to(whole.anchor)

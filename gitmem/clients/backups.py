"""Copies of clients' files as they were. A project's are kept in a folder of the user's, out of its commits."""

import itertools
import os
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


def _in_state_folder(path: Path) -> Path:
    import platformdirs

    # On macOS and Windows the state folder named gitmem is the store.
    folder = platformdirs.user_state_path("gitmem-backups", appauthor=False)
    folder.mkdir(0o700, parents=True, exist_ok=True)  # a client's file may hold passwords
    whole = Path(os.path.abspath(path))
    return folder / whole.relative_to(whole.anchor)

"""Git's own `<file>.lock` files, which record no owner and never expire."""

import os
import time
from contextlib import suppress
from pathlib import Path

from gitmem.disk.batch import Batch
from gitmem.disk.files import patiently, remove_file, status_of

# Stock git holds a lock for moments. If it was in fact still at work (waiting on an editor, say), its
# update fails once we have moved the branch, so taking its lock loses no commit.
STALE_SECONDS = 5.0


def take(lock: Path, content: bytes, batch: Batch) -> None:
    """Create the lock with its content in one step, first waiting out one that stock git holds.

    Call it with the store's lock held, so that no other gitmem process can be the holder.
    """
    staged = batch.stage(content)
    give_up = time.monotonic() + STALE_SECONDS
    while True:
        try:
            batch.place_new(staged, lock)
            return
        except FileExistsError:
            with suppress(FileNotFoundError):  # its holder has just let go
                status = patiently(lock.stat)
                if _is_ours(status) or time.time() - status.st_mtime > STALE_SECONDS or time.monotonic() > give_up:
                    remove_file(lock)
                else:
                    time.sleep(0.02)


def is_stale(lock: Path) -> bool:
    """Say whether the lock still exists, and is too old to be that of a quick command."""
    status = status_of(lock)
    return status is not None and abs(time.time() - status.st_mtime) > STALE_SECONDS


def clear_ours(folder: Path) -> None:
    """Remove the locks of a gitmem process that died. The caller holds the store's lock."""
    for lock in folder.rglob("*.lock"):
        with suppress(FileNotFoundError):  # stock git has just let go of its own
            if _is_ours(lock.stat()):
                remove_file(lock)


def _is_ours(status: os.stat_result) -> bool:
    """Say whether gitmem made the lock, as a second link to a staged file. Git never links its locks."""
    return status.st_nlink > 1

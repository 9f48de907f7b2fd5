"""Hearing from the system which paths in a folder have changed."""

import logging
import os
import time
from contextlib import suppress
from pathlib import Path

import watchfiles

_PATIENCE_SECONDS = 0.25

logging.getLogger("watchfiles").setLevel(logging.ERROR)


class FolderWatch:
    """Collects changes until it is asked for them. To set it up takes longer the more folders there are.

    The system reports a change a moment late, but in order. So once it has reported a marker file that was made in
    `markers`, it has reported every change before that.
    """

    def __init__(self, folder: Path, markers: Path, polls: bool) -> None:
        watched = [folder]
        with suppress(OSError):  # the store is read-only
            markers.mkdir(exist_ok=True)
            watched.append(markers)
        self._folder, self._markers = folder, markers
        self._inode = folder.stat().st_ino
        self._is_prompt = False  # a watch that polls misses the markers, so nobody waits for one
        self._batches = watchfiles.watch(
            *watched,
            watch_filter=None,
            debounce=0,
            step=0,
            rust_timeout=1,
            yield_on_timeout=True,
            ignore_permission_denied=True,
            force_polling=polls or None,
            poll_delay_ms=1000,
        )
        next(self._batches)

    def changes(self, up_to_now: bool) -> tuple[set[str], bool]:
        """Return the paths that have changed since the last call, and whether they are known to be all.

        Raise an `OSError` or a `RuntimeError` once the watch is of no more use.
        """
        marker = self._mark() if up_to_now else None
        give_up, heard = time.monotonic() + _PATIENCE_SECONDS, self._next()
        while marker and marker not in heard and self._is_prompt:
            self._is_prompt = time.monotonic() < give_up
            heard |= self._next()
        inside = (path for path in heard if not self._is_marker(path))
        paths = {os.path.relpath(path, self._folder).replace(os.sep, "/") for path in inside}
        if "." in paths or self._folder.stat().st_ino != self._inode:
            raise FileNotFoundError(f"{self._folder} may have been replaced")
        return paths, marker in heard

    def close(self) -> None:
        self._batches.close()

    def _mark(self) -> str | None:
        marker = self._markers / os.urandom(8).hex()
        try:
            marker.touch(exist_ok=False)
            marker.unlink()
        except OSError:  # the disk is full or read-only
            return None
        return str(marker)

    def _next(self) -> set[str]:
        """Take what has been reported. A marker counts once it has gone, as a poll may chance to see it come."""
        events = next(self._batches)
        heard = {path for change, path in events if change == watchfiles.Change.deleted or not self._is_marker(path)}
        self._is_prompt |= any(map(self._is_marker, heard))
        return heard

    def _is_marker(self, path: str) -> bool:
        return path.startswith(str(self._markers))

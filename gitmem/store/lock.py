"""One lock for the whole store, since its scopes share objects."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gitmem.disk import read_file
from gitmem.errors import StoreError


class Busy(StoreError):
    """Another process is writing."""


class StoreLock:
    def __init__(self, path: Path, timeout: Callable[[], float]) -> None:
        # Guards this process's repository handle and caches, for readers too.
        self.threads = threading.RLock()
        self._path = path
        self._holder = path.with_name("lock-holder")
        self._timeout = timeout
        self._held = False

    @contextmanager
    def held(self, wait: bool = True) -> Iterator[None]:
        """Excludes other writers. The operating system lets go if the holder dies."""
        import filelock

        with self.threads:
            if self._held:
                yield
                return
            lock = filelock.FileLock(self._path)
            seconds = self._timeout() if wait else 0
            try:
                lock.acquire(timeout=seconds, poll_interval=0.002)
            except filelock.Timeout:
                holder = (read_file(self._holder) or b"").decode(errors="replace").strip() or "unknown"
                raise Busy(
                    f"Process {holder} has kept the store locked for {seconds:g} seconds.",
                    "Try again, stop that process, or wait longer with `gitmem config set lock.timeout SECONDS`.",
                ) from None
            self._held = True
            try:
                self._sign()
                yield
            finally:
                self._held = False
                lock.release()

    def _sign(self) -> None:
        # Overwritten in place: truncating a file makes some file systems flush it.
        with suppress(OSError), open(os.open(self._holder, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.write(b"%-12d" % os.getpid())

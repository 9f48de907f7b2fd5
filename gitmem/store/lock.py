"""One lock for the whole store, since its scopes share objects."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gitmem.disk import read_file
from gitmem.errors import StoreError
from gitmem.model.text import one_line

if TYPE_CHECKING:
    from filelock import BaseFileLock

_SIGNATURE = 100  # bytes


class Busy(StoreError):
    """Another process is writing."""


class StoreLock:
    def __init__(self, path: Path, timeout: Callable[[], float]) -> None:
        # Guards this process's repository handle and caches, for readers too.
        self.threads = threading.RLock()
        self._path = path
        self._holder = path.with_name("lock-holder")
        self._timeout = timeout
        self._file_lock: BaseFileLock | None = None
        self.is_held = False

    @contextmanager
    def held(self, wait: bool = True, purpose: str = "") -> Iterator[None]:
        """Excludes other writers. The operating system lets go if the holder dies."""
        import filelock

        with self.threads:
            if self.is_held:
                yield
                return
            lock = self._file_lock = self._file_lock or filelock.FileLock(self._path, thread_local=False)
            seconds = self._timeout() if wait else 0
            try:
                lock.acquire(timeout=seconds, poll_interval=0.002)
            except filelock.Timeout:
                holder = one_line((read_file(self._holder) or b"unknown").decode(errors="replace").strip())
                raise Busy(
                    f"Process {holder} has kept the store locked for {seconds:g} seconds.",
                    "Try again, stop that process, or wait longer with `gitmem config set lock.timeout SECONDS`.",
                ) from None
            self.is_held = True
            try:
                self._sign(purpose)
                yield
            finally:
                self.is_held = False
                lock.release()

    def pacer(self, milliseconds: float = 1) -> Callable[[], None]:
        """For background work to call often. Python runs one thread at a time, so it stands aside for the calls."""
        resumed = time.monotonic()

        def pause() -> None:
            nonlocal resumed
            if time.monotonic() - resumed > milliseconds / 1000:
                time.sleep(0)
                if self.threads.acquire(timeout=0.1):
                    self.threads.release()
                resumed = time.monotonic()

        return pause

    def _sign(self, purpose: str) -> None:
        # Overwritten in place: truncating a file makes some file systems flush it.
        with suppress(OSError), open(os.open(self._holder, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.write(f"{os.getpid()} ({purpose})".removesuffix(" ()").encode()[:_SIGNATURE].ljust(_SIGNATURE))

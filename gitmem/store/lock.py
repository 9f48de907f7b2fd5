"""One lock for the whole store, since its scopes share objects."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gitmem.errors import StoreError
from gitmem.model.text import one_line

_SIGNATURE = 100  # bytes that name the holder
_SIGNED_AT = 1  # on Windows, nobody else can read the first byte while it is locked
_POLL_SECONDS = 0.002
_STEP_SECONDS = 0.001


class Busy(StoreError):
    """Another process is writing."""


class StoreLock:
    def __init__(self, path: Path, timeout: Callable[[], float]) -> None:
        # Guards this process's repository handle and caches, for readers too.
        self.threads = threading.RLock()
        self._path = path
        self._timeout = timeout
        self.is_held = False

    @contextmanager
    def held(self, wait: bool = True, purpose: str = "") -> Iterator[None]:
        """Excludes other writers. The operating system lets go if the holder dies."""
        import filelock

        with self.threads:
            if self.is_held:
                yield
                return
            descriptor = self._open()
            try:
                # A `FileLock` takes ten times as long as this.
                if not filelock.lock_descriptor(descriptor, blocking=False):
                    self._wait(descriptor, self._timeout() if wait else 0)
                self.is_held = True
                _sign(descriptor, purpose)
                yield
            finally:
                if self.is_held:
                    self.is_held = False
                    filelock.unlock_descriptor(descriptor)
                os.close(descriptor)

    def pacer(self) -> Callable[[], None]:
        """For background work to call often. Python runs one thread at a time, so it stands aside for the calls."""
        resumed = time.monotonic()

        def pause() -> None:
            nonlocal resumed
            if time.monotonic() - resumed > _STEP_SECONDS:
                time.sleep(0)
                if self.threads.acquire(timeout=0.1):
                    self.threads.release()
                resumed = time.monotonic()

        return pause

    def _open(self) -> int:
        with suppress(FileNotFoundError):
            return os.open(self._path, os.O_RDWR)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        return os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)

    def _wait(self, descriptor: int, seconds: float) -> None:
        import filelock

        give_up = time.monotonic() + seconds
        while not filelock.lock_descriptor(descriptor, blocking=False):
            if time.monotonic() >= give_up:
                os.lseek(descriptor, _SIGNED_AT, os.SEEK_SET)
                holder = one_line(os.read(descriptor, _SIGNATURE).decode(errors="replace").strip()) or "unknown"
                raise Busy(
                    f"Process {holder} has kept the store locked for {seconds:g} seconds.",
                    "Try again, stop that process, or wait longer with `gitmem config set lock.timeout SECONDS`.",
                )
            time.sleep(_POLL_SECONDS)


def _sign(descriptor: int, purpose: str) -> None:
    # Overwritten in place: truncating a file makes some file systems flush it.
    with suppress(OSError):
        os.lseek(descriptor, _SIGNED_AT, os.SEEK_SET)
        os.write(descriptor, f"{os.getpid()} ({purpose})".removesuffix(" ()").encode()[:_SIGNATURE].ljust(_SIGNATURE))

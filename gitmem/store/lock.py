"""The two locks of a store: one for the threads of a process, and one for the writers of all processes."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gitmem.errors import StoreError
from gitmem.model.text import one_line

READER_SECONDS = 0.1  # how long a read waits to commit hand edits first: enough for a few ordinary writes

_SIGNATURE = 100  # bytes that name the holder
_SIGNED_AT = 1  # on Windows, nobody else can read the first byte while it is locked
_POLL_SECONDS = 0.002
_LOOK_SECONDS = 0.1  # between a waiting thread's looks at whether a transaction holds it up
_STEP_SECONDS = 0.001


class Busy(StoreError):
    """Says that another process is writing, or that another thread has a transaction open."""


class ThreadLock:
    """Lets one thread in at a time, and that thread again.

    A thread waits for gitmem's own work however long it takes. It waits for a transaction only until the timeout, since
    the program's block may in turn be waiting for that thread.
    """

    def __init__(self, timeout: Callable[[], float]) -> None:
        lock = threading.RLock()
        self.acquire, self.release = lock.acquire, lock.release
        self.let_go = threading.Condition(lock).wait  # for some seconds, however often this thread holds it
        self._timeout = timeout
        self._transactions = 0

    def __enter__(self) -> None:
        waited = 0.0
        while not self.acquire(timeout=_LOOK_SECONDS):
            waited = waited + _LOOK_SECONDS if self._transactions else 0
            if waited and waited >= (seconds := self._timeout()):
                raise Busy(
                    f"A transaction in another thread has kept the store locked for {seconds:g} seconds.",
                    "Move graph runs, async calls and other threads' calls out of the transaction, "
                    "or wait longer with `gitmem config set lock.timeout SECONDS`.",
                )

    def __exit__(self, *_: object) -> None:
        self.release()

    @contextmanager
    def in_transaction(self) -> Iterator[None]:
        """Hold the lock while the program's own code runs."""
        with self:
            self._transactions += 1
            try:
                yield
            finally:
                self._transactions -= 1


class StoreLock:
    """Guards every change to a branch, a folder or a state file. A store has one, since its scopes share objects."""

    def __init__(self, path: Path, timeout: Callable[[], float]) -> None:
        self.threads = ThreadLock(timeout)  # guards this process's repository handle and caches, for readers too
        self._path = path
        self._timeout = timeout
        self.is_held = False

    @contextmanager
    def held(self, seconds: float | None = None, purpose: str = "") -> Iterator[None]:
        """Exclude all other writers, waiting up to `seconds` for them, by default the setting lock.timeout.

        The thread lock is let go during the wait, so this process can still read. If the holder dies, the operating
        system releases its lock.
        """
        import filelock

        with self.threads:
            if self.is_held:
                yield
                return
            descriptor = self._open()
            try:
                # A `FileLock` takes ten times as long as this.
                if not filelock.lock_descriptor(descriptor, blocking=False):
                    self._wait(descriptor, self._timeout() if seconds is None else seconds)
                self.is_held = True
                _sign(descriptor, purpose)
                yield
            finally:
                if self.is_held:
                    self.is_held = False
                    filelock.unlock_descriptor(descriptor)
                os.close(descriptor)

    def pacer(self) -> Callable[[], None]:
        """Return a function for background work to call often, which lets the threads that serve calls go first."""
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
        if not self._path.exists():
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
            self.threads.let_go(_POLL_SECONDS)


def _sign(descriptor: int, purpose: str) -> None:
    """Name the holder in the lock file. It is overwritten in place, as truncating makes some file systems flush."""
    with suppress(OSError):  # the name only serves another process's error message
        os.lseek(descriptor, _SIGNED_AT, os.SEEK_SET)
        os.write(descriptor, f"{os.getpid()} ({purpose})".removesuffix(" ()").encode()[:_SIGNATURE].ljust(_SIGNATURE))

"""Work that no reply has to wait for, done once writes pause."""

import threading
import time
from collections.abc import Callable

from gitmem.store.lock import StoreLock

_SECONDS = 0.2
_NAME = "gitmem-lull"


class IdleTask:
    """Its thread is no daemon, so a program that exits without closing its store still gets the work done."""

    def __init__(self, lock: StoreLock, work: Callable[[], None]) -> None:
        self._lock = lock
        self._work = work
        self._due = 0.0
        self._done: threading.Event | None = None

    def put_off(self) -> None:
        """Needs `lock.threads`, as `finish` does."""
        self._due = time.monotonic() + _SECONDS
        if self._done is None:
            self._done = threading.Event()
            threading.Thread(target=self._wait, args=[self._done], name=_NAME, daemon=False).start()

    def finish(self) -> None:
        """Do the work now, if there is any."""
        done, self._done = self._done, None
        if done:
            done.set()
            self._work()

    def _wait(self, done: threading.Event) -> None:
        while not done.wait(self._due - time.monotonic()):
            if time.monotonic() < self._due:
                continue
            if self._lock.threads.acquire(timeout=_SECONDS):
                try:
                    if time.monotonic() >= self._due and not done.is_set():
                        self.finish()
                finally:
                    self._lock.threads.release()
            elif all(one.daemon or one.name == _NAME or not one.is_alive() for one in threading.enumerate()):
                self._done = None  # the program ends in the middle of a transaction, and the next start does the work
                return

"""Compacting in the background of whatever process writes, so that nobody has to run a command."""

import atexit
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from gitmem.errors import GitmemError
from gitmem.git.pack import compaction
from gitmem.git.repository import Repository
from gitmem.store.lock import Busy, StoreLock

_WRITES_BETWEEN_LOOKS = 16
_TURN_SECONDS = 0.1  # between jobs: long enough for a `gc` or a purge that waits to get in
_FINISHED_AT_EXIT = 10_000  # objects: a larger job waits for a process that lives longer


class _GivenUp(Exception):
    pass


class Maintenance:
    def __init__(self, repo: Repository, lock: StoreLock) -> None:
        self._git_dir = repo.git_dir
        self._lock = lock
        self._writes = 0
        self._thread: threading.Thread | None = None
        self._closing = False

    def after_write(self) -> None:
        self._writes += 1
        if self._writes % _WRITES_BETWEEN_LOOKS == 1 and not (self._thread and self._thread.is_alive()):
            self._closing = False
            self._thread = threading.Thread(target=self._work, name="gitmem-compact", daemon=True)
            self._thread.start()
            atexit.unregister(self.close)
            atexit.register(self.close)  # or short programs that never close their store would never finish a job

    def close(self) -> None:
        self._closing = True
        atexit.unregister(self.close)
        if self._thread:
            self._thread.join()
        self._writes = 0

    @contextmanager
    def alone(self, seconds: float) -> Iterator[None]:
        """Keeps every other compaction and purge out."""
        import filelock

        lock = filelock.FileLock(self._git_dir / "gitmem" / "state" / "compacting")
        try:
            lock.acquire(timeout=seconds)
        except filelock.Timeout:
            raise Busy("Another process is compacting or purging the store.", "Try again when it is done.") from None
        try:
            yield
        finally:
            lock.release()

    def _work(self) -> None:
        """A failure leaves the objects as they were. `gitmem gc` and `gitmem doctor` would report its cause."""
        with suppress(GitmemError, OSError, _GivenUp), closing(Repository(self._git_dir)) as repo:
            done = None
            while compaction.due(repo) not in (None, done):
                if done and not self._closing:
                    time.sleep(_TURN_SECONDS)
                with self.alone(0):
                    compaction.tidy(repo)
                    if done := compaction.due(repo):
                        self._run(done)

    def _run(self, job: compaction.Job) -> None:
        stand_aside, looked = self._lock.pacer(), self._writes
        started = looked - max(job.tail - compaction.MOST_IN_TAIL, 0)

        def pause() -> None:
            nonlocal looked
            if self._closing and not job.tail and job.size > _FINISHED_AT_EXIT:
                raise _GivenUp
            # Once the next tail is due it no longer stands aside, so the tail is bounded however fast writes come.
            if not (self._closing or (job.tail and self._writes - started > compaction.MOST_IN_TAIL)):
                stand_aside()
            if not job.tail and self._writes - looked > _WRITES_BETWEEN_LOOKS:
                looked = self._writes
                # The tail must not pile up behind a long merge of large packs.
                if urgent := compaction.tail_due(repo):
                    self._run(urgent)

        with closing(Repository(self._git_dir)) as repo:
            compaction.run(repo, job, pause)

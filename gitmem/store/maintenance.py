"""A store's background work: what can wait until writes pause, and compaction. Failures are logged."""

import atexit
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from gitmem.errors import GitmemError
from gitmem.git import compaction
from gitmem.git.repository import Repository
from gitmem.store.lock import Busy, StoreLock

_IDLE_SECONDS = 0.2
_IDLE_THREAD = "gitmem-idle"
_WRITES_BETWEEN_LOOKS = 16
_TURN_SECONDS = 0.1  # between jobs: long enough for a `gc` or a purge that waits to get in
_FINISHED_AT_EXIT = 10_000  # objects: a larger job waits for a process that lives longer


class _GivenUp(Exception):
    """Ends a compaction that is too large to finish before the store closes."""


class _IdleTasks:
    """Runs each task once, 0.2 s after it was last scheduled. Pending tasks also run before the program exits."""

    def __init__(self, lock: StoreLock) -> None:
        self._lock = lock
        self._tasks: dict[Callable[[], None], float] = {}  # each with when it is due, the earliest first
        self._due = 0.0
        self._done: threading.Event | None = None

    def schedule(self, task: Callable[[], None]) -> None:
        with self._lock.threads:
            self._tasks.pop(task, None)
            self._tasks[task] = time.monotonic() + _IDLE_SECONDS
            self._due = next(iter(self._tasks.values()))
            if self._done is None:
                self._done = threading.Event()
                threading.Thread(target=self._wait, args=[self._done], name=_IDLE_THREAD, daemon=False).start()

    def run(self, until: float = math.inf) -> None:
        """Run the tasks that are due by then."""
        with self._lock.threads:
            for task in [task for task, due in self._tasks.items() if due <= until]:
                task()
                self._tasks.pop(task, None)  # only now, so that `close` also finishes a task that waits for a writer
            self._due = next(iter(self._tasks.values()), 0.0)
            if self._done and not self._tasks:
                self._done.set()
                self._done = None

    def _wait(self, done: threading.Event) -> None:
        while not done.wait(self._due - time.monotonic()):
            if time.monotonic() < self._due:
                continue
            if self._lock.threads.acquire(timeout=_IDLE_SECONDS):
                try:
                    self.run(until=time.monotonic())
                finally:
                    self._lock.threads.release()
            elif all(one.daemon or one.name == _IDLE_THREAD or not one.is_alive() for one in threading.enumerate()):
                self._done = None  # the program ends in the middle of a transaction, and the next start does the work
                return


class Maintenance:
    """Owns the threads that look after a store, in whichever process writes, so that nobody has to run a command."""

    def __init__(self, repo: Repository, lock: StoreLock) -> None:
        self.idle = _IdleTasks(lock)
        self.is_write_waiting: Callable[[], bool] = lambda: False  # a server knows
        self._repo = repo
        self._lock = lock
        self._writes = 0
        self._thread: threading.Thread | None = None
        self._closing = False
        self._last_failures: dict[str, str] = {}

    @contextmanager
    def logging_failure(self, consequence: str) -> Iterator[None]:
        """Log a failure of the block instead of raising it. The same failure is not logged twice in a row."""
        try:
            yield
        except Exception as error:
            import logging

            if self._last_failures.get(consequence) != str(error):
                is_bug = not isinstance(error, GitmemError | OSError)
                logging.getLogger("gitmem").warning("gitmem: %s. %s", consequence, error, exc_info=is_bug)
            self._last_failures[consequence] = str(error)

    def after_write(self) -> None:
        """Start a compaction now and then."""
        self._writes += 1
        if self._writes % _WRITES_BETWEEN_LOOKS == 1 and not (self._thread and self._thread.is_alive()):
            self._closing = False
            (thread := threading.Thread(target=self._compact, name="gitmem-compact", daemon=True)).start()
            self._thread = thread  # only now, as `close` may join it at any moment
            atexit.unregister(self._end_compaction)
            atexit.register(self._end_compaction)  # else short programs that never close a store would finish no job

    def close(self) -> None:
        """Finish the pending work."""
        self._end_compaction()
        self.idle.run()

    def _end_compaction(self) -> None:
        self._closing = True
        atexit.unregister(self._end_compaction)
        if self._thread:
            self._thread.join()
        self._writes = 0

    @contextmanager
    def alone(self, seconds: float) -> Iterator[None]:
        """Keep every other compaction and purge out."""
        import filelock

        try:
            held = filelock.FileLock(self._repo.state_folder / "compacting").acquire(timeout=seconds)
        except filelock.Timeout:
            raise Busy("Another process is compacting or purging the store.", "Try again when it is done.") from None
        with held:
            yield

    def _compact(self) -> None:
        with (
            self.logging_failure("the store was not compacted; `gitmem doctor` may mend that"),
            suppress(Busy, FileNotFoundError, _GivenUp),  # another process is doing it, or will
            closing(Repository(self._repo.git_dir)) as repo,
        ):
            done: compaction.Job | None = None
            while True:
                with self.alone(0):
                    # Windows may have refused to delete what the last job packed.
                    if (job := compaction.due(repo)) is None or (done and job.overlaps(done)):
                        return
                    compaction.tidy(repo)
                    self._run(done := job)
                if not self._closing:
                    time.sleep(_TURN_SECONDS)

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

        with closing(Repository(self._repo.git_dir)) as repo:
            compaction.run(repo, job, pause)

"""The threads on which a server's calls run, so that its event loop stays free for pings."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from gitmem.caller.caller import Caller
from gitmem.memory.sync.background import AutoSync

T = TypeVar("T")
Calls = list[tuple[Future[Any], bool]]  # each with whether the reader has it

_READS_FIRST_SECONDS = 0.05  # the longest that a write stands aside


class Workers:
    """All of a process's clients share these: a thread for writes, one for reads, and the background work."""

    def __init__(self, caller: Caller, sync: bool | None) -> None:
        self.writer = ThreadPoolExecutor(1, "gitmem-writer")
        self._reader = ThreadPoolExecutor(1, "gitmem-reader")
        self.writing = threading.Lock()  # held during each of the writer's calls, so that an exit can wait for it
        self.logging_failure = caller.store.maintenance.logging_failure
        self._caller = caller
        self._syncing = AutoSync(caller.store, caller.tokens, sync)
        self.started = self.writer.submit(lambda: None)  # work that even the first read must wait for
        self._latest_read: Future[Any] = self._reader.submit(lambda: None)
        self._latest_write: Future[Any] = self.started
        caller.store.maintenance.is_write_waiting = self._is_write_waiting

    def submit(self, calls: Calls, work: Callable[[], T], only_reads: bool) -> Future[T]:
        """Run `work` after one client's earlier `calls`, and add it to them. A read goes ahead of others' writes."""
        calls[:] = [call for call in calls if not call[0].done()]
        reads = [call for call, is_with_reader in calls if is_with_reader]

        def after_reads() -> T:
            wait(reads)  # each thread keeps its own order
            wait([self._latest_read], _READS_FIRST_SECONDS)  # or each step of a read might wait for another write
            with self.writing:
                return work()

        if is_free := only_reads and len(reads) == len(calls) and self.started.done():
            future = self._latest_read = self._reader.submit(work)
        else:
            future = self.writer.submit(after_reads)
        if not only_reads:
            self._latest_write = future
        calls.append((future, is_free))
        return future

    def _is_write_waiting(self) -> bool:
        return not (self._latest_write.running() or self._latest_write.done())

    def finish_calls(self) -> None:
        self._reader.shutdown()
        self.writer.shutdown()

    def end_background_work(self) -> None:
        """Commit the last hand edits, release git's index, and push what can be pushed in time."""
        if self._caller.watchers:
            self._caller.watchers.close()
        self._caller.store.close()
        self._syncing.close()

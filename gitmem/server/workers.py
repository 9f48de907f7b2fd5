"""The threads on which a server's calls run, so that its event loop stays free for pings."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from gitmem.caller.caller import Caller
from gitmem.memory.sync.background import AutoSync

T = TypeVar("T")
Calls = list[tuple[Future[Any], bool]]  # each with whether the reader has it


class Workers:
    """All of a process's clients share these: a thread for writes, one for reads, and the background work."""

    def __init__(self, caller: Caller, sync: bool | None) -> None:
        self.writer = ThreadPoolExecutor(1, "gitmem-writer")
        self._reader = ThreadPoolExecutor(1, "gitmem-reader")
        self.writing = threading.Lock()  # held during each of the writer's calls, so that an exit can wait for it
        self._caller = caller
        self._syncing = AutoSync(caller.store, caller.tokens, sync)
        self.started = self.writer.submit(lambda: None)  # work that even the first read must wait for

    def submit(self, calls: Calls, work: Callable[[], T], only_reads: bool) -> Future[T]:
        """Run `work` after one client's earlier `calls`, and add it to them. A read waits for no other's write."""
        calls[:] = [call for call in calls if not call[0].done()]
        reads = [call for call, is_with_reader in calls if is_with_reader]

        def after_reads() -> T:
            wait(reads)  # each thread keeps its own order
            with self.writing:
                return work()

        is_free = only_reads and len(reads) == len(calls) and self.started.done()
        calls.append((future := self._reader.submit(work) if is_free else self.writer.submit(after_reads), is_free))
        return future

    def finish_calls(self) -> None:
        self._reader.shutdown()
        self.writer.shutdown()

    def end_background_work(self) -> None:
        """Commit the last hand edits, release git's index, and push what can be pushed in time."""
        if self._caller.watchers:
            self._caller.watchers.close()
        self._caller.store.close()
        self._syncing.close()

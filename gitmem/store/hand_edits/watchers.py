"""When a server commits hand edits: before a call to their scope, after a quiet spell, and at exit."""

import logging
from collections.abc import Callable

from gitmem.errors import GitmemError
from gitmem.store.hand_edits.watch import Watcher
from gitmem.store.scope import Scope

logger = logging.getLogger("gitmem")


class Watchers:
    """A failure here never fails a call: reads go on, and a write meets the same cause itself."""

    def __init__(self) -> None:
        self._watchers: dict[str, Watcher] = {}
        self._last_warning = ""

    def watch(self, scope: Scope) -> None:
        if scope.name not in self._watchers and scope.tip:
            self._watchers[scope.name] = Watcher(scope)

    def commit(self, scope: Scope) -> None:
        self.watch(scope)
        if scope.name in self._watchers:
            self._attempt(self._watchers[scope.name].commit)

    def commit_all(self) -> None:
        for watcher in self._watchers.values():
            self._attempt(watcher.commit)

    def commit_quiet(self) -> None:
        for watcher in self._watchers.values():
            self._attempt(watcher.commit_if_quiet)

    def close(self) -> None:
        while self._watchers:
            self._attempt(self._watchers.popitem()[1].close)

    def _attempt(self, work: Callable[[], None]) -> None:
        try:
            work()
        except GitmemError as error:
            if error.cause != self._last_warning:
                logger.warning("gitmem: hand edits are waiting. %s", error)
            self._last_warning = error.cause

"""Running `tidy` behind the page, since on a large scope it takes too long for a request to wait."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial

from gitmem.errors import GitmemError
from gitmem.memory.purge.kept_out import last_purge
from gitmem.memory.upkeep.tidy import Finding, findings
from gitmem.store.scope import Scope
from gitmem.store.store import Store

_REST = 3  # times as long as a look took, before the next begins
_MOST_UNASKED = 20_000  # facts and passages: a larger scope is looked at only for someone who waits for it
_FRESH_SECONDS = 60  # findings also depend on the code, which changes without a commit here


@dataclass
class _Look:
    version: object = None
    found: list[Finding] = field(default_factory=list)
    started: float = 0
    ended: float = 0
    thread: threading.Thread | None = None


class Tidier:
    """Keeps the latest findings of each scope. `rounds` rises whenever a look ends."""

    def __init__(self) -> None:
        self.rounds = 0
        self._looks: dict[str, _Look] = {}
        self._purge = ""
        self._lock = threading.Lock()

    def latest(self, scope: Scope, store: Store, places: Sequence[str], patience: float) -> tuple[list[Finding], bool]:
        """Return the findings so far, and whether they are of the present. If not, start to look, and wait a little."""
        version = scope.tip, date.today()
        is_wanted = patience or scope.read(lambda view: view.search.total()) <= _MOST_UNASKED
        with self._lock:
            if self._purge != (purge := last_purge(store)):  # the findings may quote what is purged
                self._looks, self._purge = {}, purge
            look = self._looks.setdefault(scope.name, _Look())
            is_old = time.monotonic() - look.ended > max(_FRESH_SECONDS, 100 * (look.ended - look.started))
            if is_wanted and (look.version != version or is_old) and not (look.thread and look.thread.is_alive()):
                work = partial(self._look, scope, places, look)
                look.thread = threading.Thread(target=work, name="gitmem-tidy", daemon=True)
                look.thread.start()
        if look.thread and patience:
            look.thread.join(patience)
        return look.found, look.version == version

    def wait(self) -> None:
        """Wait for the looks that are under way."""
        for thread in [look.thread for look in self._looks.values() if look.thread]:
            thread.join()

    def _look(self, scope: Scope, places: Sequence[str], look: _Look) -> None:
        time.sleep(max(look.ended + _REST * (look.ended - look.started) - time.monotonic(), 0))
        started, version, before = time.monotonic(), (scope.tip, date.today()), (look.version, _reasons(look.found))
        try:
            with Store(scope.store.root) as own:  # so that requests do not wait for the store's thread lock
                look.found = findings(own.scope(scope.name), places)
        except GitmemError:  # every other view of the scope reports it
            look.found = []
        look.version, look.started, look.ended = version, started, time.monotonic()
        self.rounds += before != (look.version, _reasons(look.found))


def _reasons(found: list[Finding]) -> list[str]:
    return [one.reason for one in found]

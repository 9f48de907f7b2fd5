"""Syncing in the background of a server: at start, now and then, shortly after writes, and at exit."""

import logging
import random
import threading
import time
from contextlib import suppress

from gitmem.errors import GitmemError
from gitmem.git.refs import SCOPES, branch, checkpoints
from gitmem.git.remotes import Remote
from gitmem.memory import remotes, sync
from gitmem.store.actor import Actor
from gitmem.store.store import Store

_TICK_SECONDS = 0.25
_LOOK_SECONDS = 2  # how often to look for remotes and for the setting
_GATHERING_SECONDS = 1  # writes tend to come in bursts
_LONGEST_BACK_OFF = 600
_PARTING_SECONDS = 3  # clients kill a server that takes much longer to end

logger = logging.getLogger("gitmem")


class AutoSync:
    """A thread for each remote, so that one that hangs delays no other. `wanted` None follows the setting."""

    def __init__(self, store: Store, tokens: sync.Tokens, wanted: bool | None) -> None:
        self._store = Store(store.root)
        self._tokens = tokens
        self._wanted = wanted
        self._stop = threading.Event()
        self._threads: dict[Remote, threading.Thread] = {}
        self._current: list[Remote] = []
        self._overseer = threading.Thread(target=self._oversee, name="gitmem-sync", daemon=True)
        self._overseer.start()

    def close(self) -> None:
        """What cannot be pushed in time stays committed here, and goes with the next sync."""
        give_up = time.monotonic() + _PARTING_SECONDS
        self._stop.set()
        self._overseer.join()
        for thread in self._threads.values():
            thread.join(max(give_up - time.monotonic(), 0))
        self._store.close()

    def _oversee(self) -> None:
        while True:
            with suppress(GitmemError, OSError):
                is_on = self._store.settings.is_on("sync.auto") if self._wanted is None else self._wanted
                self._current = remotes.list_remotes(self._store) if is_on else []
            for remote in self._current:
                if remote not in self._threads or not self._threads[remote].is_alive():
                    self._threads[remote] = threading.Thread(target=self._follow, args=[remote], daemon=True)
                    self._threads[remote].start()
            if self._stop.wait(_LOOK_SECONDS):
                return

    def _follow(self, remote: Remote) -> None:
        synced: list[object] | None = None
        failures, last_errors = 0, set[str]()
        due = time.monotonic()
        while remote in self._current:
            parting = self._stop.is_set()
            state = self._state(remote)
            if state != synced and not failures:
                due = min(due, time.monotonic() + _GATHERING_SECONDS)
            if (state != synced or failures) if parting else time.monotonic() >= due:
                errors = self._sync(remote)
                for error in errors - last_errors:
                    logger.warning("gitmem: %s: %s", remote.name, error)
                synced, failures, last_errors = state, failures + 1 if errors else 0, errors
                due = time.monotonic() + self._pause(failures)
            if parting:
                return
            self._stop.wait(_TICK_SECONDS)

    def _pause(self, failures: int) -> float:
        interval = float(self._store.settings.get("sync.interval"))
        seconds: float = min(2 ** min(failures, 20), interval * 10, _LONGEST_BACK_OFF) if failures else interval
        return seconds * random.uniform(0.8, 1)  # replicas must not fall into step

    def _sync(self, remote: Remote) -> set[str]:
        try:
            # The remote may have lost a scope since this thread last looked, and must then hear no more of it.
            current = [one for one in remotes.list_remotes(self._store) if one.name == remote.name]
            results = [
                r for one in current for r in sync.exchange(self._store, one, Actor("sync"), tokens=self._tokens)
            ]
        except GitmemError as error:
            return {str(error)}
        return {str(result.error) for result in results if result.error}

    def _state(self, remote: Remote) -> list[object]:
        """It differs after any process has written something that the remote should get."""
        refs = self._store.repo.refs
        with suppress(GitmemError, OSError), self._store.lock.threads:
            carried = list(filter(remote.carries, refs.names(SCOPES)))
            tips = ((refs.get(branch(name)), refs.get(remote.tracking_ref(name))) for name in carried)
            return [*(ours for ours, theirs in tips if ours != theirs), *map(refs.names, map(checkpoints, carried))]
        return []

"""Syncing in the background of a server: at start, now and then, shortly after writes, and at exit.

Before that exit, a code repository gets at most one push a minute, however many servers use the store.
"""

import logging
import random
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

from gitmem.errors import GitmemError
from gitmem.git.refs import SCOPES, branch, checkpoints
from gitmem.memory import remotes
from gitmem.memory.sync.exchange import Synced, SyncOptions
from gitmem.memory.sync.run import sync_remote
from gitmem.model.remote import Remote
from gitmem.store.actor import Actor
from gitmem.store.state import StateFile
from gitmem.store.store import Store

_TICK_SECONDS = 0.25
_SHARE_FOR_LOOKING = 0.03  # of a core: with hundreds of scopes, the looks for new commits come less often
_LOOK_SECONDS = 2  # how often to look for remotes and for the setting
_GATHERING_SECONDS = 1  # writes tend to come in bursts
_GUEST_PUSH_SECONDS = 60
_LONGEST_BACK_OFF = 600
_PARTING_SECONDS = 3  # clients kill a server that takes much longer to end

_Unsent = tuple[str, str | None]  # a ref, and for a branch its tip

logger = logging.getLogger("gitmem")


class AutoSync:
    """Syncs each remote in its own thread, so one that hangs delays no other. `wanted` None follows the setting."""

    def __init__(self, store: Store, tokens: Mapping[str, str], wanted: bool | None) -> None:
        self._store = Store(store.root)
        self._tokens = tokens
        self._wanted = wanted
        self._stop = threading.Event()
        self._threads: dict[Remote, threading.Thread] = {}
        self._current: list[Remote] = []
        self._overseer = threading.Thread(target=self._oversee, name="gitmem-sync", daemon=True)
        self._overseer.start()

    def close(self) -> None:
        """Stop syncing. What cannot be pushed in time stays committed here, and goes with the next sync."""
        give_up = time.monotonic() + _PARTING_SECONDS
        self._stop.set()
        self._overseer.join()
        for thread in self._threads.values():
            thread.join(max(give_up - time.monotonic(), 0))
        self._store.close()

    def _oversee(self) -> None:
        while True:
            with self._store.maintenance.logging_failure("the remotes cannot be listed"):
                self._current = remotes.synced_unasked(self._store, self._wanted)
            for remote in self._current:
                if remote not in self._threads or not self._threads[remote].is_alive():
                    self._threads[remote] = threading.Thread(target=self._follow, args=[remote], daemon=True)
                    self._threads[remote].start()
            if self._stop.wait(_LOOK_SECONDS):
                return

    def _follow(self, remote: Remote) -> None:
        """Keep syncing one remote. Back off only if the whole remote fails, so a refused scope holds up no other."""
        tried: set[_Unsent] = set()
        failures, last_errors = 0, set[str]()
        due = time.monotonic()
        while remote in self._current:
            began, is_closing, unsent = time.thread_time(), self._stop.is_set(), self._unsent(remote)
            tick = max(_TICK_SECONDS, (time.thread_time() - began) / _SHARE_FOR_LOOKING)
            if unsent - tried and not failures:
                due = min(due, time.monotonic() + max(_GATHERING_SECONDS, self._until_turn(remote)))
            is_due = bool(unsent - tried or failures) if is_closing else time.monotonic() >= due
            if is_due:
                has_work = bool(unsent - tried) or any(ref.startswith(SCOPES) for ref, _ in unsent)
                may_push = is_closing or self._take_turn(remote, has_work)
                results = self._sync(remote, may_push)
                errors = {str(result.error) for result in results if result.error}
                for error in errors - last_errors:
                    logger.warning("gitmem: %s: %s", remote.name, error)
                failures = failures + 1 if any(result.scope is None for result in results) else 0
                tried = unsent if may_push else tried
                last_errors, due = errors, time.monotonic() + self._pause(failures)
            if is_closing:
                return
            if not is_due:
                self._stop.wait(tick)

    def _pause(self, failures: int) -> float:
        interval = float(self._store.settings.get("sync.interval"))
        seconds: float = min(2 ** min(failures, 20), interval * 10, _LONGEST_BACK_OFF) if failures else interval
        return seconds * random.uniform(0.8, 1)  # replicas must not fall into step

    def _until_turn(self, remote: Remote) -> float:
        """Return the seconds until the remote may have the next push."""
        with suppress(GitmemError, TypeError):  # the record is damaged
            since = time.time() - StateFile(self._store.repo, "pushes").read().get(remote.name, 0)
            return float(_GUEST_PUSH_SECONDS - since) if 0 <= since < _GUEST_PUSH_SECONDS else 0
        return 0

    def _take_turn(self, remote: Remote, has_work: bool) -> bool:
        """Say whether this sync may push. For a code repository, that uses up the turn of every server."""
        with self._store.maintenance.logging_failure("the time of a push was not recorded"):
            if not remotes.is_guest(self._store, remote):
                return True
            if not has_work:
                return False
            with self._store.edit_state("pushes") as pushes:
                if self._until_turn(remote):
                    return False
                pushes[remote.name] = time.time()
        return True

    def _sync(self, remote: Remote, push: bool) -> list[Synced]:
        options = SyncOptions(Actor("sync"), push=push, tokens=self._tokens)
        try:
            # The remote may have lost a scope since this thread last looked, and must then hear no more of it.
            current = [one for one in remotes.synced_unasked(self._store, self._wanted) if one.name == remote.name]
            return [result for one in current for result in sync_remote(self._store, one, options)]
        except GitmemError as error:
            return [Synced(remote.name, None, error=error)]

    def _unsent(self, remote: Remote) -> set[_Unsent]:
        """Return the tips that the remote lacks, and all checkpoints, whichever process made them."""
        refs, found = self._store.repo.refs, set[_Unsent]()
        with self._store.maintenance.logging_failure("the branches cannot be read"), self._store.in_use():
            for name in filter(remote.carries, refs.names(SCOPES)):
                found.update((checkpoints(name) + mark, None) for mark in refs.names(checkpoints(name)))
                if (tip := refs.get(branch(name))) != refs.get(remote.tracking_ref(name)):
                    found.add((branch(name), tip))
        return found

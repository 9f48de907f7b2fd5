"""Noticing hand edits while a server runs, so that no tool call has to scan the folder.

The edits are committed before a call to their scope, after a quiet spell, and at exit.
"""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from gitmem.disk import descriptors
from gitmem.errors import GitmemError
from gitmem.git.repository import Repository
from gitmem.model.credentials import masked
from gitmem.model.paths import is_dotted
from gitmem.progress import silent
from gitmem.store.folder.files import Folder
from gitmem.store.folder.glance import may_hold_edits, scanning
from gitmem.store.hand_edits.scan import EVERYTHING, Findings, Scan
from gitmem.store.lock import READER_SECONDS, Busy
from gitmem.store.scope import Scope
from gitmem.store.store import Store

if TYPE_CHECKING:
    from gitmem.disk.folder_watch import FolderWatch

_WAITING = "hand edits are waiting"
_IN_USE_SECONDS = 60
_HEAD_START_SECONDS = 0.5  # for the first call: setting up a large watch holds up every thread


class Watchers:
    """Watches the folders of the scopes that a server uses. A failure is logged, and never fails a call.

    Each watch takes a thread and three descriptors, so there are few. Any other folder is scanned at each call.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._watchers: dict[str, _Watcher] = {}
        self._used: dict[str, float] = {}  # when each scope last had a call, or was to be watched

    def watch(self, scope: Scope) -> None:
        """Watch the scope's folder if there is room, and count that watch as in use."""
        with self._store.in_use():
            if scope.name not in self._watchers and self._has_room() and scope.tip:
                # A server's first write to a large folder does not wait for a scan of it.
                scans_at_once = scope.name in self._used or scope.folder.worktree.is_small
                self._watchers[scope.name] = _Watcher(scope, scans_at_once)
            if scope.name in self._watchers:
                self._used[scope.name] = time.monotonic()

    def commit(self, scope: Scope, seconds: float | None) -> None:
        """Commit the scope's edits before a call, waiting up to `seconds` for other writers.

        A write gives no `seconds`. It looks at its own files anyway, so only a read makes up for a watch that lags.
        """
        with self._attempt():
            if scope.name not in self._watchers:
                if not scope.tip:
                    return
                self._make_room_for(scope)
                self.watch(scope)
            self._used[scope.name] = time.monotonic()
            if not (watcher := self._watchers.get(scope.name)):
                scope.commit_edits(seconds=seconds)
            elif watcher.listen() or seconds is None or not watcher.glance():
                watcher.commit(seconds)
            else:
                with scanning(self._store.repo, scope.name):
                    watcher.commit(seconds, EVERYTHING)

    def commit_quiet(self) -> None:
        """Commit the edits in each folder where nothing has been saved for a while."""
        for watcher in list(self._watchers.values()):
            with self._attempt():
                watcher.listen(up_to_now=False)
                if watcher.is_due:
                    watcher.commit(READER_SECONDS)

    def uncommitted(self, scope: Scope) -> list[str]:
        """Describe a watched folder's edits that are not in memory, as they are waiting or have been refused."""
        try:
            with self._store.in_use():
                if not (watcher := self._watchers.get(scope.name)) or scope.is_deleted:
                    return []
                scope.check_idle()
                findings = watcher.findings()
                waiting = [
                    f"{path} has an edit that is not committed yet. {watcher.failure}" for path in findings.edits
                ]
                return [masked(text).strip() for text in (*findings.problems, *waiting)]
        except GitmemError as error:
            return [masked(error.explanation)]

    def close(self) -> None:
        """Stop watching, and commit everything, as the last events may not have arrived."""
        while self._watchers:
            self._watchers.popitem()[1].stop()
        for name in sorted(self._used):
            with self._store.maintenance.logging_failure(_WAITING):
                self._store.scope(name).commit_edits()

    def _has_room(self) -> bool:
        return len(self._watchers) < descriptors.most_open_scopes()

    def _make_room_for(self, scope: Scope) -> None:
        """End a watch that has gone unused for a while. For a large folder, one of a small folder will do too."""
        if not self._has_room():
            is_large, in_use_since = not scope.folder.worktree.is_small, time.monotonic() - _IN_USE_SECONDS
            for name in sorted(self._watchers, key=self._used.__getitem__):
                if self._used[name] < in_use_since or (is_large and self._store.scope(name).folder.worktree.is_small):
                    self._watchers.pop(name).stop()
                    return

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        """Run the block with the store in use. While another process is writing, the edits wait for the next try."""
        with self._store.maintenance.logging_failure(_WAITING), suppress(Busy), self._store.in_use():
            yield


class _Watcher:
    """Collects the paths that change in one folder. Its owner decides when to commit, so autosave floods nothing."""

    def __init__(self, scope: Scope, scans_at_once: bool) -> None:
        self._scope = scope
        self._guard = threading.Lock()
        self._places: set[str] = set(EVERYTHING if scans_at_once else ())
        self._refused: set[str] = set()
        self.failure = ""  # of the last try to commit
        self._last_event = time.monotonic()
        self._stop = threading.Event()
        self._watch: FolderWatch | None = None  # until the thread has set it up
        self._knows_the_past = False  # what changed before the watch was set up
        self._thread = self._start_watching()

    @property
    def is_due(self) -> bool:
        """Say whether the changed files have been quiet for a while, or a save may have crossed a write."""
        if not self._places:
            return False
        is_quiet = time.monotonic() - self._last_event >= float(self._scope.store.settings.get("edits.quiet"))
        return is_quiet or self._scope.folder.typed.may_be_crossed()

    def listen(self, up_to_now: bool = True) -> bool:
        """Note what the watch has heard, and say whether that is known to be every change until now."""
        if not self._watch:
            if not self._thread.is_alive() and not self._watch:
                self._thread = self._start_watching()
            return False
        with suppress(OSError, RuntimeError):
            paths, is_all = self._watch.changes(up_to_now)
            if ".git" not in paths:  # without its link to git, the folder is being removed
                if visible := {path for path in paths if not is_dotted(path)}:
                    self._note(visible)
                return is_all and self._knows_the_past
        self._watch.close()
        self._watch = None
        self._note(set(EVERYTHING))
        return False

    def glance(self) -> bool:
        """Say from the files' times whether the folder may hold edits. Once the watch runs, one glance is enough."""
        self._knows_the_past |= self._watch is not None
        return may_hold_edits(self._scope.store.repo, self._scope.name)

    def commit(self, seconds: float | None, also: Collection[str] = ()) -> None:
        with self._guard:
            places, self._places = {*self._places, *also}, set()
        places.update(save.path for save in self._scope.folder.replaced.late_saves())  # which no watch sees
        # Stock git can move the branch and touch no file.
        if places or not self._scope.folder.is_at(self._scope.tip):
            again = places
            try:
                adopted = self._scope.commit_edits(EVERYTHING if "" in places else places, seconds)
                again, self.failure = set(adopted.findings.mid_save), ""
                self._refused.update(adopted.findings.unreadable, adopted.findings.emptied)
            except GitmemError as error:
                self.failure = error.explanation
                raise
            finally:
                if again:
                    self._note(again)

    def findings(self) -> Findings:
        """Look at the files that have changed, or were refused, and commit nothing."""
        with self._guard:
            places = self._places | self._refused
        # While another process writes, its change would look like an edit.
        if not (places and self._scope.folder.is_at(tip := self._scope.tip)):
            return Findings()
        findings = self._scope.scan().under(EVERYTHING if "" in places else places)
        if self._scope.tip != tip:
            return Findings()
        self._refused = {*findings.unreadable, *findings.emptied}
        return findings

    def stop(self) -> None:
        self._stop.set()
        self._thread.join()
        if self._watch:
            self._watch.close()

    def _note(self, places: set[str]) -> None:
        with self._guard:
            self._places |= places
            self._last_event = time.monotonic()

    def _suspects(self) -> set[str]:
        """Scan the whole folder, on a repository handle of its own since the store's belongs to the calls."""
        store = self._scope.store
        stand_aside = store.lock.pacer()

        def pause() -> None:
            if self._stop.is_set():
                raise InterruptedError  # whoever waits for this thread may hold the lock that it stands aside for
            stand_aside()

        # After any failure, the next commit scans everything itself.
        with suppress(GitmemError, OSError, AssertionError), closing(Repository(store.repo.git_dir)) as repo:
            scan = Scan(repo, Folder(repo, self._scope.name, silent), guarded=False)
            return scan.suspects(EVERYTHING, pause)
        return set(EVERYTHING)

    def _start_watching(self) -> threading.Thread:
        """Set up the watch in the background, and note what has changed before that."""
        is_small, self._knows_the_past = self._scope.folder.worktree.is_small, False

        def set_up() -> None:
            if not is_small and self._stop.wait(_HEAD_START_SECONDS):
                return
            from gitmem.disk.folder_watch import FolderWatch

            watch = None
            for polls in (False, True):  # the system may have run out of watches
                with suppress(OSError, RuntimeError):
                    watch = watch or FolderWatch(self._scope.path, self._scope.store.repo.state_folder / "watch", polls)
            self._watch = watch
            self._note(set(EVERYTHING) if is_small or not watch else self._suspects())
            self._knows_the_past = True

        thread = threading.Thread(target=set_up, name="gitmem-watch", daemon=True)
        thread.start()
        return thread

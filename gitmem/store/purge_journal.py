"""The last step of a purge: moving the refs, and dropping every copy of what the new history leaves out.

The ref moves are written to a journal first. Whoever next takes the store's lock finishes a journal that it finds,
so a purge that is interrupted happens whole or not at all.
"""

import os
import time
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from gitmem.cache import sessions
from gitmem.disk.batch import Batch
from gitmem.disk.files import remove_all, remove_file
from gitmem.disk.syncing import sync_folder
from gitmem.errors import GitmemError
from gitmem.git import compaction
from gitmem.git.reflog import COMMITTED, NO_COMMIT, RefUpdate
from gitmem.git.refs import SCOPES, branch
from gitmem.store.core import StoreCore
from gitmem.store.scope import Scope
from gitmem.store.state import StateFile

_READERS_SECONDS = 10  # to wait for a server that is reading a cache
# What stock git leaves beside a branch: commit ids, messages and paths.
_TRACES = ("logs", "ORIG_HEAD", "FETCH_HEAD", "COMMIT_EDITMSG", "AUTO_MERGE", "REBASE_HEAD", "rr-cache", "lost-found")


class PurgeJournal:
    def __init__(self, store: StoreCore, open_scope: Callable[[str], Scope]) -> None:
        self._store = store
        self._open_scope = open_scope
        self._repo = store.repo
        self._journal = StateFile(store.repo, "purge")
        self._latest = StateFile(store.repo, "latest-purge")

    @property
    def latest(self) -> object:
        """Return a value that changes whenever a purge moves the refs."""
        return self._latest.read().get("id")

    @property
    def is_unfinished(self) -> bool:
        return self._journal.path.exists()

    def begin(self, refs: Mapping[str, list[str | None]], logs: Mapping[str, list[RefUpdate]]) -> None:
        """Record each ref's old and new value, and each scope's new reflog. From here on the purge will happen."""
        self._journal.write({"refs": refs, "made_here": logs})

    def finish_if_interrupted(self) -> None:
        """Finish any interrupted purge. The drop waits while a compaction, which may restore old objects, runs."""
        if self.is_unfinished:
            with suppress(GitmemError):  # the journal stays, so the next holder of the lock tries again
                self._move_refs()
                with self._store.maintenance.alone(0):
                    self._drop_the_rest((), None)

    def finish(self, packed: Container[str], pack: Path | None) -> list[Path]:
        """Move the refs, and drop every object that they do not reach. `pack` already holds the objects in `packed`.

        Return the files that should have gone and could not be deleted.
        """
        return self._move_refs() + self._drop_the_rest(packed, pack)

    def _move_refs(self) -> list[Path]:
        repo, journal, left = self._repo, self._journal.read(), []
        if not any(journal.values()):
            return []
        for ref, (old, new) in journal["refs"].items():
            if (now := repo.refs.get(ref)) == old:
                if old and ref.removeprefix(SCOPES) in journal["made_here"]:
                    # The reflog makes stock git keep the old tip until the folder has left it.
                    repo.refs.log.replace(ref, [_as_move(old)])
                repo.refs.set(ref, new)
            elif now != new:  # stock git has moved the ref since the interruption, so the ref stays as it is
                journal["made_here"].pop(ref.removeprefix(SCOPES), None)
        self._latest.write({"id": os.urandom(8).hex()})
        for name, moves in journal["made_here"].items():
            left += self._open_scope(name).cache.remove(_READERS_SECONDS)
            self._open_scope(name).rebuild_index()
            repo.refs.log.replace(branch(name), map(_as_move, moves))
        self._journal.write({"refs": {}, "made_here": {}})  # all that is left is to drop the rest
        return left

    def _drop_the_rest(self, packed: Container[str], pack: Path | None) -> list[Path]:
        store, repo = self._store, self._repo
        folders = (repo.git_dir, *repo.git_dir.glob("worktrees/*"))
        left = remove_all(one / name for one in folders for name in _TRACES if (one, name) != (repo.git_dir, "logs"))
        logs = [path for path in repo.git_dir.glob("logs/**/*") if path.is_file()]
        left += remove_all(log for log in logs if not log.is_relative_to(repo.git_dir / "logs" / SCOPES))
        # No folder may be left at a commit that is about to go.
        for name in store.scopes():
            self._open_scope(name).catch_up()
        with Batch(repo.scratch) as batch:
            rest = compaction.reachable(repo, repo.refs.all().values(), packed)
            left += compaction.keep_only(repo, [pack, compaction.write(repo, rest, marked_until=batch)])
        states = (StateFile(repo, state).path for state in ("sync", "notices", "readings"))  # they may quote a path
        given = repo.own_folder.glob(f"{sessions.FILE}*")  # a fact's id is a hash of its text
        short_ids = (record := sessions.Session(repo.own_folder, "")).short_ids()
        left += remove_all([*states, *given, repo.scratch, repo.damaged_folder, repo.replaced_folder])
        record.restore(short_ids)
        repo.clear_workshops()
        remove_file(self._journal.path)
        sync_folder(self._journal.path.parent, durable=True)
        return left


def _as_move(recorded: str | list[Any]) -> RefUpdate:
    """Read one reflog entry from the journal. A journal of version 0.1 has only the id of each commit."""
    return (
        RefUpdate(NO_COMMIT, recorded, int(time.time()), COMMITTED)
        if isinstance(recorded, str)
        else RefUpdate(*recorded)
    )

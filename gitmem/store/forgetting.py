"""Putting a rewritten history in the old one's place, and dropping every copy of what it leaves out.

The ref moves are written to a journal first. Whoever next takes the store's lock finishes a journal that it finds,
so a purge that is interrupted happens whole or not at all.
"""

import os
import shutil
import time
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gitmem.disk import Batch, sync_folder
from gitmem.errors import GitmemError, Refused
from gitmem.git import compaction
from gitmem.git.commits import Commit
from gitmem.git.objects import NewObjects
from gitmem.git.reflog import COMMITTED, FETCHED, NO_COMMIT, Move
from gitmem.git.refs import CHECKPOINTS, SCOPES, branch
from gitmem.index.view import View
from gitmem.model.erasure import Target
from gitmem.model.paths import is_ref_name, safe_name
from gitmem.model.text import quote
from gitmem.store.state import StateFile

if TYPE_CHECKING:
    from gitmem.git.rewriting import Rewriter
    from gitmem.store.store import Store

_WAIT_SECONDS = 600  # for a compaction to end
# What stock git leaves beside a branch: commit ids, messages and paths.
_TRACES = ("logs", "ORIG_HEAD", "FETCH_HEAD", "COMMIT_EDITMSG", "AUTO_MERGE", "REBASE_HEAD", "rr-cache", "lost-found")


class Purged(Refused):
    """Two histories, of which one still holds what the other has purged."""


def superseded(view: View, arriving: Iterable[Commit]) -> tuple[dict[str, str], dict[str, str]]:
    """Our commits that arriving ones replace, and arriving commits that ours replace, each with its replacement."""
    ours, theirs = {}, {}
    for commit in (one for one in arriving if one.id not in view.history):
        if new := view.history.replacement(commit.id):
            theirs[commit.id] = new
            continue
        for old in commit.replaces:
            # We may have rewritten that commit too, with another result.
            if mine := old if old in view.history else view.history.replacement(old):
                ours[mine] = commit.id
    return ours, theirs


def stale_here(scope: str) -> Purged:
    return Purged(
        f"Something was purged from the history of {quote(scope)}, and this store still has it.",
        "`gitmem pull --purged` adopts the new history, and keeps your own changes.",
    )


def stale_there(scope: str) -> Purged:
    return Purged(
        f"The remote's history of {quote(scope)} still has what was purged here.",
        "`gitmem push --purged` replaces it. If others have pushed since, run `gitmem pull --purged` first.",
    )


class Forgetting:
    def __init__(self, store: "Store") -> None:
        self._store = store
        self._repo = store.repo
        self._journal = StateFile(store.repo, "purge")
        self._latest = StateFile(store.repo, "latest-purge")

    @property
    def latest(self) -> object:
        """Changes whenever a purge moves the refs."""
        return self._latest.read().get("id")

    @property
    def is_unfinished(self) -> bool:
        return self._journal.path.exists()

    @contextmanager
    def begun(self) -> Iterator[Batch]:
        """No ref leads to the new history until the end, so each pack of it must be marked until the batch ends."""
        if self._repo.refs.get("refs/stash"):
            raise Refused("A purge would lose what `git stash` holds in this store.", "Apply or drop that first.")
        with self._store.upkeep.alone(_WAIT_SECONDS), Batch(self._repo.scratch) as batch:
            with self._store.locked():
                if self.is_unfinished:
                    self._finish((), None)
            yield batch

    def rewriter(self, target: Target, batch: Batch) -> "Rewriter":
        from gitmem.git.rewriting import Rewriter

        def save(objects: NewObjects) -> None:
            with self._store.locked():
                self._repo.objects.write(objects, batch)
                batch.sync()

        return Rewriter(self._repo, target, save)

    def replace(self, rewriter: "Rewriter", scopes: list[str], batch: Batch, also: Mapping[str, str] = {}) -> None:
        """Rewrite these scopes, set the refs in `also`, and drop all else. Most of the work precedes the lock."""
        early = compaction.reachable(self._repo, filter(None, (self._moved(rewriter, scopes) | dict(also)).values()))
        pack = compaction.write(self._repo, early, marked_until=batch)
        with self._store.locked(purpose="purge"):
            for scope in map(self._store.scope, scopes):
                scope.check_idle()
                scope.commit_edits()
            moved, before = self._moved(rewriter, scopes) | dict(also), self._repo.refs.all()
            refs = {ref: [before.get(ref), new] for ref, new in moved.items() if new != before.get(ref)}
            logs = {name: self._rewritten_log(name, rewriter) for name in scopes}
            self._journal.write({"refs": refs, "made_here": logs})
            self._finish(early, pack)

    def finish_if_interrupted(self) -> None:
        """Needs the store's lock. A compaction may be about to restore old objects, and then dropping them waits."""
        if self.is_unfinished:
            with suppress(GitmemError):
                self._move_refs()
                with self._store.upkeep.alone(0):
                    self._drop_the_rest((), None)

    def _rewritten_log(self, scope: str, rewriter: "Rewriter") -> list[Move]:
        """The scope's reflog with the new ids, and none of stock git's words, which may quote what is purged."""
        own = self._store.scope(scope).read(lambda view: {one.made_as: one.now for one in view.local.own_commits()})
        moves = []
        for move in self._repo.refs.log.moves(branch(scope)):
            commit = own.get(move.new) or move.new
            if commit in rewriter:
                action = COMMITTED if move.is_commit else FETCHED
                moves.append(Move(NO_COMMIT, rewriter.replaced.get(commit, commit), move.time, action))
        return moves

    def _moved(self, rewriter: "Rewriter", scopes: list[str]) -> dict[str, str | None]:
        """Every ref with its value afterwards."""
        repo = self._repo
        moved: dict[str, str | None] = {}
        for ref, target in repo.refs.all().items():
            moved[ref] = target
            owner = (
                ref.removeprefix(CHECKPOINTS).partition("/")[0]
                if ref.startswith(CHECKPOINTS)
                else ref.rpartition("/")[2]
            )
            is_ours = ref.startswith((SCOPES, CHECKPOINTS, "refs/remotes/")) and "/gitmem/" in ref
            is_ours = is_ours and is_ref_name(owner)  # a stray copy of a branch would keep the old history alive
            commit = repo.peeled(target)
            if (is_ours and owner not in scopes) or repo.objects.kind(commit) != "commit":
                continue
            new = rewriter.rewrite(commit)
            note = repo.objects.read(target).decode(errors="replace") if target != commit else ""
            if new != commit or rewriter.eraser.message(note) != note:
                moved[ref] = None if ref.startswith("refs/remotes/") else new
            folder, _, name = ref.rpartition("/")
            if ref.startswith("refs/tags/") and (erased := rewriter.eraser.message(name)) != name:
                moved[ref], moved[f"{folder}/{safe_name(erased)}-{new[:8]}"] = None, new
        return moved

    def _finish(self, packed: Container[str], pack: Path | None) -> None:
        self._move_refs()
        self._drop_the_rest(packed, pack)

    def _move_refs(self) -> None:
        store, repo, journal = self._store, self._repo, self._journal.read()
        if not any(journal.values()):
            return
        for ref, (old, new) in journal["refs"].items():
            if (now := repo.refs.get(ref)) == old:
                if old and ref.removeprefix(SCOPES) in journal["made_here"]:
                    # So that stock git keeps it until the folder has left it.
                    repo.refs.log.replace(ref, [_as_move(old)])
                repo.refs.set(ref, new)
            elif now != new:  # stock git has moved it since the interruption, so it stays as it is
                journal["made_here"].pop(ref.removeprefix(SCOPES), None)
        self._latest.write({"id": os.urandom(8).hex()})
        for name, moves in journal["made_here"].items():
            store.scope(name).cache.remove()
            store.scope(name).rebuild_index()
            repo.refs.log.replace(branch(name), map(_as_move, moves))
        self._journal.write({"refs": {}, "made_here": {}})  # all that is left is to drop the rest

    def _drop_the_rest(self, packed: Container[str], pack: Path | None) -> None:
        store, repo = self._store, self._repo
        for folder in (repo.git_dir, *repo.git_dir.glob("worktrees/*")):
            for trace in (folder / name for name in _TRACES if (folder, name) != (repo.git_dir, "logs")):
                _remove(trace)
        for log in [path for path in repo.git_dir.glob("logs/**/*") if path.is_file()]:
            if not log.is_relative_to(repo.git_dir / "logs" / SCOPES):
                _remove(log)
        # No folder may be left at a commit that is about to go.
        for name in store.scopes():
            store.scope(name).catch_up()
        with Batch(repo.scratch) as batch:
            rest = compaction.reachable(repo, repo.refs.all().values(), packed)
            compaction.keep_only(repo, [pack, compaction.write(repo, rest, marked_until=batch)])
        for state in ("sync", "notices"):  # they may quote a path
            _remove(StateFile(repo, state).path)
        for folder in (repo.scratch, repo.git_dir / "gitmem" / "damaged"):
            _remove(folder)
        repo.clear_workshops()
        self._journal.path.unlink()
        sync_folder(self._journal.path.parent)


def _as_move(recorded: str | list[Any]) -> Move:
    """A journal of version 0.1 has only the id of each commit."""
    return Move(NO_COMMIT, recorded, int(time.time()), COMMITTED) if isinstance(recorded, str) else Move(*recorded)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)

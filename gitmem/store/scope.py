"""One scope of a store: reading it, writing to it, and keeping its folder in step."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Protocol, TypeVar

from gitmem.cache.database import Cache
from gitmem.cache.view import View
from gitmem.caching import cached_property
from gitmem.errors import GitmemError, NotFound, Refused
from gitmem.git.refs import branch
from gitmem.model import limits
from gitmem.model.paths import check_ref_name
from gitmem.model.text import quote, quote_all
from gitmem.store.core import StoreCore
from gitmem.store.grant import FULL_GRANT, Grant

if TYPE_CHECKING:
    from gitmem.store.folder.files import Folder
    from gitmem.store.hand_edits.reconcile import Adopted, Reconciler
    from gitmem.store.hand_edits.scan import Scan
    from gitmem.store.write.commit import Committer
    from gitmem.store.write.draft import Draft
    from gitmem.store.write.options import Outcome, WriteOptions
    from gitmem.store.write_path import WritePath

T = TypeVar("T")
P = ParamSpec("P")


class Readable(Protocol):
    """Reads a scope, as it is now or as it was."""

    def read(self, query: Callable[[View], T]) -> T: ...


class Scope:
    """Reads and writes one memory. A scope reads as empty until its first write creates it."""

    def __init__(self, store: StoreCore, name: str) -> None:
        self.store = store
        self.name = name
        self.cache = Cache(store.repo, name, store.progress, store.open_caches, store.is_hurried)
        self._has_own_branch = False

    # What only writes need is loaded when it is first used, since a hook has no time for it.

    @cached_property
    def _committer(self) -> Committer:
        from gitmem.store.write.commit import Committer

        return Committer(self.store, self.name, self.cache)

    @cached_property
    def _reconciler(self) -> Reconciler:
        from gitmem.store.hand_edits.reconcile import Reconciler

        return Reconciler(self._committer)

    @cached_property
    def _write_path(self) -> WritePath:
        from gitmem.store.write_path import WritePath

        return WritePath(self._committer, self._reconciler)

    @property
    def folder(self) -> Folder:
        return self._committer.folder

    @property
    def path(self) -> Path:
        return self.folder.path

    @property
    def tip(self) -> str | None:
        with self.store.in_use():
            self._check_name()
            return self.store.repo.refs.get(branch(self.name))

    @property
    def is_deleted(self) -> bool:
        return self.read(lambda view: view.is_deleted, ahead=True)

    def has(self, commit: str) -> bool:
        return self.read(lambda view: commit in view.history)

    def roots(self) -> set[str]:
        """Return the commits that its history starts from. Two scopes share history if they share one of these."""
        return self.read(lambda view: view.history.roots())

    def made_for(self) -> set[str]:
        """Return the digest of each project whose scope it is, on any machine. No cache is needed for that."""
        from gitmem.cache.snapshot import manifest_in

        with suppress(GitmemError), self.store.in_use():  # one that cannot be read says nothing
            return manifest_in(self.store.repo, self.store.repo.tree_of(self.tip)).projects(self.name)
        return set()

    def require(self, even_deleted: bool = False, grant: Grant = FULL_GRANT) -> None:
        """Raise NotFound unless the scope exists."""
        if self.tip is None:
            raise self.missing(grant)
        if not even_deleted and self.is_deleted:
            raise NotFound(
                f"The scope {quote(self.name)} is deleted.", f"`gitmem scope restore {self.name}` brings it back."
            )

    def missing(self, grant: Grant) -> NotFound:
        """Make the error for a scope that does not exist, which names the others that the grant allows."""
        scopes = self.store.live_scopes(grant)
        return NotFound(
            f"There is no scope {quote(self.name)}.",
            f"The scopes are: {quote_all(scopes, 100)}" if scopes else "There are none yet; a write creates one.",
        )

    def read(self, query: Callable[[View], T], keep: bool = False, ahead: bool = False) -> T:
        """Run `query` on one commit, which is no older than the tip was when this was called.

        With `keep`, the query may add derived data to the cache. With `ahead`, the cache catches up only if it must.
        """
        with self.store.in_use():
            self._check_name()
            return self.cache.read(query, keep, ahead)

    def write(self, op: str, options: WriteOptions, change: Callable[[Draft], T]) -> Outcome[T]:
        """Apply `change` as one durable commit, or as none if it raises or changes nothing.

        `change` may run more than once, so it must do nothing but work on the draft.
        """
        self.check_write(options)
        if options.dry_run:
            with self.store.in_use():
                self._check_name()
                return self._write_path.preview(options, change)[2]
        with self.store.in_use(), self.store.locked(purpose=f"{op} by {options.actor.client}"):
            self._check_name()
            if self.cache.in_transaction:
                return self._write_path.write_in_transaction(op, options, change)
            try:
                outcome = self._write_path.write(op, options, change)
            except NotFound as error:
                if self.tip is None and self.store.live_scopes(options.actor.grant):  # its name is the likelier mistake
                    raise NotFound(error.cause, str(self.missing(options.actor.grant))) from None
                raise
            finally:
                self._committer.settle_soon()
        if outcome.commit and not self.cache.has_backlog:
            self._committer.update_cache()  # too large to put off, but other writers need not wait for it
        return outcome

    def check_write(self, options: WriteOptions) -> None:
        if options.actor.grant.read_only or not options.actor.grant.allows(self.name):
            raise Refused(f"This connection may not write to {quote(self.name)}.", "Ask whoever runs the server.")
        limits.check_reason(options.reason)
        self.store.check_for_credentials(options.reason, "reason")

    def commit_edits(self, places: Collection[str] = ("",), seconds: float | None = None) -> Adopted:
        """Commit the hand edits in these places. Only if there is work is the lock taken, within `seconds`."""
        from gitmem.store.hand_edits.reconcile import Adopted
        from gitmem.store.hand_edits.scan import Findings

        with self.store.in_use():
            if (tip := self.tip) is None or self.is_deleted or self.cache.in_transaction:
                return Adopted(None, Findings())
            if findings := self._reconciler.findings_at_rest(tip, places):
                return Adopted(None, findings)
            with self.store.locked(seconds):
                try:
                    return self._reconciler.commit_edits(places)
                finally:
                    self._committer.settle_soon()

    def has_few_edits(self, most: int) -> bool:
        """Say whether `commit_edits` would have at most this many files to commit, and no stock git to wait for."""
        with self.store.in_use():
            if not ((tip := self.tip) and self.folder.is_in_step(tip)) or self.folder.worktree.foreign_lock():
                return False
            edits = self.scan().under(("",)).edits
            return len(edits) <= most and not self._reconciler.staged(edits)

    def scan(self) -> Scan:
        return self._reconciler.scan()

    def take_in(self, commit: str) -> None:
        """Merge in a commit of this scope's that has fallen off its branch."""
        with self.store.in_use(), self.store.locked():
            tip, version = self._reconciler.catch_up()
            if not (tip and self._reconciler.take_in(commit, tip, version)):
                raise self._write_path.kept_changing()
            self.catch_up()

    def start_from(self, commit: str, instead_of: str | None = None) -> bool:
        """Create the scope with a history that the store has. Return False if the scope exists already.

        `instead_of` is the tip of a deleted scope that gives up its name.
        """
        with self.store.in_use(), self.store.locked():
            if self.tip != instead_of:
                return False
            self._write_path.start_from(commit, instead_of)
            self._committer.settle_soon()
            return True

    def check_idle(self) -> None:
        """Refuse while stock git has the folder in a state that does not show the branch."""
        self.folder.worktree.check_idle()

    def add_untracked(self, files: Mapping[str, Path]) -> list[str]:
        """Copy files into the folder, unseen by git. Return the paths that something else already has."""
        with self.store.in_use(), self.store.locked():
            self._reconciler.catch_up()
            self.store.repo.exclude(files)
            return [path for path in files if not self.folder.add_untracked(path, files[path])]

    def recover(self, is_needed: bool) -> None:
        """Mend the folder after a crash or a move, if nobody is writing."""
        with suppress(GitmemError), self.store.in_use():  # the next write tries again, and reports the failure
            tip = self.tip
            if tip and (is_needed or not self.folder.is_in_step(tip) or self.folder.worktree.index_lags()):
                with self.store.locked(seconds=0):
                    self.catch_up()

    def catch_up(self) -> None:
        """Bring the folder and git's index up to the branch."""
        with self.store.in_use(), self.store.locked():
            self._reconciler.catch_up()
            self.folder.settle_index()

    def rebuild_index(self) -> None:
        with self.store.in_use(), self.store.locked():
            self.catch_up()
            self.folder.worktree.drop_index()
            self.catch_up()

    def _check_name(self) -> None:
        """Refuse if this name opens the branch of a twin that was created since, as it does where case is ignored."""
        if not self._has_own_branch and self.store.repo.refs.get(branch(self.name)):
            check_ref_name(self.name, self.store.scopes())
            self._has_own_branch = True


if TYPE_CHECKING:
    Write = Callable[Concatenate[Scope, WriteOptions, P], Outcome[T]]


def reads(query: Callable[Concatenate[View, P], T]) -> Callable[Concatenate[Readable, P], T]:
    """Make a function of a view into one that is given a scope instead, and runs as one `Scope.read`."""

    @wraps(query)
    def read(scope: Readable, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return scope.read(lambda view: query(view, *arguments, **keywords))

    return read


def writes(op: str) -> Callable[[Callable[Concatenate[Draft, P], T]], Write[P, T]]:
    """Make a function of a draft into one that is given a scope and options instead, and runs as one `Scope.write`."""

    def decorate(change: Callable[Concatenate[Draft, P], T]) -> Write[P, T]:
        @wraps(change)
        def write(scope: Scope, options: WriteOptions, /, *arguments: P.args, **keywords: P.kwargs) -> Outcome[T]:
            return scope.write(op, options, lambda draft: change(draft, *arguments, **keywords))

        return write

    return decorate

"""One scope, and the one write path.

lock -> catch up with the tip -> commit hand edits to the files in question -> apply the change
-> write and sync objects -> swap the ref (the commit point) -> write the files

The cache, and a large index of git's, follow once writes pause.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from gitmem.cache.database import Cache
from gitmem.cache.view import View
from gitmem.disk import Batch
from gitmem.errors import GitmemError, NotFound, Refused, StoreError, from_os_error
from gitmem.git.reflog import FETCHED
from gitmem.git.refs import Unconfirmed, branch
from gitmem.model import limits, manifest
from gitmem.model.history import message
from gitmem.model.history.changes import Change
from gitmem.model.merge.entities import MergeDecision
from gitmem.model.paths import check_ref_name
from gitmem.model.text import quote, quote_all
from gitmem.store.actor import Actor
from gitmem.store.folder.files import Folder
from gitmem.store.hand_edits.reconcile import ATTEMPTS, Adopted, Reconciler
from gitmem.store.hand_edits.scan import EVERYTHING, Findings, Scan
from gitmem.store.idle_task import IdleTask
from gitmem.store.write.commit import Committer, build, describe
from gitmem.store.write.draft import Draft, Plan

if TYPE_CHECKING:
    from gitmem.store.store import Store

T = TypeVar("T")

# If a file is saved again and again, the write goes ahead and leaves it alone; its edit is merged later.
_ATTEMPTS_FOR_EDITS = 5
_FEW_FILES = 8


@dataclass(frozen=True, slots=True)
class WriteOptions:
    """What a write says about itself."""

    actor: Actor
    reason: str = ""
    dry_run: bool = False


@dataclass(slots=True)
class Outcome(Generic[T]):
    value: T
    changes: list[Change]
    decisions: list[MergeDecision]
    commit: str | None = None  # None if nothing changed, and after a dry run
    created_scope: bool = False
    warnings: list[str] = field(default_factory=list)


class Readable(Protocol):
    """A scope, now or as it was."""

    def read(self, query: Callable[[View], T]) -> T: ...


class Scope:
    """Reads as empty until its first write creates it."""

    def __init__(self, store: "Store", name: str) -> None:
        self.store = store
        self.name = name
        self._repo = store.repo
        self.cache = Cache(store.repo, name, store.progress)
        self.folder = Folder(store.repo, name, store.progress)
        self.path = self.folder.path
        self._committer = Committer(store, name, self.cache, self.folder)
        self._reconciler = Reconciler(self._committer, lambda: store.is_guarded)
        self._idle_task = IdleTask(store.lock, self._settle)

    @property
    def tip(self) -> str | None:
        with self._in_use():
            return self._committer.tip

    @property
    def is_deleted(self) -> bool:
        return self.read(lambda view: view.is_deleted, ahead=True)

    def has(self, commit: str) -> bool:
        return self.read(lambda view: commit in view.history)

    def require(self, even_deleted: bool = False) -> None:
        if self.tip is None:
            raise self.missing()
        if not even_deleted and self.is_deleted:
            raise NotFound(
                f"The scope {quote(self.name)} is deleted.", f"`gitmem scope restore {self.name}` brings it back."
            )

    def missing(self) -> NotFound:
        scopes = self.store.live_scopes()
        return NotFound(
            f"There is no scope {quote(self.name)}.",
            f"The scopes are: {quote_all(scopes, 100)}" if scopes else "There are none yet; a write creates one.",
        )

    def read(self, query: Callable[[View], T], keep: bool = False, ahead: bool = False) -> T:
        """`query` sees one commit throughout, and no older one than the tip when it was called.

        With `keep`, it may add derived data to the cache. With `ahead`, the cache catches up only if it must.
        """
        with self._in_use():
            return self.cache.read(query, keep, ahead)

    def write(self, op: str, options: WriteOptions, change: Callable[[Draft], T]) -> Outcome[T]:
        """Apply `change` as one durable commit, or as none if it raises or changes nothing.

        `change` may run more than once, so it must do nothing but work on the draft.
        """
        self.check_write(options)
        if options.dry_run:
            return self._draft(options, change)[2]
        with self._in_use(), self.store.locked(purpose=f"{op} by {options.actor.client}"):
            if self.cache.in_transaction:
                return self._write_in_transaction(op, options, change)
            try:
                outcome = self._write(op, options, change)
            except NotFound as error:
                if self.tip is None and self.store.live_scopes():  # the likelier mistake is the scope's name
                    raise NotFound(error.cause, str(self.missing())) from None
                raise
            finally:
                self._settle_soon()
        if outcome.commit and not self.cache.has_backlog:
            self._update_cache()  # too large to put off, but other writers need not wait for it
        return outcome

    def check_write(self, options: WriteOptions) -> None:
        if options.actor.grant.read_only or not options.actor.grant.allows(self.name):
            raise Refused(f"This connection may not write to {quote(self.name)}.", "Ask whoever runs the server.")
        limits.check_reason(options.reason)
        self.store.check_for_credentials(options.reason, "reason")

    def commit_edits(self, places: Collection[str] = EVERYTHING) -> Adopted:
        """Commit what people have changed in these files and folders. Takes the lock only if there is work."""
        with self._in_use():
            if (tip := self.tip) is None or self.is_deleted or self.cache.in_transaction:
                return Adopted(None, Findings())
            if self.folder.is_in_step(tip):
                findings = self.scan().under(places)
                if not findings.edits and not self.folder.known_bases().behind:
                    return Adopted(None, findings)
            with self.store.locked():
                try:
                    return self._reconciler.commit_edits(places)
                finally:
                    self._settle_soon()

    def take_in(self, commit: str) -> None:
        """Merge in a commit of this scope's that has fallen off its branch."""
        with self._in_use(), self.store.locked():
            tip, version = self._reconciler.catch_up()
            if not (tip and self._reconciler.take_in(commit, tip, version)):
                raise self._kept_changing()
            self.catch_up()

    def start_from(self, commit: str) -> bool:
        """Create the scope with a history that the store has. False if it exists."""
        with self._in_use(), self.store.locked():
            if self.tip:
                return False
            self._start(commit)
            self._settle_soon()
            return True

    def check_idle(self) -> None:
        self.folder.worktree.check_idle()

    def add_untracked(self, files: Mapping[str, Path]) -> list[str]:
        """Copy files into the folder, unseen by git. Returns the paths that something else already has."""
        with self._in_use(), self.store.locked():
            self._reconciler.catch_up()
            self._repo.exclude(files)
            return [path for path in files if not self.folder.add_untracked(path, files[path])]

    def recover(self) -> None:
        """Mend the folder after a crash or a move, if that is possible now. The next write insists."""
        with suppress(GitmemError), self._in_use():
            tip, unfinished = self.tip, self.store.purge_journal.is_unfinished
            if tip and (unfinished or not self.folder.is_in_step(tip) or self.folder.worktree.index_lags()):
                with self.store.locked(wait=False):
                    self.catch_up()

    def catch_up(self) -> None:
        with self._in_use(), self.store.locked():
            self._reconciler.catch_up()
            self.folder.settle_index()

    def rebuild_index(self) -> None:
        with self._in_use(), self.store.locked():
            self.catch_up()
            self.folder.worktree.drop_index()
            self.catch_up()

    def close(self) -> None:
        with self.store.lock.threads:
            self._idle_task.finish()
            self.cache.close()

    def _write(self, op: str, options: WriteOptions, change: Callable[[Draft], T]) -> Outcome[T]:
        created = False
        for attempt in range(ATTEMPTS):
            tip, version = self._reconciler.catch_up()
            draft, plan, outcome = self._draft(options, change)
            if draft.view.tip != tip:
                continue
            if tip is None:
                if plan.is_empty:
                    return outcome
                # The plan still holds, as a new scope has no entities.
                tip, created = self._create(options.actor), True
                version = self.folder.worktree.version()
            if draft.view.is_deleted:
                if plan.is_empty:
                    return outcome
                self.folder.check_usable()
                self.folder.catch_up(tip)
                version = self.folder.worktree.version()
                if plan.changes and not plan.merged:
                    outcome.warnings.append(f"The scope {quote(self.name)} was deleted. This write brought it back.")
            findings = self.scan().of(draft.paths_read | plan.files.keys())
            # A merge must not wait on such a file, which is left as it is.
            for path in findings.unreadable.keys() & plan.files if not plan.merged else ():
                raise findings.unreadable[path]
            if findings.edits and (attempt < _ATTEMPTS_FOR_EDITS or self._reconciler.staged(findings.edits)):
                self._reconciler.commit_findings(findings, tip, version)
                continue
            outcome.created_scope = created
            if plan.is_empty:
                return outcome
            if self._land(
                tip, version, plan, describe(op, options.actor, options.reason, draft, plan), options.actor, outcome
            ):
                return outcome
        raise self._kept_changing()

    def _kept_changing(self) -> StoreError:
        return StoreError(
            f"The scope {quote(self.name)} kept changing while gitmem tried to write to it.",
            f"Stop whatever else is writing in {self.path}, then try again.",
        )

    def _land(
        self, tip: str, version: object, plan: Plan, text: message.Message, actor: Actor, outcome: Outcome[T]
    ) -> bool:
        with Batch(self._repo.scratch) as batch:
            # A few files wait for the disk together with the objects, though they are placed only afterwards.
            if together := not plan.merged and len(plan.files) <= _FEW_FILES:
                for content in filter(None, plan.files.values()):
                    batch.expect(content)
            try:
                outcome.commit = self._committer.commit(tip, version, plan, text, actor, batch)
            except Unconfirmed as failure:
                outcome.commit = self.tip
                outcome.warnings.append(failure.cause)
            if outcome.commit:
                outcome.warnings += self._publish(outcome.commit, batch if together else None)
        return outcome.commit is not None

    def _write_in_transaction(self, op: str, options: WriteOptions, change: Callable[[Draft], T]) -> Outcome[T]:
        """Within a transaction."""
        draft, plan, outcome = self._draft(options, change)
        if not plan.is_empty:
            text = describe(op, options.actor, options.reason, draft, plan)
            commit, objects = build(self.store, draft.view.tip, plan, text, options.actor)
            self._repo.objects.hold(objects)
            self.read(lambda view: view.follow(commit, self.store.progress))
        return outcome

    def scan(self) -> Scan:
        return self._reconciler.scan()

    def _draft(self, options: WriteOptions, change: Callable[[Draft], T]) -> tuple[Draft, Plan, Outcome[T]]:
        with self._in_use():
            draft, plan, value = self._committer.draft(options.actor, change)
        return draft, plan, Outcome(value, plan.changes, draft.decisions)

    def _create(self, actor: Actor) -> str:
        """A root commit of its own, so that the scope's history shares nothing with another's."""
        self.store.check_for_credentials(self.name, "scope's name")
        plan = Plan({manifest.PATH: manifest.render(manifest.Manifest())}, [])
        text = message.Message(f"Create scope {self.name}", op="init", client=actor.client, run=actor.run)
        root, objects = build(self.store, None, plan, text, actor)
        with Batch(self._repo.scratch) as batch:
            self._repo.objects.write(objects, batch)
            batch.sync()
            self._start(root)
        return root

    def _start(self, commit: str) -> None:
        check_ref_name(self.name, self.store.scopes())
        self.folder.start_at(commit)
        if not self._repo.refs.swap(branch(self.name), None, commit, FETCHED):
            raise StoreError(f"The branch gitmem/{self.name} appeared while it was being created.", "Try again.")
        self._reconciler.catch_up()

    def _publish(self, commit: str, batch: Batch | None) -> list[str]:
        """The commit stands whatever happens here, so a failure is a warning. The next write catches up."""
        try:
            with self._in_use():
                self.folder.advance(commit, batch=batch)
                if self._committer.is_deleted_at(commit):
                    self.folder.remove()
        except GitmemError as error:
            return [f"The change is committed, but the folder {self.path} is behind: {error.cause}"]
        return []

    def _settle_soon(self) -> None:
        """Git's index is rewritten whole, so only a small one is done before the reply."""
        if self.folder.worktree.is_small:
            self._settle_index()
        self._idle_task.put_off()

    def _settle(self) -> None:
        self._settle_index()
        if self.cache.has_backlog:
            self._update_cache()

    def _update_cache(self) -> None:
        with suppress(GitmemError):  # the next read reports it
            self.read(lambda view: None)

    def _settle_index(self) -> None:
        """On failure git's index stays locked, and the next write or start finishes the job."""
        with suppress(GitmemError), self._in_use():
            if self.folder.worktree.index_lags():
                with self.store.lock.held():
                    self.folder.settle_index()

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        with self.store.lock.threads:
            try:
                yield
            except OSError as error:
                raise from_os_error(error) from error

"""The one write path. Under the store's lock, a write goes through these steps.

1. Catch up with the branch.
2. Apply the change to a draft.
3. If the draft's files hold hand edits, commit those and start again.
4. Write the objects and move the branch. This is the commit point.
5. Update the folder.

The cache, and git's index if it is large, follow once writes pause.
"""

from collections.abc import Callable
from typing import TypeVar

from gitmem.cache.indexer import Indexer
from gitmem.disk.batch import Batch
from gitmem.errors import GitmemError, StoreError
from gitmem.git.reflog import FETCHED
from gitmem.git.refs import Unconfirmed, branch
from gitmem.model import manifest
from gitmem.model.history import message
from gitmem.model.paths import check_ref_name
from gitmem.model.text import quote
from gitmem.store.actor import Actor
from gitmem.store.claims import refuse_unvouched_reader, withdraw_unagreed
from gitmem.store.hand_edits.reconcile import ATTEMPTS, Reconciler
from gitmem.store.write.commit import Committer, build, describe
from gitmem.store.write.draft import Draft, Plan
from gitmem.store.write.options import Outcome, WriteOptions, check_previewed

T = TypeVar("T")

# If a file is saved again and again, the write goes ahead and leaves it alone; its edit is merged later.
_ATTEMPTS_FOR_EDITS = 5
_FEW_FILES = 8


class WritePath:
    def __init__(self, committer: Committer, reconciler: Reconciler) -> None:
        self._committer = committer
        self._reconciler = reconciler
        self._store = committer.store
        self._folder = committer.folder
        self._name = committer.scope

    def preview(self, options: WriteOptions, change: Callable[[Draft], T]) -> tuple[Draft, Plan, Outcome[T]]:
        """Apply the change to a draft, and write nothing."""
        draft, plan, value = self._committer.draft(options.actor, change)
        check_previewed(options, plan.changes)
        if options.check:
            options.check(self._name, plan.changes)
        remarks = draft.remarks + plan.remarks_on_other_files
        return draft, plan, Outcome(value, plan.changes, draft.decisions, remarks=remarks, other_files=plan.other_files)

    def write(self, op: str, options: WriteOptions, change: Callable[[Draft], T]) -> Outcome[T]:
        """Commit the change, starting again whenever something else has changed the branch or the folder."""
        created, warnings = False, list[str]()
        for attempt in range(ATTEMPTS):
            tip, version = self._reconciler.catch_up()
            draft, plan, outcome = self.preview(options, change)
            if draft.view.tip != tip:
                continue
            if plan.is_empty and (tip is None or draft.view.is_deleted):
                return outcome
            if tip and op != "pull" and any(one.facts_added or one.lines_added for one in plan.changes):
                refuse_unvouched_reader(self._store.repo, self._name, options.actor.places)
            # To pull is only to read, which must not shut out a teammate who has yet to upgrade.
            if tip and not plan.is_empty and op != "pull" and self._reconciler.is_in_old_format(tip):
                warnings += self._reconciler.migrate(tip, version)
                continue
            if tip is None and withdraw_unagreed(self._store.repo, self._name, options.actor.places):
                continue  # or the scope would record those projects
            if tip is None:  # the plan still holds, as a new scope has no entities
                tip, created = self._create_scope(options.actor), True
                version = self._folder.worktree.version()
            elif draft.view.is_deleted:
                self._folder.check_usable()
                self._folder.catch_up(tip)
                version = self._folder.worktree.version()
                if plan.changes and not plan.merged:
                    outcome.warnings.append(f"The scope {quote(self._name)} was deleted. This write brought it back.")
            findings = self._reconciler.scan().of(draft.paths_read | plan.paths)
            blocked = findings.unreadable.keys() & plan.files
            if blocked and not plan.merged:  # a merge must not wait on such a file, which is left as it is
                raise findings.unreadable[min(blocked)]
            if findings.edits and (attempt < _ATTEMPTS_FOR_EDITS or self._reconciler.staged(findings.edits)):
                self._reconciler.commit_findings(findings, tip, version)
                continue
            outcome.created_scope = created
            outcome.warnings += warnings
            if plan.is_empty:
                return outcome
            text = describe(op, options.actor, options.reason, draft, plan)
            if self._commit(tip, version, plan, text, options.actor, outcome):
                return outcome
        raise self.kept_changing()

    def write_in_transaction(self, op: str, options: WriteOptions, change: Callable[[Draft], T]) -> Outcome[T]:
        """Make a commit that exists only in memory and in the cache's open transaction."""
        draft, plan, outcome = self.preview(options, change)
        if not plan.is_empty:
            text = describe(op, options.actor, options.reason, draft, plan)
            commit, objects = build(self._store, self._name, draft.view.tip, plan, text, options.actor)
            self._store.repo.objects.hold(objects)
            self._committer.cache.read(lambda view: Indexer(view).follow(commit, self._store.progress))
        return outcome

    def start_from(self, commit: str, instead_of: str | None) -> None:
        """Create the scope with a history that was made elsewhere."""
        withdraw_unagreed(self._store.repo, self._name)
        self._create_branch(commit, instead_of)

    def _create_branch(self, commit: str, instead_of: str | None = None) -> None:
        """Start the scope's branch at a commit that the store has, and fill its folder."""
        check_ref_name(self._name, self._store.scopes())
        self._folder.start_at(commit)
        if not self._store.repo.refs.swap(branch(self._name), instead_of, commit, FETCHED):
            raise StoreError(f"The branch gitmem/{self._name} appeared while it was being created.", "Try again.")
        self._reconciler.catch_up()

    def kept_changing(self) -> StoreError:
        return StoreError(
            f"The scope {quote(self._name)} kept changing while gitmem tried to write to it.",
            f"Stop whatever else is writing in {self._folder.path}, then try again.",
        )

    def _create_scope(self, actor: Actor) -> str:
        """Give the scope a root commit of its own, so that its history shares nothing with another's."""
        self._store.check_for_credentials(self._name, "scope's name")
        first = manifest.Manifest().with_projects(self._name, *self._committer.project_digests)
        plan = Plan({manifest.PATH: manifest.render(first)}, [])
        text = message.Message(f"Create scope {self._name}", op="init", client=actor.client, run=actor.run)
        root, objects = build(self._store, self._name, None, plan, text, actor)
        with Batch(self._store.repo.scratch, durable=False) as batch:
            self._store.repo.objects.write(objects, batch)
            batch.sync()
            self._create_branch(root)
        return root

    def _commit(
        self, tip: str, version: object, plan: Plan, text: message.Message, actor: Actor, outcome: Outcome[T]
    ) -> bool:
        """Take steps 4 and 5, and record the commit in `outcome`. Return False if stock git got there first."""
        with Batch(self._store.repo.scratch, durable=False) as batch:
            # A few files wait for the disk together with the objects, though they are placed only afterwards.
            if together := not plan.merged and len(plan.files) <= _FEW_FILES:
                for content in filter(None, plan.files.values()):
                    batch.expect(content)
            try:
                outcome.commit = self._committer.commit(tip, version, plan, text, actor, batch)
            except Unconfirmed as failure:
                outcome.commit = self._committer.tip
                outcome.warnings.append(failure.cause)
            if outcome.commit:
                outcome.warnings += self._update_folder(outcome.commit, plan, batch if together else None)
        return outcome.commit is not None

    def _update_folder(self, commit: str, plan: Plan, batch: Batch | None) -> list[str]:
        """Write the commit's files. The commit stands whatever happens here, so a failure is returned as a warning."""
        try:
            with self._store.in_use():
                self._folder.advance(commit, batch=batch)
                if self._committer.is_deleted_at(commit):
                    self._folder.remove()
        except GitmemError as error:
            return [f"The change is committed, but the folder {self._folder.path} is behind: {error.cause}"]
        failed = [(path, error) for path, error in self._folder.failures.items() if path in plan.files]
        return [f"The change is committed, but {quote(path)} is behind: {error.strerror}" for path, error in failed[:3]]

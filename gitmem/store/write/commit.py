"""From a change to a commit on a scope's branch: the steps that every kind of write shares."""

from collections.abc import Callable
from typing import TypeVar

from gitmem.cache.database import Cache
from gitmem.cache.snapshot import manifest_in
from gitmem.cache.view import View
from gitmem.caching import cached_property
from gitmem.disk.batch import Batch
from gitmem.git import commits
from gitmem.git.checkouts.worktree import lock_content
from gitmem.git.objects import NewObjects
from gitmem.git.reflog import FETCHED, committed_from
from gitmem.git.refs import branch, ref_content
from gitmem.git.trees import Blob
from gitmem.model.history import message
from gitmem.model.history.changes import summarise
from gitmem.store.actor import Actor
from gitmem.store.claims import project_digests
from gitmem.store.core import StoreCore
from gitmem.store.folder.files import Folder
from gitmem.store.write.draft import Draft, Plan

T = TypeVar("T")


class Committer:
    """Holds one scope's branch, cache and folder, and commits to them."""

    def __init__(self, store: StoreCore, scope: str, cache: Cache) -> None:
        self.store = store
        self.scope = scope
        self.repo = store.repo
        self.cache = cache
        self.folder = Folder(store.repo, scope, store.progress)

    @property
    def tip(self) -> str | None:
        return self.repo.refs.get(branch(self.scope))

    @property
    def project_digests(self) -> tuple[set[str], set[str]]:
        """Return what the scope is to record of its projects. Until it exists, a claim to it may be withdrawn."""
        return self._settled_digests if self.tip else project_digests(self.repo, self.scope)

    @cached_property
    def _settled_digests(self) -> tuple[set[str], set[str]]:
        return project_digests(self.repo, self.scope)

    def is_deleted_at(self, commit: str) -> bool:
        """Say whether the scope is marked as deleted in this commit. A newer format is refused."""
        return manifest_in(self.repo, self.repo.tree_of(commit)).deleted == self.scope

    def draft(self, actor: Actor, change: Callable[[Draft], T]) -> tuple[Draft, Plan, T]:
        """Apply the change to a draft of the tip. Nothing is written."""

        def apply(view: View) -> tuple[Draft, Plan, T]:
            draft = Draft(view, actor)
            value = change(draft)
            draft.project_digests = self.project_digests
            return draft, draft.plan(self.store.progress, self.store.is_guarded), value

        return self.cache.read(apply, ahead=True)

    def commit(
        self, tip: str, version: object, plan: Plan, text: message.Message, actor: Actor, batch: Batch
    ) -> str | None:
        """Write the objects, move the branch, and return the new tip.

        Return None if stock git has moved the branch from `tip`, or changed its side of the folder from `version`.
        """
        worktree = self.folder.worktree
        commit, objects = build(self.store, self.scope, tip, plan, text, actor)
        batch.expect(ref_content(commit))
        if not (is_index_held := worktree.index_lags()):
            batch.expect(lock_content(tip))
        self.repo.objects.write(objects, batch)
        if not is_index_held:
            worktree.hold_index(tip, batch)
        batch.sync()
        action = FETCHED if text.op == "pull" or plan.forward else committed_from(actor.project)
        if worktree.version() != version or not self.repo.refs.swap(branch(self.scope), tip, commit, action, batch):
            self.folder.settle_index()
            return None
        can_wait = not (plan.merged or plan.blobs or text.is_persons_edit)
        self.cache.add_to_backlog(tip, commit, plan.files if can_wait else None)
        self.store.maintenance.after_write()
        return commit

    def settle_soon(self) -> None:
        """Have git's index and the cache follow once writes pause. A small index follows now, if no write waits."""
        if not self.store.maintenance.is_write_waiting() and self.folder.worktree.is_small:
            self._settle_index()
        self.store.maintenance.idle.schedule(self._settle)

    def update_cache(self) -> None:
        with self.store.maintenance.logging_failure("the cache is behind"), self.store.in_use():
            self.cache.read(lambda view: None)

    def _settle(self) -> None:
        if self.cache.has_backlog:
            self.update_cache()
        self._settle_index()

    def _settle_index(self) -> None:
        """Rewrite git's index. If that fails it stays locked, and the next write or start finishes the job."""
        with self.store.maintenance.logging_failure("git's index is behind"), self.store.in_use():
            if self.folder.worktree.index_lags():
                with self.store.lock.held():
                    # Or a `git commit -a` would undo what another process has committed.
                    if (tip := self.tip) and not self.is_deleted_at(tip):
                        self.folder.finish_killed_write(tip)
                    self.folder.settle_index()


def describe(op: str, actor: Actor, reason: str, draft: Draft, plan: Plan) -> message.Message:
    return message.Message(
        subject=draft.subject or summarise(plan.changes),
        reason=reason,
        op=op,
        entities=tuple(change.name for change in plan.changes),
        client=actor.client,
        run=actor.run,
        reverts=tuple(draft.reverts),
        decisions=tuple(decision.encode() for decision in draft.decisions),
        settles=tuple(decision.encode() for decision in draft.settles),
        answer=draft.answer,
        copied=draft.copied,
        arrived=draft.arrived,
        citations=tuple(citation.encode() for citation in draft.citations),
    )


def build(
    store: StoreCore, scope: str, parent: str | None, plan: Plan, text: message.Message, actor: Actor
) -> tuple[str, NewObjects]:
    """Return the commit that the branch is to move to, and the objects that git lacks for it."""
    repo, new = store.repo, NewObjects()
    if plan.merged and plan.forward:
        return plan.merged, new
    blobs = {path: None if data is None else Blob(new.add("blob", data)) for path, data in plan.files.items()}
    tree = repo.trees.update(repo.tree_of(parent), blobs | dict(plan.blobs), new)
    parents = list(filter(None, (parent, plan.merged)))
    if text.op == "pull" and plan.merged and all(repo.tree_of(one) == tree for one in parents):
        # Every replica makes this very commit, so those that agree stop merging each other's merges.
        rendered = message.render(message.Message("Merge equal histories", op="pull", decisions=text.decisions))
        latest = max(repo.commit(one).time for one in parents)
        data = commits.encode(tree, sorted(parents), commits.Identity("gitmem", ""), rendered, latest)
    else:
        data = commits.encode(tree, parents, store.author(actor, scope), message.render(text))
    return new.add("commit", data), new

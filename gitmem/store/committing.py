"""A plan as git objects. Nothing is written here."""

from typing import TYPE_CHECKING

from gitmem.git import commits
from gitmem.git.objects import NewObjects
from gitmem.git.trees import Blob
from gitmem.model import message
from gitmem.model.changes import summarise
from gitmem.store.actor import Actor
from gitmem.store.draft import Draft, Plan

if TYPE_CHECKING:
    from gitmem.store.store import Store


def describe(op: str, actor: Actor, reason: str, draft: Draft, plan: Plan) -> message.Message:
    return message.Message(
        subject=draft.subject or summarise(plan.changes),
        reason=reason,
        op=op,
        entities=tuple(change.name for change in plan.changes),
        client=actor.client,
        run=actor.run,
        reverts=tuple(draft.reverts),
        reports=tuple(report.encode() for report in draft.reports),
        copied=draft.copied,
    )


def build(
    store: "Store", parent: str | None, plan: Plan, text: message.Message, actor: Actor
) -> tuple[str, NewObjects]:
    """The commit that the branch is to move to, and the objects that git lacks for it."""
    repo, new = store.repo, NewObjects()
    if plan.merged and plan.forward:
        return plan.merged, new
    blobs = {path: None if data is None else Blob(new.add("blob", data)) for path, data in plan.files.items()}
    tree = repo.trees.update(repo.tree_of(parent), blobs | dict(plan.blobs), new)
    parents = list(filter(None, (parent, plan.merged)))
    if text.op == "pull" and all(repo.tree_of(one) == tree for one in parents):
        # Every replica makes this very commit, so those that agree stop merging each other's merges.
        said = message.render(message.Message("Merge equal histories", op="pull"))
        latest = max(repo.commit(one).time for one in parents)
        data = commits.encode(tree, sorted(parents), commits.Identity("gitmem", ""), said, latest)
    else:
        data = commits.encode(tree, parents, store.author(actor), message.render(text))
    return new.add("commit", data), new

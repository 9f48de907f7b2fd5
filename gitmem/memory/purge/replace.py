"""Putting a rewritten history in the old one's place."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from gitmem.disk import Batch
from gitmem.errors import Refused
from gitmem.git import compaction
from gitmem.git.objects import NewObjects
from gitmem.git.reflog import COMMITTED, FETCHED, NO_COMMIT, Move
from gitmem.git.refs import CHECKPOINTS, SCOPES, branch
from gitmem.memory.purge.erase import Target
from gitmem.memory.purge.rewrite import Rewriter
from gitmem.model.paths import is_ref_name, safe_name
from gitmem.store.store import Store

_WAIT_SECONDS = 600  # for a compaction to end


@contextmanager
def purging(store: Store) -> Iterator[Batch]:
    """Keep compactions out, and yield the batch that marks the new packs, to which no ref leads until the end."""
    if store.repo.refs.get("refs/stash"):
        raise Refused("A purge would lose what `git stash` holds in this store.", "Apply or drop that first.")
    with store.maintenance.alone(_WAIT_SECONDS), Batch(store.repo.scratch) as batch:
        with store.locked():
            if store.purge_journal.is_unfinished:
                store.purge_journal.finish((), None)
        yield batch


def saving_rewriter(store: Store, target: Target, batch: Batch) -> Rewriter:
    def save(objects: NewObjects) -> None:
        with store.locked():
            store.repo.objects.write(objects, batch)
            batch.sync()

    return Rewriter(store.repo, target, save)


def replace_history(
    store: Store, rewriter: Rewriter, scopes: list[str], batch: Batch, also: Mapping[str, str] = {}
) -> None:
    """Rewrite these scopes, set the refs in `also`, and drop all else. Most of the work precedes the lock."""
    tips = _new_refs(store, rewriter, scopes) | dict(also)
    early = compaction.reachable(store.repo, filter(None, tips.values()))
    pack = compaction.write(store.repo, early, marked_until=batch)
    with store.locked(purpose="purge"):
        for scope in map(store.scope, scopes):
            scope.check_idle()
            scope.commit_edits()
        moved, before = _new_refs(store, rewriter, scopes) | dict(also), store.repo.refs.all()
        refs = {ref: [before.get(ref), new] for ref, new in moved.items() if new != before.get(ref)}
        logs = {name: _rewritten_log(store, name, rewriter) for name in scopes}
        store.purge_journal.begin(refs, logs)
        store.purge_journal.finish(early, pack)


def _rewritten_log(store: Store, scope: str, rewriter: Rewriter) -> list[Move]:
    """Return the scope's reflog with the new ids, and none of stock git's words, which may quote what is purged."""
    own = store.scope(scope).read(lambda view: {one.made_as: one.now for one in view.local.own_commits()})
    moves = []
    for move in store.repo.refs.log.moves(branch(scope)):
        commit = own.get(move.new) or move.new
        if commit in rewriter:
            action = COMMITTED if move.is_commit else FETCHED
            moves.append(Move(NO_COMMIT, rewriter.replaced.get(commit, commit), move.time, action))
    return moves


def _new_refs(store: Store, rewriter: Rewriter, scopes: list[str]) -> dict[str, str | None]:
    """Rewrite these scopes, and return every ref with its value afterwards."""
    repo = store.repo
    moved: dict[str, str | None] = {}
    for ref, target in repo.refs.all().items():
        moved[ref] = target
        folder, _, name = ref.rpartition("/")
        owner = ref.removeprefix(CHECKPOINTS).partition("/")[0] if ref.startswith(CHECKPOINTS) else name
        is_ours = ref.startswith((SCOPES, CHECKPOINTS, "refs/remotes/")) and "/gitmem/" in ref
        is_ours = is_ours and is_ref_name(owner)  # a stray copy of a branch would keep the old history alive
        commit = repo.peeled(target)
        if (is_ours and owner not in scopes) or repo.objects.kind(commit) != "commit":
            continue
        new = rewriter.rewrite(commit)
        note = repo.objects.read(target).decode(errors="replace") if target != commit else ""
        if new != commit or rewriter.eraser.message(note) != note:
            moved[ref] = None if ref.startswith("refs/remotes/") else new
        if ref.startswith("refs/tags/") and (erased := rewriter.eraser.message(name)) != name:
            moved[ref], moved[f"{folder}/{safe_name(erased)}-{new[:8]}"] = None, new
    return moved

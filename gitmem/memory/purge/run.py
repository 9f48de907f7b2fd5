"""Removing an entity or a text from all history. A purge is the only change that cannot be undone."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.disk.batch import Batch
from gitmem.errors import BadInput, NotFound, Refused
from gitmem.git import compaction
from gitmem.git.commits import in_order
from gitmem.git.objects import NewObjects, object_id
from gitmem.git.reflog import COMMITTED, FETCHED, NO_COMMIT, Move
from gitmem.git.refs import CHECKPOINTS, SCOPES, branch
from gitmem.memory.purge.erase import SHORTEST_TEXT, Target
from gitmem.memory.purge.infer import InferredPurge
from gitmem.memory.purge.remains import check_gone, remaining_copies
from gitmem.memory.purge.rewrite import Rewriter
from gitmem.memory.scopes import copied
from gitmem.model import limits
from gitmem.model.entity import Entity, without_shared_facts
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.history.message import MOVE_IN, MOVE_OUT
from gitmem.model.paths import is_ref_name, safe_name
from gitmem.model.text import PURGED_MARK, quote, quote_all
from gitmem.store.scope import Scope
from gitmem.store.store import Store

_WAIT_SECONDS = 600  # for a compaction to end


class PurgeRequest(NamedTuple):
    scopes: list[str]
    target: Target


@dataclass
class Extent:
    """Says how much of one scope's history a purge changes."""

    scope: str
    holding: int  # commits that hold it
    rewritten: int  # those, and all that came after
    files: int


def request_for_text(store: Store, text: str, scope: Scope | None = None) -> PurgeRequest:
    """Describe the purge of a text from every scope, or from one and those that share its history."""
    limits.check_unicode(text, "text")
    if len(text := text.strip()) < SHORTEST_TEXT or text.lower() in PURGED_MARK:
        raise BadInput("That text could match anywhere.", f"Give at least {SHORTEST_TEXT} telling characters.")
    return PurgeRequest(_family(store, scope) if scope else store.scopes(), Target([text]))


def request_for_entity(store: Store, scope: Scope, name: str) -> PurgeRequest:
    """Describe the purge of an entity, under all its names, from a scope, its forks and the scopes that copied it.

    If it was moved out of the scope, it is spared where it went.
    """
    others = [other for other in store.scopes() if store.scope(other).read(lambda view: view.history.log(name, 1))]
    if scope.name not in others:
        hint = f"These have one: {quote_all(others)}. Name one with --scope." if others else "Check the name."
        raise NotFound(f"The scope {quote(scope.name)} has never had an entity {quote(name)}.", hint)
    if (new_name := scope.read(lambda view: _renamed_to(view, name))) is not None:
        raise BadInput(
            f"{quote(name)} is now {quote(new_name)}.", "Purge that entity, or only the old name with --text."
        )
    others.remove(scope.name)
    ours = scope.read(lambda view: _texts_ever_held(view, name)) if others else set()
    copies = [one for one in map(store.scope, others) if ours & one.read(lambda view: _texts_ever_held(view, name))]
    if scope.read(lambda view: any(entry.message.op == MOVE_OUT for entry in view.history.log(name))):
        copies = [one for one in copies if not one.read(lambda view: _keeps_moved(view, name))]
    request = PurgeRequest(sorted({member for one in (scope, *copies) for member in _family(store, one)}), Target())
    for member in request.scopes:
        store.scope(member).read(lambda view: _add_names(view, name, request.target))
    return request


def purge_extents(store: Store, request: PurgeRequest) -> list[Extent]:
    """Work out, for each scope that the purge would change, how much would change."""
    found = []
    for name in request.scopes:
        rewriter = Rewriter(store.repo, request.target)
        with store.in_use():
            rewriter.rewrite(store.scope(name).tip or "")
        if rewriter.replaced:
            found.append(Extent(name, len(rewriter.altered), len(rewriter.replaced), len(rewriter.paths)))
    return found


def purge_history(store: Store, request: PurgeRequest) -> list[Path]:
    """Purge, and check that it worked. Return the files that rightly still hold the target."""
    for name in request.scopes:
        store.scope(name).check_idle()
    with _purging(store) as batch:
        undeleted = _replace_history(store, _saving_rewriter(store, request.target, batch), request.scopes, batch)
    return check_gone(store, request.target, request.scopes, undeleted)


def adopt_purge(
    store: Store,
    admit: Callable[[Batch], None],
    ours: Mapping[str, str],
    theirs: Mapping[str, str],
    tips: Mapping[str, str],
) -> tuple[list[Path], int]:
    """Follow a purge that one side has made. Return the files that still hold it, and how many further commits lost it.

    `ours` and `theirs` map each side's outdated commits to their replacements, and `admit` stores a remote's objects.
    Each ref in `tips` is set to that commit of the remote's, as it is without what was purged.
    """
    everything = list(map(store.scope, store.scopes()))
    outdated = [one for one in everything if any(map(one.has, ours))]
    copies = [one for one in everything if any(old.has(commit) for commit in copied(one).values() for old in outdated)]
    scopes = sorted({one.name for one in (*outdated, *copies)})
    with _purging(store) as batch:
        admit(batch)
        learned = InferredPurge(store.repo, [*theirs.items(), *ours.items()])
        rewriter = _saving_rewriter(store, learned.target, batch)
        rewriter.replaced.update({**theirs, **ours})
        rewriter.paths.update(learned.paths)
        rewriter.eraser.renamed.update(learned.renamed)
        # The side that has purged keeps every commit, with whatever has been written there since.
        here = filter(None, (store.scope(name).tip for name in store.scopes() if name not in scopes))
        settled = [*(here if theirs else tips.values()), *ours.values(), *theirs.values()]
        rewriter.kept.update(commit.id for commit in in_order(settled, store.repo.commit))
        also = {ref: rewriter.rewrite(tip) for ref, tip in tips.items()}
        undeleted = _replace_history(store, rewriter, scopes, batch, also)
    return sorted({*undeleted, *remaining_copies(store, learned.target)}), len(rewriter.altered)


@contextmanager
def _purging(store: Store) -> Iterator[Batch]:
    """Keep compactions out, and yield the batch that marks the new packs, to which no ref leads until the end."""
    if store.repo.refs.get("refs/stash"):
        raise Refused("A purge would lose what `git stash` holds in this store.", "Apply or drop that first.")
    with store.maintenance.alone(_WAIT_SECONDS), Batch(store.repo.scratch) as batch:
        with store.locked():
            if store.purge_journal.is_unfinished:
                store.purge_journal.finish((), None)
        yield batch


def _saving_rewriter(store: Store, target: Target, batch: Batch) -> Rewriter:
    def save(objects: NewObjects) -> None:
        with store.locked():
            store.repo.objects.write(objects, batch, as_deltas=True)
            batch.sync()

    return Rewriter(store.repo, target, save)


def _replace_history(
    store: Store, rewriter: Rewriter, scopes: list[str], batch: Batch, also: Mapping[str, str] = {}
) -> list[Path]:
    """Rewrite these scopes, set the refs in `also`, and drop all else. Return the files that could not be deleted.

    Most of the work precedes the lock.
    """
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
        return store.purge_journal.finish(early, pack)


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


def _family(store: Store, scope: Scope) -> list[str]:
    """List the scopes that share this scope's history, itself included."""
    scope.require(even_deleted=True)
    return [name for name in store.scopes() if scope.roots() & store.scope(name).roots()]


def _renamed_to(view: View, name: str) -> str | None:
    if view.present.get(name):
        return None
    return next((one.new for one in view.history.renames_in(view.history.log(name, 1)[0]) if one.old == name), None)


def _keeps_moved(view: View, name: str) -> bool:
    """Say whether the entity was moved into this scope, and has not been moved on."""
    moves = [entry.message.op for entry in view.history.log(name) if entry.message.op in (MOVE_IN, MOVE_OUT)]
    return MOVE_IN in moves and bool(view.present.get(name) or moves[0] == MOVE_IN)


def _versions(view: View, name: str) -> Iterator[tuple[LogEntry, Entity]]:
    for entry in view.history.log(name):
        if entity := view.snapshot(entry.commit).get(name):
            yield entry, entity


def _texts_ever_held(view: View, name: str) -> set[str]:
    texts, later = set(), Entity(name)
    for _, entity in _versions(view, name):
        texts |= {entity.note, *(fact.text for fact in without_shared_facts(entity, later)[0].facts)}
        later = entity
    return texts - {""}


def _add_names(view: View, name: str, target: Target) -> None:
    # In a fork it may have been renamed since.
    for latest in [name] if view.present.get(name) else [name, *view.graph.renamed_from(name)]:
        for old in view.history.names_of(latest):
            versions = [
                (object_id("blob", entity.stored), view.name_now(old, entry) == latest)
                for entry, entity in _versions(view, old)
            ]
            if old == name or any(is_the_one for _, is_the_one in versions):
                target.names.add(old)
                for blob, is_the_one in versions:
                    if not is_the_one:
                        target.reused.add(old)
                    (target.doomed if is_the_one else target.spared).add(blob)

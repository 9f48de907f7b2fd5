"""Removing an entity or a text from all history. A purge is the only change that cannot be undone."""

import re
import shlex
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gitmem.disk.batch import Batch
from gitmem.errors import BadInput, NotFound, Refused
from gitmem.git import compaction
from gitmem.git.commits import in_order
from gitmem.git.objects import NewObjects
from gitmem.git.reflog import COMMITTED, FETCHED, NO_COMMIT, RefUpdate
from gitmem.git.refs import CHECKPOINTS, SCOPES, branch
from gitmem.git.trees import Blob
from gitmem.memory.history.lives import deleted_namesakes, find_life, label_of
from gitmem.memory.purge.erase import SHORTEST_TEXT, Eraser, Target
from gitmem.memory.purge.infer import InferredPurge
from gitmem.memory.purge.kept_out import KeptOut, keep_out
from gitmem.memory.purge.lineage import Key, Lineage
from gitmem.memory.purge.records import erase_drafts, forget_notes, forget_old_paths, rebase_imports
from gitmem.memory.purge.remains import check_gone, remaining_copies, words_around
from gitmem.memory.purge.rewrite import Rewriter, entity_in, written_by
from gitmem.memory.scopes import copied
from gitmem.model import limits
from gitmem.model.entity import Entity
from gitmem.model.history import message
from gitmem.model.paths import is_ref_name, safe_name
from gitmem.model.text import PURGED_MARK, encoding_of, quote, quote_all
from gitmem.store.scope import Scope
from gitmem.store.store import Store

_WAIT_SECONDS = 600  # for a compaction to end


class PurgeRequest(NamedTuple):
    # What goes from each scope. A commit that several share is rewritten as the first of them asks.
    targets: dict[str, Target]
    target: Target  # what goes from any other branch
    namesakes: Mapping[str, list[str]] = {}  # the names that stay in other scopes, as history does not tie them to it
    fallback: str = ""  # the scope whose imports leave a text out, if no scope holds it

    @property
    def scopes(self) -> list[str]:
        return list(self.targets)


class Lacking(NamedTuple):
    """Says what a purge here had removed, and another machine's history still has."""

    texts: set[str]
    versions: set[Key]

    def union(self, other: "Lacking") -> "Lacking":
        return Lacking(self.texts | other.texts, self.versions | other.versions)


class Adoption(NamedTuple):
    remarks: list[str]  # on what stays
    rewritten: int  # the further commits that lost what was purged
    lacking: dict[str, Lacking]  # by scope, for `purge_again` once the new history is merged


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
    target, scopes = Target([text]), store.scopes() if scope is None else _family(store, scope) if scope.tip else []
    return PurgeRequest(dict.fromkeys(scopes, target), target, fallback=scope.name if scope else "")


def request_for_entity(store: Store, scope: Scope, name: str) -> PurgeRequest:
    """Describe the purge of an entity, under all its names, from a scope, its forks and the scopes that copied it.

    If it was moved out of the scope, it is spared where it went.
    """
    try:
        life = scope.read(lambda view: find_life(view, name))
    except NotFound:
        others = [one for one in store.scopes() if store.scope(one).read(lambda view: view.history.log(name, 1))]
        hint = f"These have one: {quote_all(others)}. Name one with --scope." if others else "Check the name."
        raise NotFound(f"The scope {quote(scope.name)} has never had an entity {quote(name)}.", hint) from None
    if not life.is_called(name):
        raise BadInput(
            f"{quote(name)} is now {quote(life.entity.name)}.", "Purge that entity, or only the old name with --text."
        )
    if life.host and name == life.entity.name:
        hint = f"Purge that entity, or only what this one brought to it with --entity {shlex.quote(life.label)}"
        raise BadInput(f"{quote(name)} is now {quote(life.host.name)}.", hint)
    lineage = Lineage(store, [life.entity.name])
    own = {life.ids[0], f"?{life.entity.name}"}
    start = [key for key, one in lineage.versions.items() if scope.name in one.scopes and one.ids[0] in own]
    targets = lineage.targets(start)
    request = _request(store, targets, [scope.name], targets[scope.name])
    labels = scope.read(lambda view: [label_of(view, one) for one in deleted_namesakes(view, life)])
    return request._replace(namesakes={**request.namesakes, scope.name: labels}) if labels else request


def describe_namesakes(request: PurgeRequest) -> list[str]:
    return [
        f"{quote(name)} in {scope} stays, as it is another entity or was moved there. "
        f"To purge it too: gitmem purge {shlex.join(['--entity', name, '--scope', scope])}"
        for scope, names in request.namesakes.items()
        for name in names
    ]


def scopes_left(store: Store, request: PurgeRequest) -> list[str]:
    """List the other scopes that hold the text, which this purge leaves as they are."""
    others = [name for name in store.scopes() if name not in request.targets and request.target.texts]
    return [one.scope for one in purge_extents(store, request._replace(targets=dict.fromkeys(others, request.target)))]


def describe_longer_words(store: Store, request: PurgeRequest, is_hidden: bool = False) -> list[str]:
    """Name the longer words in which the text stays. If it `is_hidden`, stars stand for it."""
    words = words_around(store, request.scopes, request.target.texts)
    for text in request.target.texts if is_hidden else ():
        words = {re.sub(r"\s+".join(map(re.escape, text.split())), "***", one, flags=re.IGNORECASE) for one in words}
    said = f"It stays within longer words: {quote_all(sorted(words), 20)}. To remove one, purge that whole word."
    return [said] if words else []


def purge_extents(store: Store, request: PurgeRequest) -> list[Extent]:
    """Work out, for each scope that the purge would change, how much would change."""
    found = []
    for name, target in request.targets.items():
        rewriter = Rewriter(store.repo, target)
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
        undeleted = _replace_history(store, _saving_rewriter(store, request.target, batch), request, batch)
    return _outside_namesakes(store, request, check_gone(store, request.target, request.scopes, undeleted))


def adopt_purge(
    store: Store,
    admit: Callable[[Batch], None],
    ours: Mapping[str, str],
    theirs: Mapping[str, str],
    tips: Mapping[str, str],
    split: Container[str],
) -> Adoption:
    """Follow a purge that one side has made, and that has `split` these scopes.

    `ours` and `theirs` map each side's outdated commits to their replacements, and `admit` stores a remote's objects.
    Each ref in `tips` is set to that commit of the remote's, as it is without what was purged.
    """
    everything = list(map(store.scope, store.scopes()))
    outdated = [one for one in everything if one.name in split or any(map(one.has, ours))]
    copies = [one for one in everything if any(old.has(commit) for commit in copied(one).values() for old in outdated)]
    scopes = sorted({one.name for one in (*outdated, *copies)})
    with _purging(store) as batch:
        admit(batch)
        lacking = {one.name: found for one in outdated if any(found := _lacking(store, one, ours))}
        learned = InferredPurge(store.repo, [*theirs.items(), *ours.items()])
        request = _request_as_learned(store, learned.target, scopes, {**theirs, **ours})
        rewriter = _saving_rewriter(store, learned.target, batch)
        rewriter.replaced.update({**theirs, **ours})
        rewriter.paths.update(learned.paths)
        rewriter.eraser.renamed.update(learned.renamed)
        # The side that has purged keeps every commit, with whatever has been written there since.
        here = filter(None, (store.scope(name).tip for name in store.scopes() if name not in request.targets))
        settled = [*(here if theirs else tips.values()), *ours.values(), *theirs.values()]
        rewriter.kept.update(commit.id for commit in in_order(settled, store.repo.commit))
        also = {}
        for ref, tip in tips.items():
            is_untouched = learned.target.names and theirs and not _comes_of(store, tip, theirs)
            rewriter.aim_at(Target() if is_untouched else learned.target)
            also[ref] = rewriter.rewrite(tip)
        undeleted = _replace_history(store, rewriter, request, batch, also)
    remaining = {*undeleted, *_outside_namesakes(store, request, remaining_copies(store, learned.target))}
    remarks = [*describe_namesakes(request), *(f"It is still in {path}" for path in sorted(remaining))]
    return Adoption(remarks, len(rewriter.altered), lacking)


def purge_again(store: Store, scope: Scope, lacking: Lacking) -> None:
    """Make a purge of this machine's again, in the history of one that had purged something else meanwhile."""
    lineage = Lineage(store, {key.name for key in lacking.versions})
    if start := lacking.versions & lineage.versions.keys():
        targets = lineage.targets(start)
        purge_history(store, _request(store, targets, [scope.name], targets[scope.name]))
    if lacking.texts:
        target = Target(list(lacking.texts))
        purge_history(store, PurgeRequest(dict.fromkeys(_family(store, scope), target), target))


def _lacking(store: Store, scope: Scope, ours: Mapping[str, str]) -> Lacking:
    """Find what was purged from the scope here, and is in the commits that take the place of ours."""
    repo, kept_out, lacking = store.repo, KeptOut(store, scope), Lacking(set(), set())

    def texts_in(path: str, blob: Blob | None) -> set[str]:
        data = repo.objects.read(blob.id) if blob and blob.is_file else b""
        return kept_out.texts_in(f"{path}\0{data.decode(encoding_of(data), 'replace')}") if blob else set()

    for mine, new in ((repo.commit(mine), repo.commit(new)) for mine, new in ours.items() if scope.has(mine)):
        if kept_out and mine.id not in new.replaces:
            lacking.texts.update(kept_out.texts_in(new.message) - kept_out.texts_in(mine.message))
            for path, blob in written_by(repo, new):
                here, entity = repo.trees.find(mine.tree, path), entity_in(repo.objects.read, path, blob)
                if blob != here:
                    lacking.texts.update(texts_in(path, blob) - texts_in(path, here))
                if entity and not here and kept_out.is_name(entity.name):
                    lacking.versions.add(Key(new.id, entity.name))
    return lacking


def _request(store: Store, targets: dict[str, Target], first: list[str], target: Target) -> PurgeRequest:
    """Purge these scopes, then those that have a copy, and then the forks of any, whose commits need new parents."""
    holding = [*first, *(name for name, one in targets.items() if one.doomed or one.absorbed)]
    scopes = dict.fromkeys([*holding, *(fork for name in holding for fork in _family(store, store.scope(name)))])
    # A namesake that `target` spares in its own scope is no other's, though the forks have it too.
    others = {name: one.reused - one.absorbed.keys() for name, one in targets.items() if one.spared - target.spared}
    namesakes = {name: sorted(names) for name, names in others.items() if names}
    return PurgeRequest({name: targets[name] for name in scopes}, target, namesakes)


def _request_as_learned(store: Store, learned: Target, scopes: list[str], replaced: Mapping[str, str]) -> PurgeRequest:
    """Describe another machine's purge for these scopes. It took the versions that the new commits lack."""
    if not learned.names:
        return PurgeRequest(dict.fromkeys(scopes, learned), learned)
    repo, lineage = store.repo, Lineage(store, learned.names)
    start = []
    for key, version in lineage.versions.items():
        new = replaced.get(key.commit)
        if key.name in learned.names and new and not repo.trees.find(repo.tree_of(new), version.path):
            start.append(key)
    targets = lineage.targets(start)
    for name in scopes:
        targets[name].texts = learned.texts
        targets[name].absorbed = learned.absorbed | targets[name].absorbed
    # Where the name means only the purged entity, links to it go too. So such a scope rewrites what it shares.
    first = sorted(scopes, key=lambda name: bool(targets[name].reused))
    return _request(store, targets, first, targets[first[0]] if first else learned)


def _comes_of(store: Store, tip: str, old: Container[str]) -> bool:
    """Say whether a history that has just arrived has, or has copied, one of these commits with something to purge."""
    commits = in_order([tip], store.repo.commit)
    return any(commit.id in old or message.parse(commit.message).copied in old for commit in commits)


def _outside_namesakes(store: Store, request: PurgeRequest, paths: list[Path]) -> list[Path]:
    return [path for path in paths if path.relative_to(store.root).parts[0] not in request.namesakes]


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
    store: Store, rewriter: Rewriter, request: PurgeRequest, batch: Batch, also: Mapping[str, str] = {}
) -> list[Path]:
    """Rewrite these scopes, set the refs in `also`, and drop all else. Return the files that could not be deleted.

    Most of the work precedes the lock.
    """
    scopes, tips = request.scopes, _new_refs(store, rewriter, request) | dict(also)
    early = compaction.reachable(store.repo, filter(None, tips.values()))
    pack = compaction.write(store.repo, early, marked_until=batch)
    with store.locked(purpose="purge"):
        for scope in map(store.scope, scopes):
            scope.check_idle()
            scope.commit_edits()
        moved, before = _new_refs(store, rewriter, request) | dict(also), store.repo.refs.all()
        refs = {ref: [before.get(ref), new] for ref, new in moved.items() if new != before.get(ref)}
        logs = {name: _rewritten_log(store, name, rewriter) for name in scopes} | _shortened_logs(store, scopes)
        holding = {name: target for name, target in request.targets.items() if branch(name) in refs}
        keep_out(store, holding or ({request.fallback: request.target} if request.fallback else {}))
        forget_old_paths(store, eraser := Eraser(request.target))
        for name in scopes:
            forget_notes(store, name, request.targets[name])
            erase_drafts(store, name, request.targets[name], rewriter.purged_ids)
            rebase_imports(store, name, eraser, _erased_entities(store, rewriter, before[branch(name)]))
        store.purge_journal.begin(refs, logs)
        return store.purge_journal.finish(early, pack)


def _erased_entities(store: Store, rewriter: Rewriter, tip: str) -> Iterator[tuple[Entity, Entity]]:
    """Yield each entity that the purge has changed and not removed, as it was at this commit and as it is now."""
    repo = store.repo
    tree = repo.tree_of(rewriter.replaced.get(tip, tip))
    for path, was, _ in repo.trees.diff(repo.tree_of(tip), tree):
        new_path = rewriter.paths.get(path, path)
        old = entity_in(repo.objects.read, path, was)
        new = entity_in(repo.objects.read, new_path, repo.trees.find(tree, new_path))
        if old and new:
            yield old, new


def _rewritten_log(store: Store, scope: str, rewriter: Rewriter) -> list[RefUpdate]:
    """Return the scope's reflog with the new ids."""
    own = store.scope(scope).read(lambda view: {one.made_as: one.now for one in view.local.own_commits()})
    moves = []
    for move in store.repo.refs.log.moves(branch(scope)):
        commit = own.get(move.new) or move.new
        if commit in rewriter:
            moves.append(_without_words(move, rewriter.replaced.get(commit, commit)))
    return moves


def _shortened_logs(store: Store, rewritten: Container[str]) -> dict[str, list[RefUpdate]]:
    """Return the other scopes' reflogs without the commits that a reset has left behind, as those go too."""
    logs = {}
    for name in (name for name in store.scopes() if name not in rewritten):
        moves = store.repo.refs.log.moves(branch(name))
        kept = store.scope(name).read(lambda view: [move for move in moves if move.new in view.history])  # noqa: B023
        if kept != moves:
            logs[name] = [_without_words(move, move.new) for move in kept]
    return logs


def _without_words(move: RefUpdate, commit: str) -> RefUpdate:
    """Return a move to this commit with none of stock git's words, which may quote what is purged."""
    plain = COMMITTED if move.is_commit else FETCHED
    return RefUpdate(NO_COMMIT, commit, move.time, move.action if move.is_by_gitmem else plain)


def _new_refs(store: Store, rewriter: Rewriter, request: PurgeRequest) -> dict[str, str | None]:
    """Rewrite the scopes, and return every ref with its value afterwards."""
    repo = store.repo
    for scope, purged in request.targets.items():
        rewriter.aim_at(purged)
        rewriter.rewrite(store.scope(scope).tip or "")
    spared = [store.scope(name) for name in store.scopes() if name not in request.targets]
    moved: dict[str, str | None] = {}
    for ref, target in repo.refs.all().items():
        moved[ref] = target
        folder, _, name = ref.rpartition("/")
        owner = ref.removeprefix(CHECKPOINTS).partition("/")[0] if ref.startswith(CHECKPOINTS) else name
        is_ours = ref.startswith((SCOPES, CHECKPOINTS, "refs/remotes/")) and "/gitmem/" in ref
        is_ours = is_ours and is_ref_name(owner)  # a stray copy of a branch would keep the old history alive
        commit = repo.peeled(target)
        if (is_ours and owner not in request.targets) or repo.objects.kind(commit) != "commit":
            continue
        if commit not in rewriter and any(scope.has(commit) for scope in spared):  # a person's own tag or branch there
            continue
        rewriter.aim_at(request.targets.get(owner, request.target) if is_ours else request.target)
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

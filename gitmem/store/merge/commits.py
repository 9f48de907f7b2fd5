"""Merging another commit into the tip. Whichever of the two is the tip, the result is the same tree."""

import posixpath
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial

from gitmem.cache.ancestry import Ancestry
from gitmem.cache.view import View
from gitmem.errors import BadInput, Refused
from gitmem.git.objects import object_id
from gitmem.git.refs import branch
from gitmem.git.trees import Blob
from gitmem.model import limits, manifest
from gitmem.model.entity import Entities, Entity, same_file
from gitmem.model.history import message
from gitmem.model.history.changes import compare
from gitmem.model.identity.pairing import successors
from gitmem.model.markdown import entity_file
from gitmem.model.merge.decisions import MergeDecision
from gitmem.model.merge.entities import Merged
from gitmem.model.paths import Placer, name_from_path, safe_name
from gitmem.model.text import quote
from gitmem.store.merge.base import MergeBases, Overwritten, only_named
from gitmem.store.merge.echoes import is_replayed
from gitmem.store.merge.purge_check import stale_here, stale_there, superseded
from gitmem.store.write.draft import Draft, Plan

Reduction = Callable[[Entities, Entities], tuple[Entities, Entities]]


def merge_commit(
    draft: Draft, theirs: str, replica: bool, copies: Mapping[str, str] = {}, last_seen: str | None = None
) -> None:
    """Merge the commit `theirs`, with its history.

    A `replica` is this scope elsewhere: it may simply be ahead, its deletion counts, and `last_seen` is its old tip.
    """
    view = draft.view
    if view.tip is None or theirs in view.history:
        return
    arriving = map(view.repo.commit, view.ancestry.only_in([theirs], [view.tip]))
    ours_outdated, theirs_outdated = superseded(view, arriving)
    if ours_outdated or theirs_outdated:
        raise stale_here(view.scope) if ours_outdated else stale_there(view.scope)
    merge = _CommitMerge(view, view.tip, theirs, copies)
    if replica and merge.bases == (view.tip,):
        draft.settled = Plan({}, compare(merge.ours, merge.theirs), merged=theirs, forward=True)
    elif replica or merge.has_changed(theirs):
        draft.settled = merge.plan(replica, last_seen)
        draft.decisions += sorted(merge.decisions)


def copy_commit(draft: Draft, theirs: str, copies: Mapping[str, str], reduced: Reduction) -> None:
    """Merge the commit `theirs`, without its history. `reduced` says what counts of the base's entities and theirs."""
    view = draft.view
    if view.tip is None:
        draft.merge(*reduced(*view.changes(None, theirs)))
    else:
        merge = _CommitMerge(view, view.tip, theirs, copies)
        merged = merge.merged(reduced=reduced)
        draft.apply(merge.ours, merged)


def merged_again(
    view: View, ours: str, theirs: str, names: Collection[str] | None, forced: tuple[MergeDecision, int] | None
) -> Merged:
    """Repeat a merge for the entities of these names, or for all, and have one side win one of its decisions."""
    merge = _CommitMerge(view, ours, theirs, {})
    if names is not None:
        merge.ours, merge.theirs = only_named(merge.ours, names), only_named(merge.theirs, names)
    return merge.merged(forced=forced)


class _CommitMerge:
    def __init__(self, view: View, ours: str, theirs: str, copies: Mapping[str, str]) -> None:
        self._ancestry = Ancestry(view.history, view.repo, copies) if copies else view.ancestry
        self._view = view
        self._tips = ours, theirs
        self._trees = view.repo.tree_of(ours), view.repo.tree_of(theirs)
        self.bases = self._ancestry.bases([ours], [theirs])
        self.ours, self.theirs = view.changes(ours, theirs)
        self.decisions: list[MergeDecision] = []

    def has_changed(self, tip: str) -> bool:
        """Say whether any file but the manifest differs from every base."""
        repo = self._view.repo
        changed = (repo.trees.diff(repo.tree_of(base), repo.tree_of(tip)) for base in self.bases or [None])
        return all(any(one.path != manifest.PATH for one in differences) for differences in changed)

    def merged(
        self,
        replica: bool = False,
        last_seen: str | None = None,
        reduced: Reduction = lambda *sides: sides,
        forced: tuple[MergeDecision, int] | None = None,
    ) -> Merged:
        """Merge the entities. The two sides gain those that renames tie to the ones that differ."""
        moves = self._moves_here() if self.bases and not replica else []
        bases, is_related = MergeBases(self._view, self._ancestry, moves), replica or bool(self.bases)
        base, ours, theirs = bases.sides(*self._tips, [*self.ours.values(), *self.theirs.values()], is_related)
        self.ours, self.theirs = ours.entities, theirs.entities
        old, new = reduced(self._without_moved(base.entities, moves), theirs.entities)
        overwritten = self._overwritten(last_seen) if replica else (None, None)
        states = base._replace(entities=old), ours, theirs._replace(entities=new)
        merged = bases.merge(*states, is_related, overwritten, forced)
        return merged._replace(decisions=sorted({*merged.decisions, *(self._answered_apart() if is_related else ())}))

    def _answered_apart(self) -> Iterator[MergeDecision]:
        """Yield the decisions to which the sides have given different answers, so that they are open again."""
        ours, theirs = (self._answers(*tips) for tips in (self._tips, self._tips[::-1]))
        differing = (text for text in ours.keys() & theirs.keys() if ours[text] != theirs[text])
        return filter(None, map(MergeDecision.decode, differing))

    def _answers(self, tip: str, other: str) -> dict[str, str | None]:
        """Map each decision that only this side has settled to its latest answer."""
        return {text: said.answer for said in reversed(self._in_force(tip, other).values()) for text in said.settles}

    def _in_force(self, tip: str, other: str) -> dict[str, message.Message]:
        """Return the messages of the commits that only this side has and has not reverted, newest first."""
        found, undone = {}, set[str]()
        for commit in self._ancestry.only_in([tip], [other]):
            if commit not in undone:
                found[commit] = message.parse(self._view.repo.commit(commit).message)
                undone.update(found[commit].reverts)
        return found

    def _moves_here(self) -> list[str]:
        """List their commits that moved something to this scope, but for those that they have reverted."""
        history, theirs = self._view.history, self._in_force(*self._tips[::-1])
        arrivals = {commit: said.arrived for commit, said in theirs.items() if said.arrived}
        return [commit for commit, arrival in arrivals.items() if arrival in history or history.replacement(arrival)]

    def _without_moved(self, base: Entities, moves: list[str]) -> Entities:
        """Leave out of the base what these commits moved here and their scope still lacks, so that it is no removal."""
        base = dict(base)
        for commit in map(self._view.repo.commit, moves):
            for change in compare(*self._view.changes(commit.parents[0], commit.id)):
                was = {change.name: change.before} if change.before else {}
                left = self.theirs.get(successors(was, self.theirs).get(change.name, ""), Entity(""))
                texts = {fact.text for fact in change.facts_removed} - {fact.text for fact in left.facts}
                relations = set(change.relations_removed).difference(left.relations)
                for name in successors(base, was):
                    old = base.pop(name)
                    if left.name or change.after:
                        base[name] = replace(
                            old,
                            note=old.note if change.after or left.note else "",
                            facts=tuple(fact for fact in old.facts if fact.text not in texts),
                            relations=tuple(one for one in old.relations if one not in relations),
                        )
        return base

    def _overwritten(self, last_seen: str | None) -> Overwritten:
        """Find, for each side, an earlier tip that a rewrite of its history has overwritten."""
        ours, theirs = self._tips
        repo, had_here = self._view.repo, None
        # The reflog grows with history, so it is read only if our side may have been rewritten.
        if any(is_replayed(repo.commit(one)) for one in self._ancestry.only_in([ours], [theirs])):
            arriving = set(self._ancestry.only_in([theirs], [ours]))
            moves = repo.refs.log.moves(branch(self._view.scope))
            had_here = next((move.new for move in reversed(moves) if move.new in arriving), None)
        return had_here, last_seen if last_seen and not self._ancestry.descends(theirs, last_seen) else None

    def plan(self, replica: bool, last_seen: str | None) -> Plan:
        trees = self._view.repo.trees
        merged, self.decisions = self.merged(replica, last_seen)
        placer = Placer(partial(trees.shared_listing, *self._trees))
        for entity in (*self.ours.values(), *self.theirs.values()):
            placer.release(entity.path)
        self._place(merged, placer)
        present = {path: old for path, old, _ in trees.diff(*self._trees)}
        present |= {entity.path: trees.find(self._trees[0], entity.path) for entity in self.ours.values()}
        blobs = dict(self._other_files(placer))
        files: dict[str, bytes | None] = {path: None for path, old in present.items() if old and path not in blobs}
        stated = self._manifest(replica)
        # To pull is only to read, so a scope in an earlier format stays in that.
        bare = entity_file.as_stored if stated.format == manifest.FORMAT else partial(replace, ids=())
        written = {entity.path: entity_file.render(bare(entity)) for entity in merged.values()}
        written[manifest.PATH] = manifest.render(stated)
        for path, content in written.items():
            files[path] = content
            if trees.find(self._trees[0], path) == Blob(object_id("blob", content)):
                del files[path]
        self._check_limits(merged, written)
        blobs = {path: blob for path, blob in blobs.items() if blob != present.get(path)}
        return Plan(files, compare(self.ours, merged), blobs, merged=self._tips[1])

    def _place(self, merged: Entities, placer: Placer) -> None:
        """Give each entity a path. Of two that were given one path, the one that the path names keeps it."""
        in_order = sorted(merged.values(), key=lambda entity: (name_from_path(entity.path) != entity.name, entity.name))
        for entity in [entity for entity in in_order if not (entity.path and placer.claim(entity.path))]:
            path = placer.place(entity)
            merged[entity.name] = replace(entity, path=path)
            if entity.path:
                self._decide(entity.name, f"another file was given its place, so it is now {quote(path)}")

    def _other_files(self, placer: Placer) -> Iterator[tuple[str, Blob]]:
        """Place the files that stock git committed beside the entities. Where both sides changed one, both stay."""
        repo = self._view.repo
        taken = [{manifest.PATH, *(entity.path for entity in side.values())} for side in (self.ours, self.theirs)]
        for path, *sides in list(repo.trees.diff(*self._trees)):
            versions = {None if path in entities else blob for blob, entities in zip(sides, taken, strict=True)}
            olds = {repo.trees.find(repo.tree_of(base), path) for base in self.bases}
            for blob in sorted(filter(None, versions - olds or versions)):
                stem, suffix = posixpath.splitext(path)
                places = (path, f"{stem}~{blob.id[:6]}{suffix}", f"{safe_name(stem)}~{blob.id}{suffix}")
                place = next(filter(placer.claim, places), places[-1])
                if place != path:
                    self._decide(path, f"both sides have such a file; one is now {quote(place)}")
                yield place, blob

    def _manifest(self, replica: bool) -> manifest.Manifest:
        view = self._view
        ours, theirs = (view.snapshot(tip).manifest() for tip in self._tips)
        is_ours = ours.others == theirs.others or not replica  # another scope's lines are about that scope
        others = ours.others if is_ours else tuple(sorted({*ours.others, *theirs.others}))
        marked = [side.deleted == view.scope for side in (ours, theirs)]
        deleted = replica and all(marked)
        if replica and marked[0] != marked[1]:
            restored = any(view.snapshot(base).manifest().deleted == view.scope for base in self.bases)
            deleted = not (restored or self.has_changed(self._tips[marked.index(False)]))
            if not (deleted or restored):
                self._decide(view.scope, "the scope was deleted on one side and written to on the other; it stays")
        imported = ours.imported | theirs.imported
        return manifest.Manifest(imported, others, view.scope if deleted else "", max(ours.format, theirs.format))

    def _decide(self, subject: str, decision: str) -> None:
        self.decisions.append(MergeDecision(subject, decision))

    def _check_limits(self, merged: Entities, written: dict[str, bytes]) -> None:
        """Refuse a merge that is over a limit, since no replica could take it."""
        for name, entity in merged.items():
            try:
                if not same_file(entity, self.ours.get(name)):
                    limits.check_file_size(entity.path, len(written[entity.path]))
                    limits.check_entity(entity, self.ours.get(name))
            except BadInput as error:
                cause = f"Merged, {quote(name)} would be too large. {error.cause}"
                raise Refused(cause, "Trim it here first.") from None

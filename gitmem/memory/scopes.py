"""Scopes as branches: listing, forking, comparing, merging and deleting them."""

from dataclasses import replace
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import BadInput, Refused
from gitmem.memory import review
from gitmem.memory.doubt.stating import carry_citations
from gitmem.memory.history.log import Diff, reverted
from gitmem.memory.remotes import list_remotes, past_refusal
from gitmem.model.entity import Entities
from gitmem.model.facts import is_hidden
from gitmem.model.history.changes import compare
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.markdown.links import blanked
from gitmem.model.text import quote
from gitmem.store.claims import read_claims
from gitmem.store.merge.commits import copy_commit, merge_commit
from gitmem.store.scope import Scope, reads
from gitmem.store.settings import DEFAULT_SCOPE
from gitmem.store.store import Store
from gitmem.store.write.draft import Draft
from gitmem.store.write.options import Outcome, WriteOptions


class Summary(NamedTuple):
    name: str
    entities: int
    facts: int  # confirmed or working
    tentative: int
    last_change: LogEntry


@reads
def summarise(view: View) -> Summary:
    census = view.search.census()
    facts = census.get("confirmed", 0) + census.get("working", 0)
    return Summary(view.scope, view.graph.size(), facts, census.get("tentative", 0), view.resolve("HEAD"))


def fork(source: Scope, new: Scope, options: WriteOptions, revision: str | None = None) -> str:
    """Start a scope with the source's history up to the revision, but none of its checkpoints. Return that commit."""
    source.require()
    new.store.check_for_credentials(new.name, "scope's name")
    for remote in list_remotes(new.store):
        if remote.carries(new.name) and not (remote.carries(source.name) or new.tip):
            raise past_refusal(remote, new.name, source.name)
    commit = source.read(lambda view: view.resolve(revision or "HEAD").commit)
    if not new.start_from(commit):
        hint = "Choose another name" + (", as a deleted scope keeps its own." if new.is_deleted else ".")
        raise Refused(f"There is already a scope {quote(new.name)}.", hint)
    set_deleted(new, options, False)  # an earlier fork of this name may have left its mark
    return commit


def diff(first: Scope, second: Scope) -> Diff:
    """Return what would have to change in the first scope to give the second."""
    for scope in (first, second):
        scope.require(even_deleted=True)
    tip = second.tip
    return first.read(lambda view: Diff(view.tip, tip, compare(*view.changes(view.tip, tip))))


def project_behind(store: Store, scope: Scope) -> str | None:
    """Name a project's scope that this one is, or is a fork of, unless it is a fork of main too."""
    roots = scope.roots() - store.scope(DEFAULT_SCOPE).roots()
    related = (one for one in map(store.scope, store.scopes()) if one.roots() & roots)
    claimed = {claim.scope for claim in read_claims(store.repo)}
    return next((one.name for one in related if one.name in claimed or one.made_for()), None)


def merge(
    source: Scope, target: Scope, options: WriteOptions, squash: bool = False, default: str = DEFAULT_SCOPE
) -> Outcome[bool]:
    """Bring in what the source has changed, in one commit. The value says whether the source's history came too.

    The history comes only if the two scopes share some already, and every remote of the target's carries the source. So
    what the source once held cannot reach anyone new. Only the `default` scope need not exist yet.
    """
    if source.name == target.name:
        raise BadInput(f"{quote(source.name)} cannot be merged into itself.", "Name the other scope with --into.")
    source.require()
    if target.tip or target.name not in (default, DEFAULT_SCOPE):
        target.require()
    tip = source.read(lambda view: view.resolve("HEAD").commit)
    copies: dict[str, str] = {}
    for one, other in ((target, source), (source, target)):
        copies |= {copy: old for copy, old in copied(one).items() if other.has(old)}
    exposed = any(one.carries(target.name) and not one.carries(source.name) for one in list_remotes(source.store))
    if squash or exposed or not source.roots() & target.roots():

        def copy(draft: Draft) -> bool:
            _copy(draft, source, tip, copies)
            review.refuse_to_copy(pins, draft)
            return False

        pins = review.waiting_pins(source)
        return target.write("merge", options, copy)

    def change(draft: Draft) -> bool:
        merge_commit(draft, tip, replica=False, copies=copies)
        draft.subject = f"Merge scope {source.name}"
        return True

    return target.write("merge", options, change)


def set_deleted(scope: Scope, options: WriteOptions, deleted: bool) -> Outcome[None]:
    """Delete or restore a scope. Only a mark changes, so the deletion travels like any commit and loses nothing."""
    scope.require(even_deleted=True)
    if deleted:
        scope.check_write(options)
        scope.commit_edits()  # which refuses if git has left old files. They would stay, and later pass for edits

    def change(draft: Draft) -> None:
        draft.mark_deleted(deleted)
        draft.subject = f"{'Delete' if deleted else 'Restore'} scope {scope.name}"

    return scope.write("delete_scope" if deleted else "restore_scope", options, change)


@reads
def copied(view: View) -> dict[str, str]:
    """Map each commit that copied from another scope, unless it was reverted, to the commit that it took."""
    merges, undone = view.history.select(op="merge"), reverted(view)
    return {one.commit: one.message.copied for one in merges if one.message.copied and one.commit not in undone}


def _copy(draft: Draft, source: Scope, tip: str, copies: dict[str, str]) -> None:
    """Copy the entities at `tip`. Former names and retracted facts are history, and go only where already known."""

    def without_past(side: Entities) -> Entities:
        kept = {}
        for name, entity in side.items():
            known = {one: here for one in entity.names if (here := draft.load(one))}
            heirs = [draft.holder(entity)]
            texts = {blanked(fact.text) for here in (*known.values(), *heirs) if here for fact in here.facts}
            facts = tuple(fact for fact in entity.facts if not fact.retracted or blanked(fact.text) in texts)
            formerly = tuple(old for old in entity.formerly if old in known or draft.view.graph.renamed_from(old))
            # A fact's own entity is named by its opening words.
            if known or facts or not is_hidden(entity):
                kept[name] = replace(entity, facts=facts, formerly=formerly)
        return kept

    def reduced(base: Entities, theirs: Entities) -> tuple[Entities, Entities]:
        held = {blanked(fact.text) for entity in theirs.values() for fact in entity.facts}
        kept = {}
        for name, entity in base.items():
            # What an earlier copy left behind has not been removed there.
            facts = tuple(fact for fact in entity.facts if not fact.retracted or blanked(fact.text) in held)
            if name in theirs or facts or not is_hidden(entity):
                kept[name] = replace(entity, facts=facts)
        return without_past(kept), without_past(theirs)

    copy_commit(draft, tip, copies, reduced)
    carry_citations(draft, source)
    draft.subject, draft.copied = "Copy from another scope", tip

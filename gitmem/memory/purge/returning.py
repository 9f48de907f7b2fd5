"""Noticing that a tool or a pull would bring back what was purged here, and a person has not let in again."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from gitmem.cache.view import View
from gitmem.errors import Refused
from gitmem.git.commits import Commit, decode
from gitmem.git.trees import Blob, Trees
from gitmem.memory.purge.kept_out import KeptOut
from gitmem.memory.purge.lineage import Key
from gitmem.memory.purge.rewrite import entity_in
from gitmem.memory.purge.run import Lacking
from gitmem.model import manifest
from gitmem.model.entity import Entity, real, without_shared_facts
from gitmem.model.facts import FACT_TYPE
from gitmem.model.history import message
from gitmem.model.history.changes import Change
from gitmem.model.purge.hashes import sentences_of, text_of_file, writings
from gitmem.store.actor import Actor
from gitmem.store.scope import Scope, reads
from gitmem.store.store import Store


def refuse_purged(store: Store, scopes: Sequence[Scope], changes: list[Change], reason: str) -> None:
    """Refuse changes to the first scope that add what was purged from it, or from one that is read with it."""
    for scope in scopes:
        if not (kept_out := KeptOut(store, scope)):
            continue
        texts = kept_out.texts_in(reason).union(*(_texts_added(kept_out, change) for change in changes))
        texts = _not_held(scopes[0], kept_out, _not_held(scope, kept_out, texts))
        if texts or any(_is_purged_entity(kept_out, change) for change in changes):
            raise Refused(
                "Nothing was saved: this holds something that the user has purged from memory.",
                "Leave that out, and do not reword it. Only the user can let it in again, with `gitmem remember`.",
            )


def purged_in(store: Store, scope: Scope, commits: Sequence[Commit], read: Callable[[str], bytes]) -> Lacking:
    """Find what these commits add that was purged from the scope, or from one that they show it to be a fork of."""
    found = _purged_from(store, scope, commits, read)
    if roots := {commit.id for commit in commits if not commit.parents}:
        for source in (store.scope(name) for name in store.scopes() if name != scope.name):
            if KeptOut(store, source) and roots & source.roots():
                more = _purged_from(store, source, [one for one in commits if not source.has(one.id)], read)
                found = found.union(more)
    return found


def _purged_from(store: Store, scope: Scope, commits: Iterable[Commit], read: Callable[[str], bytes]) -> Lacking:
    """Find what was purged from the scope, and is added by these commits. What the user wrote elsewhere is let in."""
    kept_out, texts, versions = KeptOut(store, scope), set[str](), set[Key]()
    if not kept_out:
        return Lacking(texts, versions)
    trees, user = Trees(read), store.author(Actor(""), scope.name).as_written

    def texts_in(path: str, blob: Blob) -> set[str]:
        return kept_out.texts_in(text_of_file(path, read(blob.id)))

    for commit in commits:
        said = message.parse(commit.message)
        if said.is_persons_edit and (commit.author, commit.email) == user:
            continue
        texts |= kept_out.texts_in(said.reason)
        parents = [decode(parent, read(parent)).tree for parent in commit.parents]
        for path, blob in trees.introduced(commit.tree, parents):
            if not blob.is_file or path == manifest.PATH:
                continue
            olds = [old for tree in parents if (old := trees.find(tree, path)) and old.is_file]
            if found := texts_in(path, blob):
                texts |= found.difference(*(texts_in(path, old) for old in olds))
            new = entity_in(read, path, blob) if kept_out.entities and not olds else None
            if new and any(one.is_called(new.name) and one.has_said(sentences_of(new)) for one in kept_out.entities):
                versions.add(Key(commit.id, new.name))
    versions = scope.read(lambda view: {key for key in versions if not real(view.present.get(key.name))})
    return Lacking(_not_held(scope, kept_out, texts), versions)


def _texts_added(kept_out: KeptOut, change: Change) -> set[str]:
    before = change.before or Entity("")
    after = change.after or Entity(change.name * bool(change.relations_added), relations=tuple(change.relations_added))
    old, new = ("\0".join(writings(replace(one, stored=b""))) for one in without_shared_facts(before, after))
    found = kept_out.texts_in(new)
    return found and found - kept_out.texts_in(old)


def _is_purged_entity(kept_out: KeptOut, change: Change) -> bool:
    """Say whether an entity gains a purged one's sentences: under its name, as a fact on its own, or most of them."""
    if not (kept_out.entities and (after := change.after)):
        return False
    said = sentences_of(Entity("", note=after.note * bool(change.lines_added), facts=tuple(change.facts_added)))
    return any(
        (after.type == FACT_TYPE or purged.is_called(after.name) or purged.is_most_of(said, is_known=False))
        and not (change.before and purged.has_said(sentences_of(change.before)))
        for purged in kept_out.entities
        if purged.has_said(said)
    )


@reads
def _not_held(view: View, kept_out: KeptOut, texts: Iterable[str]) -> set[str]:
    def is_held(text: str) -> bool:
        entries = view.search.containing(max(text.split(), key=len))
        return any(text in kept_out.texts_in(entry.text) for entry in entries)

    return {text for text in texts if not is_held(text)}

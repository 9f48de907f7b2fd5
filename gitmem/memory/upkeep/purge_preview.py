"""What a person should know before a purge, and after it: what it changes, and what it cannot reach."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from gitmem.memory import remotes
from gitmem.memory.purge.rewrite import Rewriter
from gitmem.memory.purge.run import Extent, PurgeRequest
from gitmem.memory.transfer import import_records
from gitmem.model.entity import Entity
from gitmem.model.history.changes import Change, compare
from gitmem.store.store import Store


class Losses(NamedTuple):
    """Holds all that a purge takes from one scope."""

    changes: list[Change]  # to the entities as they are now
    files: list[str]  # that are there now, are no entities, and change
    past: list[tuple[str, str]]  # the facts and paragraphs that only history has, each with its entity's name


def losses_of(store: Store, request: PurgeRequest, scope: str) -> Losses:
    rewriter = Rewriter(store.repo, request.targets[scope])
    with store.in_use():
        rewriter.rewrite(tip := store.scope(scope).tip or "")
        ever = dict.fromkeys(
            (old.name, text)
            for old, is_gone in rewriter.altered_entities()
            for text in _texts(old)
            if is_gone or rewriter.eraser.text(text) != text
        )
        versions = list(rewriter.changes_at(tip))
    before = {old.name: old for _, old, _ in versions if old}
    after = {new.name: new for _, _, new in versions if new}
    present = {text for old in before.values() for text in _texts(old)}
    past = [(name, text) for name, text in ever if text not in present]
    return Losses(compare(before, after), [path for path, old, _ in versions if not old], past)


def _texts(entity: Entity) -> list[str]:
    return [*(fact.text for fact in entity.facts), *filter(str.strip, entity.note.split("\n\n"))]


def other_copies(store: Store, found: list[Extent], is_text: bool) -> Iterator[str]:
    """Say where what is purged may still be, and what to do about that."""
    carriers = [r.name for r in remotes.list_remotes(store) if any(r.carries(one.scope) for one in found)]
    if carriers:
        yield f"{', '.join(carriers)} may still have it: run `gitmem push --purged`, then `pull --purged` elsewhere."
    records = (import_records.load(store, store.scope(extent.scope)) for extent in found)
    sources = {source.path for one in records for source in one.sources.values()}
    for source in sorted(filter(os.path.exists, sources)):
        yield f"If it came from {source}, take it out there too. Imports on this machine leave it out."
    if found and is_text:
        yield "If it was a secret, rotate it: backups and other people's copies are out of reach."

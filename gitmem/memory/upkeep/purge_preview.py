"""What a person should know before a purge, and after it: what it changes, and what it cannot reach."""

import os
from collections.abc import Iterator

from gitmem.memory import remotes
from gitmem.memory.purge.rewrite import Rewriter
from gitmem.memory.purge.run import Extent, PurgeRequest
from gitmem.memory.transfer import import_records
from gitmem.model.history.changes import Change, compare
from gitmem.store.store import Store


def present_changes(store: Store, request: PurgeRequest, scope: str) -> tuple[list[Change], list[str]]:
    """Work out how the scope's entities would differ afterwards, and list its other files that would."""
    rewriter = Rewriter(store.repo, request.targets[scope])
    with store.in_use():
        rewriter.rewrite(tip := store.scope(scope).tip or "")
        versions = list(rewriter.changes_at(tip))
    before = {old.name: old for _, old, _ in versions if old}
    after = {new.name: new for _, _, new in versions if new}
    return compare(before, after), [path for path, old, _ in versions if not old]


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

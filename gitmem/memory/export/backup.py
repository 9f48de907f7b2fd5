"""Writing scopes with their history to one file, and bringing them back from it."""

import os
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from gitmem.errors import BadInput, NotFound, Refused, RemoteError
from gitmem.git.bundle import is_bundle, read_refs, write_bundle
from gitmem.git.refs import branch, checkpoints
from gitmem.git.repository import Repository
from gitmem.memory.sync.exchange import Synced, SyncOptions, scopes_in
from gitmem.memory.sync.run import scopes_at, sync_remote
from gitmem.model.remote import Remote
from gitmem.model.text import nfc, quote_all
from gitmem.store.actor import Actor
from gitmem.store.merge.purge_check import Purged
from gitmem.store.settings import DEFAULT_SCOPE
from gitmem.store.store import Store

_WAIT_SECONDS = 600  # for a compaction or a purge to end
_AS_REMOTE = "(backup)"  # what the file is called while it is pulled from, as no remote can be


def write_backup(store: Store, file: Path, scopes: Sequence[str]) -> int:
    """Write the scopes as they are at one moment, and return the file's size. Writers wait only for that moment."""
    file = file.resolve()
    if not scopes:
        raise NotFound("There are no scopes to back up.", "Check --dir or GITMEM_DIR.")
    if file.is_relative_to(store.root) or not file.parent.is_dir():
        raise BadInput(f"{file.parent} is in the store itself, or does not exist.", "Name a file in another folder.")
    if file.exists() and not is_bundle(file) and (not file.is_file() or file.stat().st_size):
        raise Refused(f"{file} exists, and is no earlier backup.", "Name another file.")
    if lost := _only_in(file, store, scopes):
        raise Refused(
            f"{file} has memory that this backup would lack, in {quote_all(lost)}.",
            "Name another file, or delete that one. `gitmem clone FILE` brings its memory here.",
        )
    with store.maintenance.alone(_WAIT_SECONDS), closing(Repository(store.repo.git_dir)) as repo:
        with store.locked(purpose="backup"):  # so that a move between scopes is there whole, or not at all
            everything = repo.refs.all()
        branches, marks = set(map(branch, scopes)), tuple(map(checkpoints, scopes))
        refs = {ref: target for ref, target in everything.items() if ref in branches or ref.startswith(marks)}
        head = refs.get(branch(DEFAULT_SCOPE)) or refs[branch(scopes[0])]  # for stock git to check out
        write_bundle(repo, refs | {"HEAD": head}, file)
    return file.stat().st_size


def _only_in(earlier: Path, store: Store, scopes: Sequence[str]) -> list[str]:
    """List the scopes of an earlier backup whose commits these scopes do not have, even as a purge has made them."""

    def is_kept(name: str, tip: str) -> bool:
        return name in scopes and store.scope(name).read(
            lambda view: tip in view.history or bool(view.history.replacement(tip))
        )

    with suppress(FileNotFoundError, BadInput), open(earlier, "rb") as file:  # a damaged one is of no use
        refs = {ref.decode(errors="replace"): tip.decode() for ref, tip in read_refs(file).items()}
        return [name for name, tip in scopes_in(refs).items() if not is_kept(name, tip)]
    return []


def restore_backup(
    store: Store, actor: Actor, file: Path, scopes: Sequence[str] = ()
) -> list[tuple[Remote, list[Synced]]]:
    """Pull these scopes, or all, from a bundle, with all the checks and merges of a pull. No remote is left behind."""
    if not is_bundle(file):
        raise BadInput(f"{file} is not a backup.", "Give a file that `gitmem backup` wrote, or use `gitmem import`.")
    remote = Remote(_AS_REMOTE, os.path.abspath(file), ())
    found = list(scopes_at(store, remote, {}))
    chosen = list(map(nfc, scopes)) or found
    if (lacking := sorted(set(chosen) - set(found))) or not found:
        raise NotFound(
            f"{file} has no scope {quote_all(lacking) or 'of gitmem'}.", f"It has: {quote_all(found, 100) or 'none'}"
        )
    store.create()
    remote = remote._replace(scopes=tuple(chosen))
    try:
        results = sync_remote(store, remote, SyncOptions(actor, push=False))
        for result in results:  # whose advice is for a remote
            if isinstance(result.error, Purged):
                result.error = Refused(
                    "A purge lies between the backup and this store.", "Restore it with another --dir."
                )
            elif isinstance(result.error, RemoteError):
                result.error = BadInput(
                    f"{file} is damaged or cut short.", "Use another backup. Nothing here was changed."
                )
        return [(remote, results)]
    finally:
        with store.edit_state("sync") as state:
            state.pop(remote.name, None)
            for name in chosen:
                store.repo.refs.set(remote.tracking_ref(name), None)

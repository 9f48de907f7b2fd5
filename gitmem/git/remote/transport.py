"""Listing, fetching and pushing gitmem's refs, which go by the names that they have in a store."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO, cast

from dulwich import client as clients
from dulwich.file import FileLocked
from dulwich.objects import ObjectID
from dulwich.pack import REF_DELTA, UnpackedObject
from dulwich.refs import Ref
from dulwich.repo import Repo

from gitmem.disk.files import read_file
from gitmem.errors import RemoteError
from gitmem.git import bundle
from gitmem.git.pack.deltas import PackItem, PackItems, PackRecord, pack_records
from gitmem.git.pack.read import TYPE_NUMBERS
from gitmem.git.reflog import NO_COMMIT
from gitmem.git.refs import branch
from gitmem.git.remote.connection import RemoteConnection
from gitmem.git.remote.layout import PREFIXES, RemoteRefs, name_here, name_under
from gitmem.git.repository import Repository
from gitmem.model import limits
from gitmem.model.remote import AS_BRANCHES, AS_GUEST

Refs = dict[str, str]


class _Offers:
    """Names the commits that we tell the remote we have. dulwich's walker would name those of every scope."""

    def __init__(self, commits: Iterable[str]) -> None:
        self._commits = iter(commits)
        self.shallow: set[bytes] = set()

    def __next__(self) -> bytes | None:
        commit = next(self._commits, None)
        return commit.encode() if commit else None

    def ack(self, _: bytes) -> None:
        pass

    def nak(self) -> None:
        pass


def fetch(
    connection: RemoteConnection, choose: Callable[[Refs], Iterable[str]], offers: Iterable[str], pack: BinaryIO
) -> RemoteRefs:
    """Write the objects behind the ids that `choose` picks to `pack`, and return the remote's refs."""

    def receive(data: bytes) -> int:
        limits.check_download(pack.tell() + len(data))
        return pack.write(data)

    def talk(client: clients.GitClient, path: str) -> RemoteRefs:
        seen = _ours({}, connection)

        def wanted(refs: Mapping[Ref, ObjectID], depth: int | None = None) -> list[ObjectID]:
            nonlocal seen
            seen = _ours(refs, connection)
            return [ObjectID(commit.encode()) for commit in dict.fromkeys(choose(seen))]

        prefixes = [Ref(prefix.encode()) for prefix in PREFIXES]
        client.fetch_pack(os.fsencode(path), wanted, cast("Any", _Offers(offers)), receive, ref_prefix=prefixes)
        return seen

    if not bundle.is_bundle(connection.url):
        return connection.run(talk)
    with open(connection.url, "rb") as file:
        refs = _ours({Ref(ref): ObjectID(target) for ref, target in bundle.read_refs(file).items()}, connection)
        if list(choose(refs)):
            shutil.copyfileobj(file, pack)
    return refs


def push(
    connection: RemoteConnection, repo: Repository, choose: Callable[[RemoteRefs], tuple[Refs, PackItems]]
) -> dict[str, str]:
    """Push the refs and objects that `choose` picks on seeing the remote's refs, and return each rejection.

    The remote sets a ref only if it still has the value that `choose` saw. Nothing else is checked, not even
    ancestry, and dulwich keeps quiet about a rejection unless it is asked.
    """

    def choose_there(refs: RemoteRefs) -> tuple[Refs, PackItems]:
        changes, items = choose(refs)
        return {refs.name_there(ref): target for ref, target in changes.items()}, items

    return {name_here(ref): reason for ref, reason in _send(connection, repo, choose_there).items()}


def move(connection: RemoteConnection, repo: Repository, scope: str, prefix: str, has: Callable[[str], bool]) -> None:
    """Put a scope under this prefix on the remote, and then delete it under the other.

    Only a commit that the store `has` is replaced or deleted, so nobody's work is lost. Checkpoints never become tags.
    """
    other = AS_BRANCHES if prefix == AS_GUEST else AS_GUEST

    def copy(refs: RemoteRefs) -> tuple[Refs, PackItems]:
        tips = (refs.advertised.get(one + scope) for one in (prefix, other))
        if not all(map(has, filter(None, tips))):
            raise RemoteError(
                f"{scope} was not moved, as the remote has commits of it that this store lacks.",
                "Sync and try again. If a teammate's older gitmem wrote them, they arrive once that is upgraded.",
            )
        moving = refs.under(other, scope) if refs.prefix_of(scope) == other else {}
        kept = (ref for ref in moving if prefix == AS_GUEST or ref == branch(scope))
        return {name_under(prefix, ref): moving[ref] for ref in kept}, {}

    def delete(refs: RemoteRefs) -> tuple[Refs, PackItems]:
        copy(refs)  # for its check, as someone may have pushed meanwhile
        return {name_under(other, ref): NO_COMMIT for ref in refs.under(other, scope)}, {}

    for step in (copy, delete):
        for ref, reason in _send(connection, repo, step).items():
            raise RemoteError(f"The remote refused to change {ref}: {reason}", "The memory is still shared, and whole.")


def _send(
    connection: RemoteConnection, repo: Repository, choose: Callable[[RemoteRefs], tuple[Refs, PackItems]]
) -> dict[str, str]:
    """Do a push, with the changes and the rejections by the remote's own names for the refs."""
    said, sent = bytearray(), list[str]()

    def talk(client: clients.GitClient, path: str) -> clients.SendPackResult:
        items: dict[str, PackItem] = {}

        def update(refs: dict[Ref, ObjectID]) -> dict[Ref, ObjectID]:
            changes, chosen = choose(_ours(refs, connection))
            items.update(chosen)
            sent.extend(changes)
            if isinstance(client, clients.LocalGitClient):
                _check_needs_no_git(path, changes)
            return {Ref(ref.encode()): ObjectID(target.encode()) for ref, target in changes.items()}

        def generate(*_: object, **__: object) -> tuple[int, Iterator[UnpackedObject]]:
            return len(items), map(_unpacked, pack_records(items, repo.objects.read))

        return client.send_pack(os.fsencode(path), update, generate, progress=said.extend)

    try:
        statuses = connection.run(talk, push=True).ref_status or {}
    except FileLocked:  # with no git installed, dulwich itself writes to a remote on this machine, and does not wait
        return dict.fromkeys(sent, "another push has it locked")
    remark = f" ({connection.scrubbed(said.decode(errors='replace'))})" if said.strip() else ""
    return {ref.decode(): connection.scrubbed(status) + remark for ref, status in statuses.items() if status}


def _ours(refs: Mapping[Ref, ObjectID], connection: RemoteConnection) -> RemoteRefs:
    """Pick out gitmem's refs. An annotated tag stands for its commit, where the remote says which that is."""
    named = {ref.decode(errors="replace"): target.decode() for ref, target in sorted(refs.items())}
    if any(len(target) != 40 for target in named.values()):
        raise RemoteError("The remote uses SHA-256 object names.", "Use a repository with git's default, SHA-1.")
    ours = {ref.removesuffix("^{}"): target for ref, target in named.items() if ref.startswith(PREFIXES)}
    return RemoteRefs(ours, connection.prefix)


def _unpacked(record: PackRecord) -> UnpackedObject:
    number, base = (REF_DELTA, bytes.fromhex(record.base)) if record.base else (TYPE_NUMBERS[record.kind], None)
    return UnpackedObject(number, sha=bytes.fromhex(record.id), delta_base=base, decomp_chunks=[record.data])


def _check_needs_no_git(path: str, refs: Iterable[str]) -> None:
    """Refuse a local push that needs git: dulwich skips hooks, and moves a checked-out branch under its files."""
    with closing(Repo(path)) as target:
        git_dir = Path(target.commondir())
        heads = [*git_dir.glob("worktrees/*/HEAD"), *([] if target.bare else [git_dir / "HEAD"])]
    for ref in refs:
        if any((read_file(head) or b"").decode(errors="replace").split()[-1:] == [ref] for head in heads):
            raise RemoteError(f"{path} has that branch checked out.", "Push to a bare repository instead.")
        if any((git_dir / "hooks" / hook).exists() for hook in ("pre-receive", "update")):
            raise RemoteError(f"{path} has hooks that decide on a push.", "Install git, so that they can run.")

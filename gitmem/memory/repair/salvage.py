"""Finding damaged objects and branches, and stray refs, and saving what can be saved of them."""

import re
import time
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from gitmem.disk.batch import Batch, write_file
from gitmem.disk.files import read_file, replace_file
from gitmem.errors import GitmemError, StoreError
from gitmem.git import compaction
from gitmem.git.commits import in_order
from gitmem.git.objects import Damaged, NewObjects, object_id
from gitmem.git.pack.deltas import PackItem
from gitmem.git.pack.write import index_of, is_sound_pack, pack_contents
from gitmem.git.reflog import NO_COMMIT, RefUpdate
from gitmem.git.refs import SCOPES, branch
from gitmem.git.repository import Repository
from gitmem.git.trees import Trees
from gitmem.memory import remotes
from gitmem.memory.sync.exchange import connect, scopes_in
from gitmem.model.remote import Remote
from gitmem.model.text import count, quote
from gitmem.store.folder.glance import baselines_file
from gitmem.store.store import Store

# Yields what may be good copies of the object with that id.
Copies = Callable[[str, PackItem], Iterator[bytes | None]]


def set_aside(store: Store, path: Path) -> None:
    """Move the file, if it exists, to .git/gitmem/damaged."""
    folder = store.repo.damaged_folder
    folder.mkdir(exist_ok=True)
    with suppress(FileNotFoundError):
        replace_file(path, folder / f"{time.time_ns()}-{path.parent.name}-{path.name}.old")


def damaged_objects(store: Store) -> dict[str, PackItem]:
    """Return the objects that a ref needs and that are missing or corrupt. What only those lead to is not checked."""
    damaged: dict[str, PackItem] = {}
    sound: set[str] = set()
    # A fresh handle has nothing in memory, so every object is read from the disk.
    with closing(Repository(store.repo.git_dir)) as repo:

        def is_sound(name: str, item: PackItem) -> bool:
            if name not in sound and name not in damaged:
                try:
                    repo.objects.verified(item.kind, name)
                    sound.add(name)
                except Damaged:
                    damaged[name] = item
            return name in sound

        trees = Trees(lambda name: repo.objects.read(name) if is_sound(name, PackItem("tree")) else b"")
        waiting, seen = list(_tips(repo)), set[str]()
        while waiting:
            if (name := waiting.pop()) not in seen and is_sound(name, PackItem("commit")):
                seen.add(name)
                commit = repo.commit(name)
                waiting += commit.parents
                parents = [repo.tree_of(parent) for parent in commit.parents if is_sound(parent, PackItem("commit"))]
                for path, entry in trees.introduced(commit.tree, parents):
                    if entry.kind:
                        is_sound(entry.id, PackItem(entry.kind, path))
    return damaged


def broken_files(store: Store, needed: Container[str]) -> Iterator[Path]:
    """Yield the loose objects that a power cut has left empty or garbled, apart from the needed ones."""
    with closing(Repository(store.repo.git_dir)) as repo:
        for name in compaction.loose_objects(repo):
            if name not in needed and not repo.objects.is_sound_if_loose(name):
                yield repo.git_dir / "objects" / name[:2] / name[2:]


def badly_indexed(store: Store) -> Iterator[Path]:
    """Yield sound packs with a damaged index, or with none if history lacks objects: a killed write leaves none too."""
    for pack in sorted(store.repo.git_dir.glob("objects/pack/pack-*.pack")):
        with suppress(FileNotFoundError):  # a compaction has just removed the pack
            is_bad = not _is_indexed(pack) and is_sound_pack(pack)
            if is_bad and (pack.with_suffix(".idx").exists() or damaged_objects(store)):
                yield pack


def _is_indexed(pack: Path) -> bool:
    return (index := pack.with_suffix(".idx")).exists() and is_sound_pack(index)


def index_again(store: Store, pack: Path) -> None:
    with store.locked():
        store.repo.close()
        set_aside(store, index := pack.with_suffix(".idx"))
        write_file(index, index_of(pack), store.repo.scratch)


def broken_packs(store: Store) -> list[Path]:
    with closing(Repository(store.repo.git_dir)) as repo:
        return [pack for pack in compaction.everything(repo).packs if not is_sound_pack(pack)]


def rebuild_damaged_pack(store: Store, pack: Path) -> None:
    """Copy the readable objects into a new pack, then move the damaged one to .git/gitmem/damaged."""
    items = {}
    with closing(Repository(store.repo.git_dir)) as repo, Batch(store.repo.scratch) as batch:
        names = pack_contents(pack) if _is_indexed(pack) else []
        for name in names:
            with suppress(Damaged):  # an unreadable object stays behind
                repo.objects.verified(kind := repo.objects.kind(name), name)
                items[name] = PackItem(kind)
        compaction.write(repo, items, marked_until=batch)
        repo.close()  # Windows will not move an open pack
        for suffix in (".idx", ".pack", ".rev", ".bitmap"):
            set_aside(store, pack.with_suffix(suffix))


def restore_objects(store: Store, tokens: Mapping[str, str] | None) -> None:
    """Restore damaged objects from the scopes' folders, and then from the remotes unless `tokens` is None."""

    def in_folders(_: str, item: PackItem) -> Iterator[bytes | None]:
        if item.kind == "blob":
            for name in store.scopes():
                with suppress(OSError):  # another folder or a remote may have a copy
                    yield read_file(store.root / name / item.path)

    left = _restore_from(store, in_folders)
    for remote in remotes.list_remotes(store):
        if left and tokens is not None:
            with suppress(GitmemError), _fetched(store, remote, tokens) as copies:  # the next remote may answer
                left = _restore_from(store, copies)
    if left and _step_back(store, left):
        left = damaged_objects(store)
    if left:
        raise StoreError(
            f"No good copy was found of {count(len(left), 'object')}, such as {min(left)}.",
            "Add a remote or a backup of the store that has it with `gitmem remote add`, and run this again.",
        )


def _step_back(store: Store, missing: Container[str]) -> bool:
    """Set back each branch whose newest commits never arrived, as when a backup took the refs after the objects.

    What the folder has of those commits is then taken in. Return whether there was such a branch.
    """
    repo = store.repo
    lost = [ref for ref, target in repo.refs.all(skip_damaged=True).items() if target in missing]
    lost = [ref for ref in lost if (repo.refs.get(ref) or "") not in repo.objects]
    for ref in lost:
        if ref.startswith(SCOPES):
            restore_branch(store, ref.removeprefix(SCOPES))
        elif ref.startswith("refs/remotes/"):
            with store.locked():
                set_aside(store, repo.git_dir / ref)
    return bool(lost)


def restore_branch(store: Store, scope: str) -> None:
    """Set the scope's branch to the newest commit that the reflog, the baselines or a remote's branch names."""
    repo, ref = store.repo, branch(scope)
    records = [repo.git_dir / "logs" / ref, baselines_file(repo, scope)]
    records += repo.git_dir.glob(f"refs/remotes/*/gitmem/{scope}")
    named = [name.decode() for file in records for name in re.findall(rb"\b[0-9a-f]{40}\b", read_file(file) or b"")]
    best: list[str] = []
    for name in reversed(named):
        with suppress(Damaged):  # a commit with missing history is no candidate
            if name not in best and repo.objects.kind(name) == "commit":
                best = max(best, [commit.id for commit in in_order([name], repo.commit)], key=len)
    if not best:
        raise StoreError(f"No commit of {quote(scope)} is on record.", "`git fsck --lost-found` may find its last one.")
    with store.locked():
        set_aside(store, repo.git_dir / ref)
        repo.refs.set(ref, best[-1])
        mend_reflog(store, scope)


def dangling_moves(store: Store, scope: str) -> set[RefUpdate]:
    """List the entries of a scope's reflog that name a missing commit, which stock git complains of."""
    moves = store.repo.refs.log.moves(branch(scope))
    named = {commit for move in moves for commit in (move.old, move.new)} - {NO_COMMIT}
    missing = {commit for commit in named if commit not in store.repo.objects}
    return {move for move in moves if move.old in missing or move.new in missing}


def mend_reflog(store: Store, scope: str) -> None:
    with store.locked():
        log, dangling = store.repo.refs.log, dangling_moves(store, scope)
        log.replace(branch(scope), [move for move in log.moves(branch(scope)) if move not in dangling])


def describe_stray(store: Store, ref: str) -> str:
    return f"{store.repo.git_dir / ref} is ignored: it has a name like that of a file sync program's conflict copy."


def mend_stray(store: Store, ref: str) -> None:
    """Merge the copy of a branch into its scope, since it may hold another machine's writes, and set it aside."""
    commit = None
    with suppress(StoreError):  # it is not a ref at all
        commit = store.repo.refs.get(ref)
    owners = [name for name in store.scopes() if ref.startswith(SCOPES + name)]
    if owners and commit and commit in store.repo.objects:
        scope = store.scope(max(owners, key=len))
        if scope.read(lambda view: view.ancestry.bases([view.tip or commit], [commit])):
            scope.take_in(commit)
    with store.locked():
        set_aside(store, store.repo.git_dir / ref)
        store.repo.refs.set(ref, None)  # stock git may have packed it


def _tips(repo: Repository) -> Iterator[str]:
    for target in repo.refs.all(skip_damaged=True).values():
        try:
            if repo.objects.kind(commit := repo.peeled(target)) == "commit":
                yield commit
        except Damaged:
            yield target


def _restore_from(store: Store, copies: Copies) -> dict[str, PackItem]:
    """Restore objects in rounds, as a restored one may lead to more damage. Return what is still damaged."""
    while damaged := damaged_objects(store):
        found = NewObjects()
        for name, item in damaged.items():
            for data in copies(name, item):
                if data is not None and object_id(item.kind, data) == name:
                    found[name] = item.kind, data
        if not found:
            break
        with store.locked():
            for name, content in found.items():
                set_aside(store, store.repo.git_dir / "objects" / name[:2] / name[2:])
                store.repo.objects.write_loose(*content)
    return damaged


@contextmanager
def _fetched(store: Store, remote: Remote, tokens: Mapping[str, str]) -> Iterator[Copies]:
    from gitmem.git.remote import transport
    from gitmem.git.remote.quarantine import Quarantine

    def in_remote(name: str, item: PackItem) -> Iterator[bytes | None]:
        with suppress(GitmemError):  # the remote lacks the object
            yield incoming.read(name)

    with store.repo.workshop() as folder, open(folder / "fetched", "w+b") as pack:
        transport.fetch(connect(store, remote, tokens), lambda refs: scopes_in(refs).values(), [], pack)
        with closing(Quarantine(store.repo, folder, pack)) as incoming:
            yield in_remote

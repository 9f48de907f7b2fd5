"""Packing objects, since every commit writes whole folders again and dulwich's gc makes no deltas.

Old copies go only after the new pack is durable, and only `keep_only` ever drops an object. So compaction needs no
lock against writers or readers. Two compactions must not run at once.
"""

import os
import time
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sized
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitmem.disk.batch import Batch, write_file
from gitmem.disk.files import remove_all, remove_file
from gitmem.disk.syncing import sync_folder
from gitmem.errors import StoreError
from gitmem.git.commits import Commit, in_order
from gitmem.git.pack.deltas import PackItem, PackItems, pack_records
from gitmem.git.pack.read import pack_size
from gitmem.git.pack.write import index_of, install_pack, is_our_mark, is_sound_pack, pack_contents, write_pack
from gitmem.git.repository import Repository

MOST_IN_TAIL = 48  # writes: each leaves a small pack, or from stock git, a few loose objects
_LOOSE_PER_WRITE = 4
_SMALL = 100  # objects
_ABANDONED_SECONDS = 600
_ALIKE = 8  # this many packs of about one size become one, so each object is rewritten only a few times

# Called between small steps. It may wait, or raise to give up.
Pause = Callable[[], None]


class Job(NamedTuple):
    loose: list[str]
    packs: list[Path]
    size: int  # objects
    tail: int = 0  # the writes that it packs for the first time

    def overlaps(self, other: "Job") -> bool:
        return not {*self.loose, *self.packs}.isdisjoint([*other.loose, *other.packs])


def due(repo: Repository) -> Job | None:
    """Return the smallest job that is worth doing. Damaged objects are left for `doctor`, and hold up no job."""
    every = _sizes(repo)
    if job := tail_due(repo, every):
        return job
    classes: dict[int, dict[Path, int]] = {}
    for pack, size in every.items():
        if size >= _SMALL:
            classes.setdefault(((size // _SMALL).bit_length() + 2) // 3, {})[pack] = size
    for _, sizes in sorted(classes.items()):
        if len(sizes) >= _ALIKE and len(ripe := _sound(sizes)) >= _ALIKE:
            return Job([], list(ripe), sum(ripe.values()))
    return None


def tail_due(repo: Repository, sizes: dict[Path, int] | None = None) -> Job | None:
    """Return the job that packs the latest writes, if enough have piled up."""
    sizes = sizes or _sizes(repo)
    small, loose = {pack: size for pack, size in sizes.items() if size < _SMALL}, loose_objects(repo)
    if _writes(small, loose) >= MOST_IN_TAIL:
        small, loose = _sound(small), list(filter(repo.objects.is_sound_if_loose, loose))
    tail = _writes(small, loose)
    return Job(loose, list(small), len(loose) + sum(small.values()), tail) if tail >= MOST_IN_TAIL else None


def tidy(repo: Repository) -> None:
    """Clear up after writes that were killed. A pack without an index gets one, in case it is the only copy."""
    files = set(os.listdir(folder := _folder(repo)))
    for file in files:
        stem, _, suffix = file.rpartition(".")
        lacks = {"idx": f"{stem}.pack", "pack": f"{stem}.idx"}.get(suffix)
        if stem.startswith("pack-") and (suffix == "keep" or (lacks and lacks not in files)):
            with suppress(FileNotFoundError, PermissionError):  # another process has removed it, or has it open
                if time.time() - (path := folder / file).stat().st_mtime < _ABANDONED_SECONDS:
                    continue
                if suffix == "pack" and is_sound_pack(path):
                    with repo.workshop() as scratch:
                        write_file(path.with_suffix(".idx"), index_of(path), scratch)
                elif suffix == "idx" or (suffix == "keep" and is_our_mark(path)):
                    remove_file(path)


def everything(repo: Repository) -> Job:
    loose, sizes = loose_objects(repo), _sizes(repo)
    return Job(loose, list(sizes), len(loose) + sum(sizes.values()))


def run(repo: Repository, job: Job, pause: Pause = lambda: None) -> None:
    kinds: dict[str, str] = {}
    for name in [*job.loose, *(name for pack in job.packs for name in pack_contents(pack))]:
        pause()
        kinds[name] = repo.objects.kind(name)
    commits = {name for name, kind in kinds.items() if kind == "commit"}
    items: dict[str, PackItem] = {}
    for commit in _newest_first(repo, sorted(commits), _Outside(commits), pause):
        pause()
        with suppress(StoreError):  # a crash may have left a commit without its tree
            for name, item in repo.brought_by([commit]).items():
                if kinds.get(name) == item.kind:
                    items.setdefault(name, item)
    items |= {name: PackItem(kind) for name, kind in kinds.items() if name not in items}
    # Unmarked, the new pack could be deleted by a repack that makes one of the old ones again, which then goes too.
    with repo.workshop() as scratch, Batch(scratch) as batch:
        write(repo, items, batch, pause)
        _remove(repo, job.loose, job.packs)


def reachable(repo: Repository, tips: Iterable[str], known: Container[str] = ()) -> dict[str, PackItem]:
    items: dict[str, PackItem] = {}
    commits = []
    for tip in tips:
        while (kind := repo.objects.kind(tip)) == "tag":
            items[tip] = PackItem(kind)
            tip = repo.objects.read(tip)[7:47].decode()
        if kind == "commit":
            commits.append(tip)
        else:  # some tools keep a ref to a tree or a blob
            items[tip] = PackItem(kind)
        if kind == "tree":
            items |= {one.id: PackItem(one.kind, path) for path, one in repo.trees.introduced(tip, []) if one.kind}
    items |= repo.brought_by(_newest_first(repo, commits, known, lambda: None))
    return {name: item for name, item in items.items() if name not in known}


def write(repo: Repository, items: PackItems, marked_until: Batch, pause: Pause = lambda: None) -> Path | None:
    def read(name: str) -> bytes:
        pause()
        return repo.objects.verified(items[name].kind, name)

    if not items:
        return None
    with repo.workshop() as folder:
        write_pack(str(folder / "new"), len(items), pack_records(items, read))
        return install_pack(str(folder / "new"), _folder(repo), marked_until)


def keep_only(repo: Repository, kept: Collection[Path | None]) -> list[Path]:
    """Delete every object outside these packs, which must hold all that refs reach. Hold the store's lock.

    Return the files that could not be deleted.
    """
    repo.close()  # Windows will not delete an open pack
    stems = {pack.stem for pack in kept if pack}
    if not all(pack.exists() for pack in kept if pack):
        raise StoreError("Stock git has repacked the store in the middle of a purge.", "Run `gitmem doctor --fix`.")
    _drop_multi_pack_index(repo)
    packs = sorted(_folder(repo).iterdir(), key=lambda file: file.suffix != ".idx")
    left = remove_all(file for file in packs if file.stem not in stems and file.is_file())
    sync_folder(_folder(repo))
    left += remove_all(entry for entry in (repo.git_dir / "objects").iterdir() if entry.name not in ("pack", "info"))
    # Stock git's summaries name commits that are gone.
    summaries = ("objects/info/commit-graphs", "objects/info/commit-graph", "objects/info/packs", "info/refs")
    left += remove_all(repo.git_dir / summary for summary in summaries)
    sync_folder(repo.git_dir / "objects")
    return left


def loose_objects(repo: Repository) -> list[str]:
    found: list[str] = []
    for folder in os.scandir(repo.git_dir / "objects"):
        if len(folder.name) == 2:
            with suppress(FileNotFoundError, NotADirectoryError):  # `git gc` has removed it, or it is a stray file
                found += [folder.name + file for file in os.listdir(folder) if len(file) == 38 and "_" not in file]
    return found


class _Outside:
    def __init__(self, inside: Container[object]) -> None:
        self.inside = inside

    def __contains__(self, name: object) -> bool:
        return name not in self.inside


def _newest_first(repo: Repository, tips: Iterable[str], known: Container[str], pause: Pause) -> Iterator[str]:
    def load(name: str) -> Commit:
        pause()
        return repo.commit(name)

    return (commit.id for commit in reversed(in_order(tips, load, known)))


def _folder(repo: Repository) -> Path:
    return repo.git_dir / "objects" / "pack"


def _sizes(repo: Repository) -> dict[Path, int]:
    """Count each pack's objects, leaving out packs that are marked to keep, or stock git's garbage or unfinished."""
    sizes, folder = {}, _folder(repo)
    files = set(os.listdir(folder))
    for stem in (file.removesuffix(".idx") for file in files if file.endswith(".idx") and not file.startswith(".")):
        is_marked = any(f"{stem}.{mark}" in files for mark in ("keep", "mtimes", "promisor"))
        with suppress(FileNotFoundError):  # stock git has just repacked it
            if f"{stem}.pack" in files and not is_marked and (size := pack_size(folder / f"{stem}.idx")) is not None:
                sizes[folder / f"{stem}.pack"] = size
    return sizes


def _writes(small: Sized, loose: Sized) -> int:
    return len(small) + len(loose) // _LOOSE_PER_WRITE


def _sound(sizes: dict[Path, int]) -> dict[Path, int]:
    return {
        pack: size for pack, size in sizes.items() if is_sound_pack(pack) and is_sound_pack(pack.with_suffix(".idx"))
    }


def _remove(repo: Repository, loose: list[str], old: list[Path]) -> None:
    repo.close()
    for name in loose:
        with suppress(PermissionError):  # as for packs, below
            remove_file(repo.git_dir / "objects" / name[:2] / name[2:])
    if old:
        _drop_multi_pack_index(repo)
        remove_file(repo.git_dir / "objects/info/packs")
    for pack in old:
        with suppress(PermissionError):  # on Windows, a reader has it open; a later job takes it again
            for suffix in (*((".pack", ".idx") if os.name == "nt" else (".idx", ".pack")), ".rev", ".bitmap"):
                remove_file(pack.with_suffix(suffix))


def _drop_multi_pack_index(repo: Repository) -> None:
    """Delete stock git's index of all packs, as it names some that are about to go. An incremental one is a folder."""
    for path in _folder(repo).glob("multi-pack-index*"):
        if path.is_dir():
            for file in sorted(path.iterdir(), key=lambda file: not file.name.endswith("-chain")):
                remove_file(file)
            path.rmdir()
        else:
            remove_file(path)

"""A fetched pack, held apart from the store. Only the objects of commits that pass the checks go in."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from dulwich.object_store import DiskObjectStore
from dulwich.objects import ObjectID, RawObjectID
from dulwich.pack import OFS_DELTA, REF_DELTA, UnresolvedDeltas

from gitmem.errors import BadInput, Refused, RemoteError
from gitmem.git import commits
from gitmem.git.damage import SIGNS_OF_DAMAGE
from gitmem.git.objects import Damaged, Objects, object_id
from gitmem.git.pack.deltas import PackItem
from gitmem.git.pack.read import TYPE_NUMBERS
from gitmem.git.repository import Repository
from gitmem.git.trees import Trees
from gitmem.model import limits, manifest
from gitmem.model.markdown import entity_file
from gitmem.model.paths import is_entity_path, is_inside
from gitmem.model.text import quote

_COMMIT = re.compile(rb"tree [0-9a-f]{40}\n(parent [0-9a-f]{40}\n)*author [^\n]*\n")
_HEADER = re.compile(rb"^(tree|parent) ", re.MULTILINE)
_MANY = 10_000  # entries that one commit brings, at which its tree is measured
_MEND = "Mend that in a clone made with stock git, and push it. Nothing here was changed."


def _damaged(what: str) -> RemoteError:
    return RemoteError(f"The remote sent {what}.", "Try again, and run `git fsck` there. Nothing here was changed.")


def _check_sizes(pack: BinaryIO) -> None:
    """Refuse an object that is too large. A few bytes can inflate to gigabytes, which dulwich would hold in memory."""

    def number(data: Iterator[int], value: int = 0, shift: int = 0, more: bool = True) -> int:
        """Read the rest of a number, seven bits to a byte. A byte's top bit says that there is more."""
        while more and shift < 64:
            byte = next(data, 0)
            value |= (byte & 0x7F) << shift
            shift, more = shift + 7, byte > 0x7F
        return value

    pack.seek(8)
    stream = (byte[0] for byte in iter(lambda: pack.read(1), b""))
    for _ in range(int.from_bytes(pack.read(4))):
        first = pack.read(1)[0]
        kind, size = first >> 4 & 7, number(stream, first & 0xF, 4, first > 0x7F)
        limits.check_object_size(size)
        if kind == OFS_DELTA:
            number(stream)
        elif kind == REF_DELTA:
            pack.read(20)
        inflater, start = zlib.decompressobj(), b""
        while not inflater.eof:
            compressed = pack.read(min(size + 64, 1 << 14))
            chunk = inflater.decompress(compressed)
            start, size = start + chunk[: 20 - len(start)], size - len(chunk)
            if size < 0 or not compressed:
                raise ValueError("an object is not of the size that it states")
        pack.seek(-len(inflater.unused_data), 1)
        if kind in (OFS_DELTA, REF_DELTA):
            sizes = iter(start)  # of its base and of its result
            limits.check_object_size(max(number(sizes), number(sizes)))


class _FetchedObjects(DiskObjectStore):
    """Holds fetched objects, and falls back on the store's. dulwich's alternates would keep every pack open."""

    def __init__(self, folder: Path, repo: Repository) -> None:
        super().__init__(folder)
        self._ours = Objects(repo.git_dir / "objects", repo.scratch)  # a handle of its own, as it needs no lock

    def get_raw(self, name: RawObjectID | ObjectID) -> tuple[int, bytes]:
        with suppress(KeyError):  # the pack does not have it
            return super().get_raw(name)
        spelled = name.hex() if len(name) == 20 else name.decode()
        try:
            kind, data = self._ours.load(spelled)
        except Damaged:
            raise KeyError(name) from None
        return TYPE_NUMBERS[kind], data

    def close(self) -> None:
        super().close()
        self._ours.close()


class Quarantine:
    def __init__(self, repo: Repository, folder: Path, pack: BinaryIO) -> None:
        self._repo = repo
        (folder / "pack").mkdir()
        self._store = _FetchedObjects(folder, repo)
        self.read = lru_cache(64)(self._read)
        self._trees = Trees(self.read)
        self._sizes: dict[str, int] = {}
        if pack.tell():
            try:
                _check_sizes(pack)
                pack.seek(0)
                self._store.add_thin_pack(pack.read, None)
            except (*SIGNS_OF_DAMAGE, UnresolvedDeltas) as error:
                self.close()
                raise _damaged("a damaged pack") from error

    def close(self) -> None:
        self._store.close()

    def peeled(self, target: str) -> str:
        with suppress(RemoteError):  # a tag of something that was not fetched leads to no commit of ours
            while (data := self.read(target)).startswith(b"object "):
                target = data[7:47].decode(errors="replace")
        return target

    def commit(self, name: str) -> commits.Commit:
        data = self._verified("commit", name)
        head = _COMMIT.match(data)
        if not head or _HEADER.search(data.partition(b"\n\n")[0], head.end()):
            raise _damaged(f"the malformed commit {name[:8]}")
        return commits.decode(name, data)

    def manifest_of(self, commit: commits.Commit) -> bytes | None:
        blob = self._trees.find(commit.tree, manifest.PATH)
        return self.read(blob.id) if blob and blob.is_file else None

    def checked(self, tip: str, new: list[commits.Commit], ours: str | None) -> dict[str, PackItem]:
        """Check the new commits, and return the objects that they bring, newest first.

        What only an attacker writes is refused anywhere in history. What a person may commit by mistake is
        refused only at the tip, so that a further commit can mend it.
        """
        items: dict[str, PackItem] = {}
        for commit in reversed(new):
            items[commit.id] = PackItem("commit")
            parents = [self.commit(parent).tree for parent in commit.parents]
            for number, (path, entry) in enumerate(self._trees.introduced(commit.tree, parents)):
                limits.check_tree(path, self._size(commit.tree) if number == _MANY else 0)
                if path and not is_inside(path):
                    raise Refused(
                        f"The remote's commit {commit.id[:8]} holds the unsafe path {quote(path)}.",
                        "That branch cannot be trusted until its history is rewritten. Nothing here was changed.",
                    )
                if entry.kind and entry.id not in items:
                    self._verified(entry.kind, entry.id)
                    if entry.kind == "tree" and not self._trees.is_well_formed(entry.id):
                        raise _damaged(f"the malformed folder {quote(path)}")
                    items[entry.id] = PackItem(entry.kind, path)
        for path, old, now in self._trees.diff(self._repo.tree_of(ours), self.commit(tip).tree):
            if now and not now.is_file:
                raise Refused(f"The remote's {quote(path)} is a symbolic link or a submodule.", _MEND)
            if now:
                self._check_file(path, self.read(now.id), old.id if old and old.is_file else None)
        return items

    def _size(self, tree: str, path: str = "") -> int:
        """Count the files that a tree stands for, without a visit to each."""
        if tree not in self._sizes:
            limits.check_tree(path)
            inner = filter(None, self._trees.contents(tree)[1].values())
            self._sizes[tree] = len(self._trees.listing(tree, "")) + sum(self._size(one, f"{path}…/") for one in inner)
        return self._sizes[tree]

    def _check_file(self, path: str, data: bytes, ours: str | None) -> None:
        if path == manifest.PATH:
            manifest.parse(data)  # refuses a newer format
        try:
            limits.check_file_size(path, len(data))
            if is_entity_path(path) and max(len(data), len(path)) > limits.NAME_CHARACTERS:
                new, old = (entity_file.parse_if_text(one, path) for one in (data, self.read(ours) if ours else b""))
                if new:
                    limits.check_entity(new, old if ours else None)
        except BadInput as error:
            raise Refused(f"The remote's {quote(path)} is over a limit. {error.cause}", _MEND) from None

    def _read(self, name: str) -> bytes:
        try:
            return self._store.get_raw(ObjectID(name.encode()))[1]
        except (KeyError, ValueError, AssertionError):
            raise _damaged(f"a history that lacks the object {quote(name[:8])}") from None

    def _verified(self, kind: str, name: str) -> bytes:
        if object_id(kind, data := self.read(name)) != name:
            raise _damaged(f"an object, {name[:8]}, that is not the {kind} it should be")
        return data

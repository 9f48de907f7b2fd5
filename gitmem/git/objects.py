"""Reading objects, and writing them durably."""

import hashlib
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from gitmem.disk.batch import Batch, write_file
from gitmem.disk.files import read_file
from gitmem.errors import StoreError
from gitmem.git.pack.deltas import PackItem, PackRecord, pack_records
from gitmem.git.pack.read import TYPE_NUMBERS, PackReader
from gitmem.git.pack.write import encode_pack, mark_pack

_REMEMBERED_BYTES = 2 << 20  # of objects just written or looked at: this takes a write from 6.5 to 5.8 ms
_RECENT_OBJECTS = 64
_KINDS = {number: kind for kind, number in TYPE_NUMBERS.items()}


class Damaged(StoreError):
    """An object cannot be read."""


def _header(kind: str, data: bytes) -> bytes:
    return b"%s %d\0" % (kind.encode(), len(data))


def object_id(kind: str, data: bytes) -> str:
    return hashlib.sha1(_header(kind, data) + data, usedforsecurity=False).hexdigest()


class NewObjects(dict[str, tuple[str, bytes]]):
    """Objects that wait to be written, by id."""

    def add(self, kind: str, data: bytes) -> str:
        self[new := object_id(kind, data)] = (kind, data)
        return new


class Objects:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder = folder
        self._scratch = scratch
        self._packed = PackReader(folder / "pack")
        self._remembered = NewObjects()
        self._remembered_bytes = 0
        self._held = NewObjects()
        self.read = lru_cache(_RECENT_OBJECTS)(self._read)

    def __contains__(self, name: str) -> bool:
        return os.path.exists(self._path(name)) or self._packed.has(name) or self._unusual(name) is not None

    def close(self) -> None:
        self._packed.close()

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Let objects given to `hold` be read until the block ends, though they are not on disk."""
        before = set(self._held)
        try:
            yield
        finally:
            self._held = NewObjects({name: self._held[name] for name in before})

    def hold(self, objects: NewObjects) -> None:
        self._held.update(objects)

    def kind(self, name: str) -> str:
        """Read an object's kind from the disk. Its content is remembered, as that is usually wanted next."""
        self._remember({name: (found := self.load(name))})
        return found[0]

    def verified(self, kind: str, name: str) -> bytes:
        if object_id(kind, data := self.read(name)) != name:
            raise self._damaged(name)
        return data

    def _read(self, name: str) -> bytes:
        return (self._held.get(name) or self._remembered.get(name) or self.load(name))[1]

    def is_sound_if_loose(self, name: str) -> bool:
        loose = self._loose(name)
        return object_id(*loose) == name if loose else not os.path.exists(self._path(name))

    def _path(self, name: str) -> str:
        return f"{self._folder}/{name[:2]}/{name[2:]}"

    def _loose(self, name: str) -> tuple[str, bytes] | None:
        if compressed := read_file(self._path(name)):
            with suppress(zlib.error):  # a pack may have a sound copy
                header, _, data = zlib.decompress(compressed).partition(b"\0")
                return header.partition(b" ")[0].decode(errors="replace"), data
        return None

    def load(self, name: str) -> tuple[str, bytes]:
        """Read an object's kind and content from the disk."""
        # A compaction may move it between the look in one place and the look in the next.
        for _ in range(3):
            if loose := self._loose(name):
                return loose
            if (packed := self._packed.read(name) or self._unusual(name)) and packed[0] in _KINDS:
                return _KINDS[packed[0]], packed[1]
        raise self._damaged(name)

    def _unusual(self, name: str) -> tuple[int, bytes] | None:
        """Read an object from where only stock git puts one: another repository, or a pack with another index."""
        if self._packed.is_complete and not (self._folder / "info/alternates").exists():
            return None
        from dulwich.object_store import DiskObjectStore
        from dulwich.objects import ObjectID
        from dulwich.pack import PackFileDisappeared

        from gitmem.git.damage import SIGNS_OF_DAMAGE

        with (
            suppress(*SIGNS_OF_DAMAGE, PackFileDisappeared, FileNotFoundError),  # the object counts as missing
            closing(DiskObjectStore(self._folder)) as store,
        ):
            return store.get_raw(ObjectID(name.encode()))
        return None

    def _damaged(self, name: str) -> Damaged:
        return Damaged(f"The git object {name} is missing or damaged.", "`gitmem doctor --fix` looks for a good copy.")

    def write(self, objects: NewObjects, batch: Batch | None = None, as_deltas: bool = False) -> None:
        """Write the objects as one pack, which is durable on return or once `batch` is synced. Hold the store's lock.

        The pack is marked until `batch` ends. A pack takes three syncs, where loose objects take two each.
        `as_deltas` suits many versions of the same files.
        """
        if not objects:
            return
        pieces: list[bytes] = []
        whole = (PackRecord(name, kind, data, None) for name, (kind, data) in objects.items())
        items = {name: PackItem(kind) for name, (kind, _) in objects.items()} if as_deltas else None
        records = pack_records(items, lambda name: objects[name][1]) if items else whole
        index = encode_pack(len(objects), records, pieces.append, is_hurried=True)
        with Batch.within(batch, self._scratch) as batch:
            staged_pack, staged_index = batch.stage(b"".join(pieces)), batch.stage(index)
            stem = mark_pack(staged_pack, self._folder / "pack", batch)
            batch.place(staged_pack, f"{stem}.pack")
            batch.place(staged_index, f"{stem}.idx")
        self._remember(objects)

    def _remember(self, objects: Mapping[str, tuple[str, bytes]]) -> None:
        if self._remembered_bytes > _REMEMBERED_BYTES:
            self._remembered, self._remembered_bytes = NewObjects(), 0
        self._remembered.update(objects)
        self._remembered_bytes += sum(len(data) for _, data in objects.values())

    def write_loose(self, kind: str, data: bytes) -> None:
        """Write a loose object, which is read in preference to any pack's copy. The caller holds the store's lock."""
        target = self._path(object_id(kind, data))
        try:
            write_file(target, zlib.compress(_header(kind, data) + data), self._scratch)
        except PermissionError:  # Windows will not replace a file that is read-only or open
            if not os.path.exists(target):
                raise

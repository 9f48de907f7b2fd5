"""Reading objects, and writing them durably."""

import hashlib
import io
import os
import zlib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from gitmem.disk import Batch
from gitmem.errors import StoreError

if TYPE_CHECKING:
    from dulwich.repo import Repo

_TYPE_NUMBERS = {"commit": 1, "tree": 2, "blob": 3}
_MOST_LOOSE = 100  # more objects than this go into one pack
_RECENT_OBJECTS = 64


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
    def __init__(self, folder: Path, scratch: Path, repo: Callable[[], "Repo"]) -> None:
        self._folder = folder
        self._scratch = scratch
        self._repo = repo
        self._just_written = NewObjects()
        self.read = lru_cache(_RECENT_OBJECTS)(self._read)

    def __contains__(self, object_id: str) -> bool:
        from dulwich.objects import ObjectID

        return ObjectID(object_id.encode()) in self._repo().object_store

    def _read(self, object_id: str) -> bytes:
        if object_id in self._just_written:
            return self._just_written[object_id][1]
        from dulwich.errors import ChecksumMismatch, FileFormatException
        from dulwich.objects import ObjectID

        store, name = self._repo().object_store, ObjectID(object_id.encode())
        try:
            try:
                return store.get_raw(name)[1]
            except KeyError:
                # A `git gc` may have packed it between the look in the packs and the look for a file.
                return store.get_raw(name)[1]
        except (KeyError, FileFormatException, ChecksumMismatch, zlib.error) as error:
            raise StoreError(
                f"The git object {object_id} is missing or damaged.",
                f"Run `git -C {self._folder.parent} fsck`, and fetch the object from a remote or a backup.",
            ) from error

    def write(self, objects: NewObjects) -> None:
        """On return the objects are on disk.

        dulwich's own writer syncs no folders, leaves lock files behind when killed, and trusts an empty
        file left by a power cut. Here an object is always replaced whole.
        """
        if len(objects) > _MOST_LOOSE:
            self._write_pack(objects)
            return
        with Batch(self._scratch) as batch:
            for name, (kind, data) in objects.items():
                staged = batch.stage(zlib.compress(_header(kind, data) + data, 1))
                _place(batch, staged, os.path.join(self._folder, name[:2], name[2:]))
        self._just_written = objects

    def _write_pack(self, objects: NewObjects) -> None:
        from dulwich.pack import pack_object_header, write_pack_index_v2

        object_format = self._repo().object_format
        pack, index = io.BytesIO(), io.BytesIO()
        pack.write(b"PACK" + (2).to_bytes(4) + len(objects).to_bytes(4))
        entries = []
        for name, (kind, data) in objects.items():
            record = pack_object_header(_TYPE_NUMBERS[kind], None, len(data), object_format) + zlib.compress(data)
            entries.append((bytes.fromhex(name), pack.tell(), zlib.crc32(record)))
            pack.write(record)
        checksum = hashlib.sha1(pack.getvalue(), usedforsecurity=False).digest()
        write_pack_index_v2(index, sorted(entries), checksum)
        stem = self._folder / "pack" / f"pack-{checksum.hex()}"
        with Batch(self._scratch) as batch:
            # Readers find a pack through its index, so that comes second.
            _place(batch, batch.stage(pack.getvalue() + checksum), f"{stem}.pack")
            _place(batch, batch.stage(index.getvalue()), f"{stem}.idx")


def _place(batch: Batch, staged: str, target: str) -> None:
    try:
        batch.place(staged, target)
    except PermissionError:
        # Windows will not replace a file that is read-only or open. It has the same content.
        if not os.path.exists(target):
            raise

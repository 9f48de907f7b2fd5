"""Reading objects, and writing them durably."""

import hashlib
import os
import secrets
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from gitmem.disk import Batch, read_file
from gitmem.errors import StoreError
from gitmem.git import packs

if TYPE_CHECKING:
    from dulwich.repo import Repo

MOST_LOOSE = 100  # more objects than this go into one pack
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
        with suppress(zlib.error):
            if loose := read_file(os.path.join(self._folder, object_id[:2], object_id[2:])):
                return zlib.decompress(loose).partition(b"\0")[2]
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
        if len(objects) > MOST_LOOSE:
            self._scratch.mkdir(exist_ok=True)
            stem = str(self._scratch / secrets.token_hex(8))
            whole = (packs.Record(name, kind, data, None) for name, (kind, data) in objects.items())
            packs.install(stem, packs.write(stem, len(objects), whole), self._folder / "pack")
            return
        with Batch(self._scratch) as batch:
            for name, (kind, data) in objects.items():
                staged = batch.stage(zlib.compress(_header(kind, data) + data, 1))
                _place(batch, staged, os.path.join(self._folder, name[:2], name[2:]))
        self._just_written = objects


def _place(batch: Batch, staged: str, target: str) -> None:
    try:
        batch.place(staged, target)
    except PermissionError:
        # Windows will not replace a file that is read-only or open. It has the same content.
        if not os.path.exists(target):
            raise

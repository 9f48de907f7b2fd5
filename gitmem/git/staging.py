"""Git's index file, kept in step so that stock git sees a clean folder.

Entries stay as bytes and only the changed ones are rebuilt, about a hundred times faster than a full
parse and rewrite.
"""

import hashlib
import os
import struct
from typing import Self

from gitmem.git.trees import Blob, encode_path

_HEADER = struct.Struct(">4sII")
_ENTRY = struct.Struct(">10I20sH")
_VOUCHING = struct.Struct(">4I20xI20s")
_EXTENDED = 0x40  # in the first byte of an entry's flags
_LOW_32 = 0xFFFFFFFF


class Staging:
    def __init__(self) -> None:
        self._entries: dict[bytes, bytes] = {}
        self._version = 2

    @classmethod
    def parse(cls, data: bytes) -> Self | None:
        """None for an index that is damaged, split or compressed. Optional extensions are dropped."""
        if len(data) < _HEADER.size + 20 or data[-20:] not in (_checksum(memoryview(data)[:-20]), bytes(20)):
            return None
        staging = cls()
        signature, staging._version, count = _HEADER.unpack_from(data)
        if signature != b"DIRC" or staging._version not in (2, 3):
            return None
        position = _HEADER.size
        entries, find, fixed = staging._entries, data.index, _ENTRY.size
        for _ in range(count):
            start = position + fixed + (2 if data[position + 60] & _EXTENDED else 0)
            end = find(0, start)
            entries[data[start:end]] = data[position : (position := position + ((end - position + 8) & ~7))]
        while position < len(data) - 20:
            if not data[position : position + 1].isupper():
                return None
            position += 8 + int.from_bytes(data[position + 4 : position + 8])
        return staging

    def encode(self) -> bytes:
        parts = [_HEADER.pack(b"DIRC", self._version, len(self._entries))]
        parts += map(self._entries.__getitem__, sorted(self._entries))
        digest = hashlib.sha1(usedforsecurity=False)
        for start in range(0, len(parts), 1000):  # a large index is held only once
            digest.update(b"".join(parts[start : start + 1000]))
        return b"".join([*parts, digest.digest()])

    def blob(self, path: str) -> str | None:
        entry = self._entries.get(encode_path(path))
        return entry[40:60].hex() if entry else None

    def vouches_for(self, path: bytes, blob: bytes, status: os.stat_result) -> bool:
        """Whether the file still has the times and size that it had when it held this blob."""
        entry = self._entries.get(path)
        if entry is None:
            return False
        changed, changed_ns, written, written_ns, size, held = _VOUCHING.unpack_from(entry)
        return bool(
            changed * 10**9 + changed_ns == status.st_ctime_ns
            and written * 10**9 + written_ns == status.st_mtime_ns
            and size == status.st_size
            and held == blob
        )

    def put(self, path: str, blob: Blob | None, status: os.stat_result | None) -> None:
        """Without `status`, git compares the file's content."""
        name = encode_path(path)
        if blob is None:
            self._entries.pop(name, None)
            return
        numbers = [0, 0, 0, 0, 0, 0, blob.mode, 0, 0, 0]
        if status:
            where, owner = (status.st_dev, status.st_ino), (status.st_uid, status.st_gid)
            numbers = [n & _LOW_32 for n in (*_times(status), *where, blob.mode, *owner, status.st_size)]
        entry = _ENTRY.pack(*numbers, bytes.fromhex(blob.id), min(len(name), 0xFFF)) + name
        self._entries[name] = entry + bytes(8 - len(entry) % 8)


def _times(status: os.stat_result) -> tuple[int, ...]:
    return (*divmod(status.st_ctime_ns, 10**9), *divmod(status.st_mtime_ns, 10**9))


def _checksum(content: memoryview) -> bytes:
    return hashlib.sha1(content, usedforsecurity=False).digest()

"""Reading packs without dulwich, whose import would add about 20 ms to every command and hook that only reads.

This reader is the slower for each object: 30 against 22 µs. A store may have hundreds of packs, so none is kept open.
"""

import mmap
import os
import struct
import zlib
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from gitmem.disk.files import patiently

TYPE_NUMBERS = {"commit": 1, "tree": 2, "blob": 3, "tag": 4}

_OFFSET_DELTA, _NAMED_DELTA = 6, 7
_INDEX_START = b"\xfftOc\0\0\0\2"
_INDEX_NAMES = 8 + 256 * 4  # where its sorted ids begin
_RECENT_BYTES = 24 << 20  # of the links of chains of deltas, without which each version would redo its whole chain
_BYTES_PER_ENTRY = 1000  # so that small objects are bounded too
_LONGEST_CHAIN = 10_000
_READ_WHOLE = 64 * 1024  # bytes of an index: a mapped file takes up a descriptor
_USUAL_RECORD = 1024  # bytes


class _Recent(OrderedDict[tuple[str, int], tuple[int, bytes]]):
    """Keeps the latest objects that deltas were resolved to or from, by pack and offset."""

    _bytes = 0

    def add(self, place: tuple[str, int], kind: int, data: bytes) -> None:
        self[place] = kind, data
        self._bytes += len(data) + _BYTES_PER_ENTRY
        while self._bytes > _RECENT_BYTES:
            self._bytes -= len(self.popitem(last=False)[1][1]) + _BYTES_PER_ENTRY


class PackReader:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._packs: dict[str, _Pack] = {}  # the likeliest last
        self._recent = _Recent()
        self.is_complete = True  # at the last look, there was no index of another version

    def read(self, name: str) -> tuple[int, bytes] | None:
        """Return the object's type number and content."""
        wanted = bytes.fromhex(name)
        for looked_again in (False, True):
            if looked_again:
                self._refresh()
            for stem, pack in reversed(self._packs.items()):
                if offset := pack.offset(wanted):
                    with suppress(IndexError, ValueError, zlib.error, FileNotFoundError):  # try another pack's copy
                        found = pack.at(offset, self._recent)
                        self._packs[stem] = self._packs.pop(stem)  # the next object is likely to be here too
                        return found
        return None

    def has(self, name: str) -> bool:
        """Say whether a pack on disk has the object. A listing can miss a pack and its successor, so it looks twice."""
        wanted = bytes.fromhex(name)
        for _ in range(2):
            self._refresh()
            if any(pack.offset(wanted) for pack in self._packs.values()):
                return True
        return False

    def close(self) -> None:
        self._recent = _Recent()
        while self._packs:
            self._packs.popitem()[1].close()

    def _refresh(self) -> None:
        """List the packs again, and once more if one goes before it is opened, as its successor may not be listed."""
        while True:
            files = set(os.listdir(self._folder))
            stems = {file[:-4] for file in files if file.endswith(".idx") and f"{file[:-4]}.pack" in files}
            for gone in self._packs.keys() - stems:
                self._packs.pop(gone).close()
            for stem in stems - self._packs.keys():
                with suppress(FileNotFoundError, ValueError):  # `is_complete` records that
                    self._packs[stem] = _Pack(f"{self._folder}/{stem}")
            self.is_complete = len(self._packs) == len(stems)
            if self.is_complete or files <= set(os.listdir(self._folder)):
                break
        self._packs = dict(sorted(self._packs.items(), key=lambda item: item[1].count))


class _Pack:
    def __init__(self, stem: str) -> None:
        self._index = _content(f"{stem}.idx")
        if self._index[:8] != _INDEX_START or len(self._index) < _INDEX_NAMES:
            raise ValueError("not an index of version 2")
        self._path = f"{stem}.pack"
        self._size = os.path.getsize(self._path)
        self._totals = (0, *struct.unpack_from(">256I", self._index, 8))  # of the ids up to each first byte
        self.count = self._totals[-1]

    def close(self) -> None:
        if isinstance(self._index, mmap.mmap):
            self._index.close()

    def offset(self, name: bytes) -> int | None:
        first, last = self._totals[name[0]], self._totals[name[0] + 1]
        if first == last:
            return None
        found = self._index.find(name, _INDEX_NAMES + 20 * first, _INDEX_NAMES + 20 * last) - _INDEX_NAMES
        if found < 0 or found % 20:
            return None
        offset = self._number(_INDEX_NAMES + 24 * self.count + found // 5)
        return self._number(_INDEX_NAMES + 28 * self.count + 8 * (offset ^ 1 << 31), 8) if offset >> 31 else offset

    def at(self, offset: int, recent: _Recent) -> tuple[int, bytes]:
        if found := recent.get((self._path, offset)):
            return found
        deltas: list[tuple[int, bytes]] = []
        # Not mapped, as each read would then add many pages to the process's memory.
        with patiently(lambda: open(self._path, "rb", buffering=0)) as file:
            while not (found := recent.get((self._path, offset))):
                kind, base, data = self._record(file, offset)
                if base is None:
                    break
                deltas.append((offset, data))
                offset = base
                if len(deltas) > _LONGEST_CHAIN:
                    raise ValueError("a delta is its own base")
            else:
                kind, data = found
        if deltas and not found:
            recent.add((self._path, offset), kind, data)
        for offset, change in reversed(deltas):
            data = b"".join(_applied(memoryview(data), change))
            recent.add((self._path, offset), kind, data)
        return kind, data

    def _record(self, file: BinaryIO, offset: int) -> tuple[int, int | None, bytes]:
        """Return a record's type number, its base's offset if it is a delta, and its bytes."""
        if not (0 < offset < self._size):
            raise ValueError("a record lies outside its pack")
        file.seek(offset)
        pack, at, base = file.read(_USUAL_RECORD), 1, None
        kind, size, shift = pack[0] >> 4 & 7, pack[0] & 0xF, 4
        while pack[at - 1] & 0x80:
            size, shift, at = size | (pack[at] & 0x7F) << shift, shift + 7, at + 1
        if kind == _OFFSET_DELTA:
            distance, at = pack[at] & 0x7F, at + 1
            while pack[at - 1] & 0x80:
                distance, at = (distance + 1) << 7 | pack[at] & 0x7F, at + 1
            base = offset - distance
        elif kind == _NAMED_DELTA:
            base, at = self.offset(pack[at : at + 20]) or -1, at + 20
        # zlib adds little to what it cannot compress, and stops at the end of its stream.
        if (rest := at + size + size // 4 + 128 - len(pack)) > 0:
            pack += file.read(min(rest, self._size))
        return kind, base, zlib.decompress(pack[at:], bufsize=min(size, 1 << 20) or 1)

    def _number(self, at: int, length: int = 4) -> int:
        return int.from_bytes(self._index[at : at + length])


def _content(path: str) -> bytes | mmap.mmap:
    with patiently(lambda: open(path, "rb", buffering=0)) as file:
        if os.fstat(file.fileno()).st_size <= _READ_WHOLE or os.name == "nt":  # Windows cannot delete a mapped file
            return file.readall()
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _applied(base: memoryview, delta: bytes) -> Iterator[bytes | memoryview]:
    at = 0
    for _ in range(2):  # the sizes of the base and of the result
        while delta[(at := at + 1) - 1] & 0x80:
            pass
    while at < len(delta):
        order, at = delta[at], at + 1
        if order < 0x80:
            yield delta[at : (at := at + order)]
            continue
        fields = 0
        for bit in range(7):
            if order >> bit & 1:
                fields, at = fields | delta[at] << 8 * bit, at + 1
        start = fields & 0xFFFFFFFF
        yield base[start : start + (fields >> 32 or 0x10000)]


def pack_size(index: Path) -> int | None:
    """Count a pack's objects from its index. Return None unless that is of version 2, as git makes them."""
    with open(index, "rb") as file:
        start = file.read(_INDEX_NAMES)
    return int.from_bytes(start[-4:]) if start.startswith(_INDEX_START) else None

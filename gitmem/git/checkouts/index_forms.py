"""Reading git's index in each of its forms: with compressed paths (version 4), split in two files, or sparse."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

HEADER = struct.Struct(">4sII")
EXTENDED = 0x40  # in the first byte of an entry's flags
STAGE = 0x30  # in the same byte; not 0 for the versions of a file with a conflict
CHECKSUM_BYTES = 20

_FLAGS = 60  # where they are in an entry
_INTENT_TO_ADD = 0x20  # in the first byte of its extended flags
_LONGEST_NAME = 0xFFF  # that the flags can count


class Entry(NamedTuple):
    path: bytes  # in a sparse index, one that ends with "/" stands for a whole folder
    stage: int
    fields: bytes  # all that comes before the path

    @property
    def mode(self) -> int:
        return int.from_bytes(self.fields[24:28])

    @property
    def id(self) -> str:
        return self.fields[40:_FLAGS].hex()

    @property
    def is_to_be_committed(self) -> bool:
        """Say whether it is neither part of a conflict nor only announced, as by `git add -N`."""
        return not (self.stage or (self.fields[_FLAGS] & EXTENDED and self.fields[_FLAGS + 2] & _INTENT_TO_ADD))

    def encode(self) -> bytes:
        """Return the entry as version 3 has it."""
        flags = int.from_bytes(self.fields[_FLAGS : _FLAGS + 2]) & ~_LONGEST_NAME | min(len(self.path), _LONGEST_NAME)
        entry = self.fields[:_FLAGS] + flags.to_bytes(2) + self.fields[_FLAGS + 2 :] + self.path
        return entry + bytes(8 - len(entry) % 8)


def read_entries(data: bytes, git_dir: Path) -> list[Entry]:
    """List an index's entries in order. Raise ValueError if it is damaged, or needs an extension that is unknown."""
    try:
        entries, extensions = _parse(data)
        link = extensions.pop(b"link", b"")
        if unknown := [name for name in extensions if not name[:1].isupper() and name != b"sdir"]:
            raise ValueError(f"it has the extension {unknown[0].decode()}")
        if any(link[:CHECKSUM_BYTES]):
            shared, _ = _parse((git_dir / f"sharedindex.{link[:CHECKSUM_BYTES].hex()}").read_bytes())
            entries = _joined(shared, entries, link[CHECKSUM_BYTES:])
    except (IndexError, StopIteration, struct.error, FileNotFoundError) as error:
        raise ValueError("part of it is missing") from error
    return entries


def _parse(data: bytes) -> tuple[list[Entry], dict[bytes, bytes]]:
    signature, version, count = HEADER.unpack_from(data)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError("it is no index of a known version")
    entries, position, path = [], HEADER.size, b""
    for _ in range(count):
        flags = data[position + _FLAGS]
        fields = data[position : position + _FLAGS + (4 if flags & EXTENDED else 2)]
        start, kept = position + len(fields), 0
        if version == 4:
            dropped, start = _offset(data, start)
            kept = len(path) - dropped
        end = data.index(0, start)
        path = path[:kept] + data[start:end]
        entries.append(Entry(path, flags & STAGE, fields))
        position = end + 1 if version == 4 else position + ((end - position + 8) & ~7)
    extensions = {}
    while position < len(data) - CHECKSUM_BYTES:
        name, size = struct.unpack_from(">4sI", data, position)
        extensions[name] = data[position + 8 : (position := position + 8 + size)]
    return entries, extensions


def _offset(data: bytes, position: int) -> tuple[int, int]:
    """Read one of git's numbers of variable length. Return it, and the position after it."""
    number = data[position] & 0x7F
    while data[position] & 0x80:
        position += 1
        number = (number + 1) << 7 | data[position] & 0x7F
    return number, position + 1


def _joined(shared: list[Entry], own: list[Entry], bitmaps: bytes) -> list[Entry]:
    """Apply a split index to its shared one. Two bitmaps say which entries it deletes, and which it replaces."""
    second = 12 + 8 * int.from_bytes(bitmaps[4:8])
    changes, entries = iter(own), dict(enumerate(shared))
    for number in _set_bits(bitmaps[second:], len(shared)):
        entries[number] = next(changes)._replace(path=shared[number].path)
    for number in _set_bits(bitmaps, len(shared)):
        entries.pop(number, None)
    return sorted([*entries.values(), *changes])


def _set_bits(bitmap: bytes, most: int) -> Iterator[int]:
    """Read an EWAH bitmap: each marker gives a run of words that are all alike, and how many literal ones follow."""
    words = iter(struct.unpack_from(f">{int.from_bytes(bitmap[4:8])}Q", bitmap, 8) if bitmap else ())
    position = 0
    for marker in words:
        run = 64 * (marker >> 1 & 0xFFFFFFFF)
        if marker & 1:
            yield from range(position, min(position + run, most))
        position += run
        for _, word in zip(range(marker >> 33), words, strict=False):
            yield from (position + bit for bit in range(64) if word >> bit & 1)
            position += 64

"""Packs in which each version of a file or folder is a delta against its neighbour.

dulwich's own packer either makes no deltas or takes minutes to find them.
"""

import hashlib
import io
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from gitmem.disk import StrPath, sync_file, sync_folder

TYPE_NUMBERS = {"commit": 1, "tree": 2, "blob": 3, "tag": 4}

OFFSET_DELTA, NAMED_DELTA = 6, 7

_LONGEST_CHAIN = 50
_MOST_COPIED = 0xFFFF
_MOST_INSERTED = 0x7F


class Item(NamedTuple):
    kind: str
    path: str = ""


# By id, with the versions of each path in order.
Items = Mapping[str, Item]


class Record(NamedTuple):
    id: str
    kind: str
    data: bytes
    base: str | None  # an earlier record, if `data` is a delta against it


def records(items: Items, read: Callable[[str], bytes]) -> Iterator[Record]:
    """One path after another, so that only two objects are in memory at a time."""
    last: tuple[Item, str, bytes] | None = None
    chain = 0
    for name, item in sorted(items.items(), key=lambda entry: entry[1]):
        data = read(name)
        change = delta(last[2], data) if last and last[0] == item and chain < _LONGEST_CHAIN else None
        if last and change and len(change) < len(data) * 3 // 4:
            chain += 1
            yield Record(name, item.kind, change, last[1])
        else:
            chain = 0
            yield Record(name, item.kind, data, None)
        last = item, name, data


def delta(base: bytes, target: bytes) -> bytes:
    """Copies what both begin and end with, which is nearly all after a small write."""
    head, tail = common_ends(base, target)
    middle = target[head : len(target) - tail]
    inserts = (middle[start : start + _MOST_INSERTED] for start in range(0, len(middle), _MOST_INSERTED))
    parts = [_varint(len(base)), _varint(len(target)), *_copies(0, head)]
    return b"".join([*parts, *(bytes([len(part)]) + part for part in inserts), *_copies(len(base) - tail, tail)])


def common_ends(one: bytes, other: bytes) -> tuple[int, int]:
    """How many bytes both begin with, and how many of the rest both end with."""
    most = min(len(one), len(other))
    head = most - _differing(one[:most], other[:most], "big")
    most -= head
    return head, most - _differing(one[len(one) - most :], other[len(other) - most :], "little")


def _differing(one: bytes, other: bytes, way: Literal["big", "little"]) -> int:
    """How many bytes are left from the first difference on, counting from the most significant end."""
    return ((int.from_bytes(one, way) ^ int.from_bytes(other, way)).bit_length() + 7) // 8


def _copies(start: int, length: int) -> Iterator[bytes]:
    for offset in range(start, start + length, _MOST_COPIED):
        fields = offset.to_bytes(4, "little") + min(_MOST_COPIED, start + length - offset).to_bytes(2, "little")
        yield bytes([0x80 | sum(1 << n for n, byte in enumerate(fields) if byte)]) + fields.replace(b"\0", b"")


def _varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def write(stem: str, count: int, content: Iterable[Record]) -> str:
    """Durably write `<stem>.pack` and `<stem>.idx`. Returns the name that `install` gives them."""
    from dulwich.object_format import DEFAULT_OBJECT_FORMAT
    from dulwich.pack import pack_object_header, write_pack_index_v2

    digest = hashlib.sha1(usedforsecurity=False)
    offsets: dict[str, int] = {}
    entries = []
    with open(f"{stem}.pack", "xb") as pack:

        def put(chunk: bytes) -> int:
            digest.update(chunk)
            return pack.write(chunk)

        position = put(b"PACK" + (2).to_bytes(4) + count.to_bytes(4))
        for name, kind, data, base in content:
            number, distance = (OFFSET_DELTA, position - offsets[base]) if base else (TYPE_NUMBERS[kind], None)
            chunk = bytes(pack_object_header(number, distance, len(data), DEFAULT_OBJECT_FORMAT)) + _compressed(data)
            offsets[name] = position
            entries.append((bytes.fromhex(name), position, zlib.crc32(chunk)))
            position += put(chunk)
        _finish(pack, digest.digest())
    index = io.BytesIO()
    write_pack_index_v2(index, sorted(entries), digest.digest())
    with open(f"{stem}.idx", "xb") as file:
        _finish(file, index.getvalue())
    return f"pack-{digest.hexdigest()}"


def _compressed(data: bytes) -> bytes:
    """Setting up zlib's usual tables takes longer than compressing a small object."""
    compressor = zlib.compressobj(wbits=12, memLevel=4) if len(data) < 4000 else zlib.compressobj()
    return compressor.compress(data) + compressor.flush()


def _finish(file: BinaryIO, data: bytes) -> None:
    file.write(data)
    file.flush()
    sync_file(file.fileno())


def size(index: Path) -> int:
    """The last of an index's 256 running totals."""
    with open(index, "rb") as file:
        start = file.read(8 + 256 * 4)
    return int.from_bytes(start[-4:] if start.startswith(b"\xfftOc") else start[-12:-8])


def is_sound(pack: Path) -> bool:
    digest, left = hashlib.sha1(usedforsecurity=False), pack.stat().st_size - 20
    with open(pack, "rb") as file:
        while left > 0 and (chunk := file.read(min(left, 1 << 20))):
            digest.update(chunk)
            left -= len(chunk)
        return file.read() == digest.digest()


def contents(pack: Path) -> list[str]:
    """In the pack's own order, which is the quickest to read."""
    from dulwich.object_format import DEFAULT_OBJECT_FORMAT
    from dulwich.pack import load_pack_index

    with closing(load_pack_index(pack.with_suffix(".idx"), DEFAULT_OBJECT_FORMAT)) as index:
        return [name.hex() for name, _, _ in sorted(index.iterentries(), key=lambda entry: entry[1])]


def install(stem: str, name: str, folder: StrPath) -> None:
    os.makedirs(folder, exist_ok=True)
    # Readers find a pack through its index, so that comes second.
    for suffix in (".pack", ".idx"):
        target = os.path.join(folder, name + suffix)
        try:
            os.replace(stem + suffix, target)
        except PermissionError:
            # Windows will not replace a file that is read-only or open. It has the same content.
            if not os.path.exists(target):
                raise
        sync_folder(folder)

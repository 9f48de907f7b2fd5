"""Choosing a pack's deltas: each version of a file or folder is one against its neighbour.

dulwich's packer either makes no deltas, which took 3,000 commits from 1.9 to 32 MB, or takes minutes to find them.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from gitmem.model.diff import common_ends

_LONGEST_CHAIN = 50
_MOST_COPIED = 0xFFFF
_MOST_INSERTED = 0x7F


class PackItem(NamedTuple):
    kind: str
    path: str = ""


# By id, with the versions of each path in order.
PackItems = Mapping[str, PackItem]


class PackRecord(NamedTuple):
    id: str
    kind: str
    data: bytes
    base: str | None  # an earlier record, if `data` is a delta against it


def pack_records(items: PackItems, read: Callable[[str], bytes]) -> Iterator[PackRecord]:
    """Yield the records of one path after another, so that only two objects are in memory at a time."""
    last: tuple[PackItem, str, bytes] | None = None
    chain = 0
    for name, item in sorted(items.items(), key=lambda entry: entry[1]):
        data = read(name)
        change = delta(last[2], data) if last and last[0] == item and chain < _LONGEST_CHAIN else None
        if last and change and len(change) < len(data) * 3 // 4:
            chain += 1
            yield PackRecord(name, item.kind, change, last[1])
        else:
            chain = 0
            yield PackRecord(name, item.kind, data, None)
        last = item, name, data


def delta(base: bytes, target: bytes) -> bytes:
    """Encode `target` as a delta that copies what both begin and end with, which is nearly all after a small write."""
    head, tail = common_ends(base, target)
    middle = target[head : len(target) - tail]
    inserts = (middle[start : start + _MOST_INSERTED] for start in range(0, len(middle), _MOST_INSERTED))
    parts = [_varint(len(base)), _varint(len(target)), *_copies(0, head)]
    return b"".join([*parts, *(bytes([len(part)]) + part for part in inserts), *_copies(len(base) - tail, tail)])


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

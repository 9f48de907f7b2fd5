"""Packs in which each version of a file or folder is a delta against its neighbour.

dulwich's own packer either makes no deltas or takes minutes to find them.
"""

import hashlib
import os
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from gitmem.disk.batch import Batch
from gitmem.disk.files import StrPath, replace_file
from gitmem.disk.syncing import sync_file, sync_folder
from gitmem.errors import StoreError
from gitmem.model.diff import common_ends

TYPE_NUMBERS = {"commit": 1, "tree": 2, "blob": 3, "tag": 4}

OFFSET_DELTA, NAMED_DELTA = 6, 7
INDEX_START = b"\xfftOc\0\0\0\2"
INDEX_NAMES = 8 + 256 * 4  # where its sorted ids begin

_FAR = 1 << 31  # an index keeps offsets from here on in a table of their own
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


def write_pack(stem: str, count: int, content: Iterable[PackRecord]) -> str:
    """Durably write `<stem>.pack` and `<stem>.idx`, and return the name for `install_pack`."""
    with open(f"{stem}.pack", "xb") as pack, open(f"{stem}.idx", "xb") as index_file:
        name, index = encode_pack(count, content, pack.write)
        index_file.write(index)
        for file in (pack, index_file):
            file.flush()
            sync_file(file.fileno())
    return name


def encode_pack(
    count: int, content: Iterable[PackRecord], out: Callable[[bytes], object], is_hurried: bool = False
) -> tuple[str, bytes]:
    """Give the pack to `out`, piece by piece, and return its name and its index.

    One that `is_hurried` is compressed less, and stays so until a compaction writes it again.
    """
    out(start := b"PACK" + (2).to_bytes(4) + count.to_bytes(4))
    digest, position = hashlib.sha1(start, usedforsecurity=False), len(start)
    offsets: dict[str, int] = {}
    entries = []
    for name, kind, data, base in content:
        # The type shares its byte with the size's lowest four bits.
        size, number = len(data), OFFSET_DELTA if base else TYPE_NUMBERS[kind]
        chunk = _varint(size >> 4 << 7 | number << 4 | size & 0xF)
        chunk += _distance(position - offsets[base]) if base else b""
        # A tree is mostly hashes, which hardly shrink. `Trees._spliced` has the time that this saves.
        chunk += zlib.compress(data, (0 if kind == "tree" else 1) if is_hurried else zlib.Z_DEFAULT_COMPRESSION)
        out(chunk)
        digest.update(chunk)
        entries.append((bytes.fromhex(name), zlib.crc32(chunk), position))
        offsets[name], position = position, position + len(chunk)
    out(digest.digest())
    return f"pack-{digest.hexdigest()}", _index(sorted(entries), digest.digest())


def _distance(number: int) -> bytes:
    encoded = bytearray([number & 0x7F])
    while number := number >> 7:
        number -= 1
        encoded.append(number & 0x7F | 0x80)
    return bytes(reversed(encoded))


def _index(entries: list[tuple[bytes, int, int]], checksum: bytes) -> bytes:
    """Encode an index of version 2 from each object's id, CRC and offset, in order of id."""
    counts, near, far = [0] * 256, [], list[int]()
    for name, _, offset in entries:
        counts[name[0]] += 1
        near.append(offset if offset < _FAR else 1 << 31 | len(far))
        if offset >= _FAR:
            far.append(offset)
    parts = [INDEX_START, struct.pack(">256I", *accumulate(counts)), *(entry[0] for entry in entries)]
    parts.append(struct.pack(f">{2 * len(entries)}I{len(far)}Q", *(entry[1] for entry in entries), *near, *far))
    index = b"".join([*parts, checksum])
    return index + hashlib.sha1(index, usedforsecurity=False).digest()


def pack_size(index: Path) -> int | None:
    """Count a pack's objects from its index. Return None unless that is of version 2, as git makes them."""
    with open(index, "rb") as file:
        start = file.read(INDEX_NAMES)
    return int.from_bytes(start[-4:]) if start.startswith(INDEX_START) else None


def is_sound_pack(path: Path) -> bool:
    """Say whether a pack or an index matches the checksum that it ends in."""
    digest, left = hashlib.sha1(usedforsecurity=False), path.stat().st_size - 20
    with open(path, "rb") as file:
        while left > 0 and (chunk := file.read(min(left, 1 << 20))):
            digest.update(chunk)
            left -= len(chunk)
        return file.read() == digest.digest()


def pack_contents(pack: Path) -> list[str]:
    """List a pack's ids in the pack's own order, which is the quickest to read."""
    if not is_sound_pack(path := pack.with_suffix(".idx")):
        raise StoreError(f"{path} is damaged.", "`gitmem doctor --fix` makes it again.")
    index = path.read_bytes()
    count = int.from_bytes(index[INDEX_NAMES - 4 : INDEX_NAMES])
    names = (index[at : at + 20].hex() for at in range(INDEX_NAMES, INDEX_NAMES + 20 * count, 20))
    offsets = struct.unpack_from(f">{count}I", index, INDEX_NAMES + 24 * count)
    return [name for _, name in sorted(zip(offsets, names, strict=True))]


def index_of(pack: Path) -> bytes:
    """Work out the index of a sound pack from the pack alone."""
    from dulwich.object_format import DEFAULT_OBJECT_FORMAT
    from dulwich.pack import PackData

    with closing(PackData(pack, DEFAULT_OBJECT_FORMAT)) as data:
        entries = [(bytes(name), crc or 0, offset) for name, offset, crc in data.sorted_entries()]
        return _index(entries, data.get_stored_checksum())


def mark_pack(staged: str, stem: str, until: Batch) -> None:
    """Keep `git repack -ad`, which drops whatever no ref leads to, away from the pack that is about to be `stem`.

    The mark is a second name of the pack, which is quicker to make than a file.
    """
    until.link_meanwhile(staged, f"{stem}.keep")


def is_our_mark(keep: Path) -> bool:
    with open(keep, "rb") as file:
        return file.read(4) == b"PACK"


@contextmanager
def unless_present(target: str) -> Iterator[None]:
    """Ignore Windows' refusal to replace a read-only or open file. An object's or a pack's name fixes its content."""
    try:
        yield
    except PermissionError:
        if not os.path.exists(target):
            raise


def install_pack(stem: str, name: str, folder: StrPath, marked_until: Batch | None = None) -> None:
    os.makedirs(folder, exist_ok=True)
    if marked_until:
        mark_pack(f"{stem}.pack", os.path.join(folder, name), marked_until)
    # Readers find a pack through its index, so that comes second.
    for suffix in (".pack", ".idx"):
        with unless_present(target := os.path.join(folder, name + suffix)):
            replace_file(stem + suffix, target)
        sync_folder(folder)

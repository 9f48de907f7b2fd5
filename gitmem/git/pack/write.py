"""Writing packs and their indexes with dulwich, and making them durable.

dulwich's own store would sync no folder, and leaves lock files behind when it is killed. Each function
imports dulwich itself, as commands and hooks that only read load this module too.
"""

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import closing
from io import BytesIO
from pathlib import Path

from gitmem.disk.batch import Batch
from gitmem.disk.files import StrPath, replace_file
from gitmem.disk.syncing import sync_file, sync_folder
from gitmem.errors import StoreError
from gitmem.git.pack.deltas import PackRecord
from gitmem.git.pack.read import TYPE_NUMBERS

# zlib's levels. A tree is mostly hashes, which hardly shrink. `Trees._spliced` has the time that this saves.
_HURRIED_LEVELS = {"tree": 0, "blob": 1, "commit": 1, "tag": 1}
_USUAL_LEVEL = -1


def write_pack(stem: str, count: int, content: Iterable[PackRecord]) -> None:
    """Durably write `<stem>.pack` and `<stem>.idx`, for `install_pack`."""
    with open(f"{stem}.pack", "xb") as pack, open(f"{stem}.idx", "xb") as index_file:
        index_file.write(encode_pack(count, content, pack.write))
        for file in (pack, index_file):
            file.flush()
            sync_file(file.fileno())


def encode_pack(
    count: int, content: Iterable[PackRecord], out: Callable[[bytes], object], is_hurried: bool = False
) -> bytes:
    """Give the pack to `out`, piece by piece, and return its index.

    One that `is_hurried` is compressed less, and stays so until a compaction writes it again.
    """
    from dulwich.object_format import SHA1
    from dulwich.pack import OFS_DELTA, pack_header_chunks, write_pack_object

    digest, position = SHA1.new_hash(), 0

    def write(chunk: bytes) -> int:
        nonlocal position
        out(chunk)
        digest.update(chunk)
        position += len(chunk)
        return len(chunk)

    write(b"".join(pack_header_chunks(count)))
    offsets: dict[str, int] = {}
    entries = []
    for name, kind, data, base in content:
        offsets[name] = position
        level = _HURRIED_LEVELS[kind] if is_hurried else _USUAL_LEVEL
        if base:
            crc = write_pack_object(write, OFS_DELTA, (position - offsets[base], [data]), SHA1, compression_level=level)
        else:
            crc = write_pack_object(write, TYPE_NUMBERS[kind], [data], SHA1, compression_level=level)
        entries.append((bytes.fromhex(name), offsets[name], crc))
    out(digest.digest())
    return _index(sorted(entries), digest.digest())


def _index(entries: Iterable[tuple[bytes, int, int | None]], checksum: bytes) -> bytes:
    from dulwich.pack import write_pack_index_v2

    write_pack_index_v2(index := BytesIO(), entries, checksum)
    return index.getvalue()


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
    from dulwich.object_format import SHA1
    from dulwich.pack import load_pack_index

    if not is_sound_pack(path := pack.with_suffix(".idx")):
        raise StoreError(f"{path} is damaged.", "`gitmem doctor --fix` makes it again.")
    with closing(load_pack_index(path, SHA1)) as index:
        return [name.hex() for name, _, _ in sorted(index.iterentries(), key=lambda entry: entry[1])]


def index_of(pack: Path) -> bytes:
    """Work out the index of a sound pack from the pack alone."""
    from dulwich.object_format import SHA1
    from dulwich.pack import PackData

    with closing(PackData(pack, SHA1)) as data:
        return _index(data.sorted_entries(), data.get_stored_checksum())


def mark_pack(staged: str, folder: StrPath, until: Batch) -> str:
    """Choose a new pack's path without its suffix, and keep `git repack -ad` away from it until the batch ends.

    The name is random. A write that starts again makes the same pack, and a repack that has listed the first try's name
    deletes it whatever marks it since. The mark is a second name of the pack, which is quicker to make than a file.
    """
    stem = os.path.join(folder, f"pack-{os.urandom(20).hex()}")
    until.link_meanwhile(staged, f"{stem}.keep")
    return stem


def is_our_mark(keep: Path) -> bool:
    with open(keep, "rb") as file:
        return file.read(4) == b"PACK"


def install_pack(stem: str, folder: StrPath, marked_until: Batch) -> Path:
    """Move what `write_pack` wrote into the folder of packs, and return the pack's path."""
    os.makedirs(folder, exist_ok=True)
    installed = mark_pack(f"{stem}.pack", folder, marked_until)
    # Readers find a pack through its index, so that comes second.
    for suffix in (".pack", ".idx"):
        replace_file(stem + suffix, installed + suffix)
        sync_folder(folder)
    return Path(f"{installed}.pack")

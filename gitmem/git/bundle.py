"""Git's bundle file: a list of refs, and a pack with all that they lead to."""

import os
import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from gitmem.disk.files import replace_file
from gitmem.disk.syncing import sync_file, sync_folder
from gitmem.errors import BadInput
from gitmem.git import compaction
from gitmem.git.pack.deltas import pack_records
from gitmem.git.pack.write import encode_pack
from gitmem.git.repository import Repository

_SIGNATURES = (b"# v2 git bundle\n", b"# v3 git bundle\n")
_LONGEST_LINE = 4096


def is_bundle(path: str | Path) -> bool:
    with suppress(OSError, ValueError):  # what cannot be read is no bundle
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.readline(_LONGEST_LINE) in _SIGNATURES
    return False


def write_bundle(repo: Repository, refs: Mapping[str, str], target: Path) -> None:
    """Write a bundle that only its owner can read. It takes the target's place once it is whole and on disk.

    Every object is checked against its id on the way. dulwich's writer would hold them all in memory.
    """
    items = compaction.reachable(repo, refs.values())
    descriptor, unfinished = tempfile.mkstemp(prefix=f".{target.name[:50]}-", dir=target.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(_SIGNATURES[0] + "".join(f"{name} {ref}\n" for ref, name in refs.items()).encode() + b"\n")
            encode_pack(
                len(items), pack_records(items, lambda name: repo.objects.verified(items[name].kind, name)), file.write
            )
            file.flush()
            sync_file(descriptor)
        replace_file(unfinished, target)
    finally:
        Path(unfinished).unlink(missing_ok=True)
    sync_folder(target.parent, durable=True)


def read_refs(file: BinaryIO) -> dict[bytes, bytes]:
    """Read a bundle's refs, and leave the file at the start of its pack."""
    refs = {}
    file.readline(_LONGEST_LINE)
    while (line := file.readline(_LONGEST_LINE)) != b"\n":
        if found := re.fullmatch(rb"([0-9a-f]{40,64}) (.+)\n", line):
            refs[found[2]] = found[1]
        elif not line.startswith((b"@", b"-")):  # a capability, or a commit that the reader must have
            raise BadInput("The bundle's list of refs is damaged.", "Use another backup.")
    return refs

"""A scope's `.gitmem` file: its format version, the files it has imported, and whether it is deleted.

It is tracked, so it reaches every replica. Reverts and restores leave the imports alone.
"""

from dataclasses import dataclass
from functools import lru_cache

from gitmem.errors import StoreError

PATH = ".gitmem"
FORMAT = 1


@dataclass(frozen=True, slots=True)
class Manifest:
    imported: frozenset[str] = frozenset()  # a hash of each file's memory
    others: tuple[str, ...] = ()  # lines that a later release may add within this format
    deleted: str = ""  # the scope's own name, so that a fork's mark means nothing in a scope that merges it


def render(manifest: Manifest) -> bytes:
    imports = (f"imported: {digest}" for digest in sorted(manifest.imported))
    deleted = [f"deleted: {manifest.deleted}"] if manifest.deleted else []
    return "\n".join([f"format: {FORMAT}", *imports, *deleted, *manifest.others, ""]).encode()


@lru_cache(8)
def parse(data: bytes) -> Manifest:
    imported, others, deleted = set(), [], ""
    for line in data.decode("utf-8-sig", errors="replace").splitlines():
        key, _, value = line.partition(":")
        if key == "format":
            if value.strip() != str(FORMAT):
                raise StoreError(
                    f"This scope is in format {value.strip()[:20]!r}; this gitmem reads format {FORMAT}.",
                    "Please upgrade gitmem. Nothing was changed.",
                )
        elif key == "imported" and value.split():
            imported.add(value.split()[0])
        elif key == "deleted":
            deleted = value.strip()
        elif line.strip():
            others.append(line)
    return Manifest(frozenset(imported), tuple(others), deleted)

"""A scope's `.gitmem` file: its format version, the files it has imported, whose it is, and whether it is deleted.

It is tracked, so it reaches every replica. Reverts and restores leave the imports alone.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

from gitmem.errors import StoreError

PATH = ".gitmem"
FORMAT = 3  # the one that gitmem writes; it reads all earlier ones


@dataclass(frozen=True, slots=True)
class Manifest:
    imported: frozenset[str] = frozenset()  # a hash of each file's memory
    others: tuple[str, ...] = ()  # lines that a later release may add within this format
    deleted: str = ""  # the scope's own name, so that a fork's mark means nothing in a scope that merges it
    format: int = FORMAT

    def projects(self, scope: str) -> set[str]:
        """Return a digest of each project that has this scope. A line names its scope, so a fork's says nothing."""
        lines = (line.split() for line in self.others)
        return {words[1] for words in lines if len(words) == 3 and (words[0], words[2]) == ("project:", scope)}

    def with_projects(self, scope: str, added: set[str], dropped: set[str]) -> "Manifest":
        had = self.projects(scope)
        gone = {f"project: {digest} {scope}" for digest in dropped - added}
        new = (f"project: {digest} {scope}" for digest in sorted(added - had))
        return replace(self, others=(*(line for line in self.others if line not in gone), *new))


def render(manifest: Manifest) -> bytes:
    imports = (f"imported: {digest}" for digest in sorted(manifest.imported))
    deleted = [f"deleted: {manifest.deleted}"] if manifest.deleted else []
    return "\n".join([f"format: {manifest.format}", *imports, *deleted, *manifest.others, ""]).encode()


@lru_cache(8)
def parse(data: bytes) -> Manifest:
    imported, others, deleted, version = set(), [], "", 1
    for line in data.decode("utf-8-sig", errors="replace").splitlines():
        key, _, value = line.partition(":")
        if key == "format":
            if value.strip() not in map(str, range(1, FORMAT + 1)):
                raise StoreError(
                    f"This scope is in format {value.strip()[:20]!r}; this gitmem reads up to format {FORMAT}.",
                    "Please upgrade gitmem. Nothing was changed.",
                )
            version = int(value)
        elif key == "imported" and value.split():
            imported.add(value.split()[0])
        elif key == "deleted":
            deleted = value.strip()
        elif line.strip():
            others.append(line)
    return Manifest(frozenset(imported), tuple(others), deleted, version)

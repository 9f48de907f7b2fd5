"""A scope's `.gitmem` file: its format version, the files it has imported, whose it is, and whether it is deleted.

It is tracked, so it reaches every replica. Reverts and restores leave the imports alone.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from gitmem.errors import StoreError
from gitmem.model.entity import Entity

PATH = ".gitmem"
NEWEST_FORMAT = 2


@dataclass(frozen=True, slots=True)
class Manifest:
    imported: frozenset[str] = frozenset()  # a hash of each file's memory
    others: tuple[str, ...] = ()  # lines that a later release may add within this format
    deleted: str = ""  # the scope's own name, so that a fork's mark means nothing in a scope that merges it
    format: int = 1  # it rises with the first mark that needs it, and never falls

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
            if value.strip() not in map(str, range(1, NEWEST_FORMAT + 1)):
                raise StoreError(
                    f"This scope is in format {value.strip()[:20]!r}; this gitmem reads up to format {NEWEST_FORMAT}.",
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


def format_needed(before: Iterable[Entity], after: Iterable[Entity]) -> int:
    """Return 2 if the change brings a mark that format 1 lacks, which an older reader would take for text."""

    def new_marks(entities: Iterable[Entity]) -> Counter[object]:
        facts = (fact for entity in entities for fact in entity.facts)
        return Counter((fact.until, fact.unknown_marks) for fact in facts if fact.until or fact.unknown_marks)

    return 2 if (marks := new_marks(after)) and marks - new_marks(before) else 1

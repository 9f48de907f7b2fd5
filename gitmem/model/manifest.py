"""A scope's `.gitmem` file: its format version and the files it has imported.

It is tracked, so it reaches every replica. Reverts and restores leave it alone.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

from gitmem.errors import StoreError

PATH = ".gitmem"
FORMAT = 1


class Imported(NamedTuple):
    """Both fields are hashes, so that a shared scope shows nobody's folder names."""

    content: str
    # Where the file was, if a server took it at first start. Empty after the import command.
    location: str = ""


@dataclass(frozen=True, slots=True)
class Manifest:
    imported: frozenset[Imported] = frozenset()
    # Lines that a later release may add within this format.
    others: tuple[str, ...] = ()

    def with_import(self, imported: Imported) -> "Manifest":
        return replace(self, imported=self.imported | {imported})


def render(manifest: Manifest) -> bytes:
    imports = (f"imported: {entry.content} {entry.location}".rstrip() for entry in sorted(manifest.imported))
    return "\n".join([f"format: {FORMAT}", *imports, *manifest.others, ""]).encode()


def parse(data: bytes) -> Manifest:
    imported, others = set(), []
    for line in data.decode("utf-8-sig", errors="replace").splitlines():
        key, _, value = line.partition(":")
        if key == "format":
            if value.strip() != str(FORMAT):
                raise StoreError(
                    f"This scope is in format {value.strip()[:20]!r}; this gitmem reads format {FORMAT}.",
                    "Please upgrade gitmem. Nothing was changed.",
                )
        elif key == "imported" and value.split():
            imported.add(Imported(*value.split()[:2]))
        elif line.strip():
            others.append(line)
    return Manifest(frozenset(imported), tuple(others))

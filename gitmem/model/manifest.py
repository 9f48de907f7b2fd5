"""A scope's `.gitmem` file: its format version and the files it has imported.

It is tracked, so it reaches every replica. Reverts and restores leave it alone.
"""

from dataclasses import dataclass, replace

from gitmem.errors import StoreError

PATH = ".gitmem"
FORMAT = 1


@dataclass(frozen=True, slots=True)
class Manifest:
    imported: frozenset[str] = frozenset()  # a hash of each file's memory
    others: tuple[str, ...] = ()  # lines that a later release may add within this format

    def with_import(self, digest: str) -> "Manifest":
        return replace(self, imported=self.imported | {digest})


def render(manifest: Manifest) -> bytes:
    imports = (f"imported: {digest}" for digest in sorted(manifest.imported))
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
            imported.add(value.split()[0])
        elif line.strip():
            others.append(line)
    return Manifest(frozenset(imported), tuple(others))

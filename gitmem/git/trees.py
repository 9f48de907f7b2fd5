"""Looking into trees, comparing them and changing them, at a cost that follows the change."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from gitmem.git.objects import NewObjects

_FOLDER = b"40000"
PLAIN_FILE = 0o100644
_ENTRY = re.compile(rb"0?([0-7]+) ([^\0]+)\0(.{20})", re.DOTALL)

_Entries = dict[bytes, tuple[bytes, bytes]]  # name -> (mode, binary id)


class Blob(NamedTuple):
    id: str
    mode: int = PLAIN_FILE

    @property
    def is_file(self) -> bool:
        """Not a symbolic link or a submodule."""
        return self.mode >> 12 == 0o10

    @property
    def kind(self) -> str | None:
        """That of its object. A submodule has none here."""
        return {0o04: "tree", 0o16: None}.get(self.mode >> 12, "blob")


class Difference(NamedTuple):
    path: str
    old: Blob | None
    new: Blob | None


def encode_path(path: str) -> bytes:
    return path.encode(errors="surrogateescape")


def _decode(name: bytes) -> str:
    return name.decode(errors="surrogateescape")


def _blob(entry: tuple[bytes, bytes] | None) -> Blob | None:
    return Blob(entry[1].hex(), int(entry[0], 8)) if entry and entry[0] != _FOLDER else None


def _subtree(entry: tuple[bytes, bytes] | None) -> str | None:
    return entry[1].hex() if entry and entry[0] == _FOLDER else None


class Trees:
    """A tree is given by its id; None is the empty tree."""

    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._read = read
        self._entries = lru_cache(256)(self._parse)

    def _parse(self, tree: str | None) -> _Entries:
        found = _ENTRY.findall(self._read(tree)) if tree else []
        return {name: (mode, target) for mode, name, target in found}

    def _folder(self, tree: str | None, folder: str) -> str | None:
        for name in encode_path(folder).split(b"/") if folder else ():
            tree = _subtree(self._entries(tree).get(name))
        return tree

    def find(self, tree: str | None, path: str) -> Blob | None:
        folder, _, name = path.rpartition("/")
        return _blob(self._entries(self._folder(tree, folder)).get(encode_path(name)))

    def files(self, tree: str | None, folder: str = "") -> Iterator[tuple[str, Blob]]:
        """Every regular file under the folder."""
        found = self.diff(None, self._folder(tree, folder), f"{folder}/" if folder else "")
        return ((path, blob) for path, _, blob in found if blob and blob.is_file)

    def listing(self, tree: str | None, folder: str) -> dict[str, bool]:
        """Each entry's name, and whether it is a folder."""
        return {_decode(name): mode == _FOLDER for name, (mode, _) in self._entries(self._folder(tree, folder)).items()}

    def shared_listing(self, one: str | None, other: str | None, folder: str) -> dict[str, bool]:
        """The listing that would be left if every file that differs between the trees were removed."""
        shared = self._shared(self._folder(one, folder), self._folder(other, folder))
        return {_decode(name): is_folder for name, is_folder in shared}

    def _shared(self, one: str | None, other: str | None) -> Iterator[tuple[bytes, bool]]:
        theirs = self._entries(other)
        for name, entry in self._entries(one).items() if other else ():
            if entry == theirs.get(name) or any(self._shared(_subtree(entry), _subtree(theirs.get(name)))):
                yield name, entry[0] == _FOLDER

    def is_well_formed(self, tree: str) -> bool:
        """No name is repeated or has a slash, and no byte belongs to no entry."""
        data, entries = self._read(tree), self._entries(tree)
        rest, count = _ENTRY.subn(b"", data)
        return not rest and count == len(entries) and b"/" not in b"".join(entries)

    def introduced(self, tree: str, parents: Sequence[str | None], path: str = "") -> Iterator[tuple[str, Blob]]:
        """The tree and all under it, folders too, but for what one of the parents has at the same path."""
        if tree in parents:
            return
        yield path, Blob(tree, int(_FOLDER, 8))
        olds = [self._entries(parent) for parent in parents]
        for name, entry in sorted(set(self._entries(tree).items()).difference(*(old.items() for old in olds))):
            inner = f"{path}/{_decode(name)}" if path else _decode(name)
            if subtree := _subtree(entry):
                yield from self.introduced(subtree, [_subtree(old.get(name)) for old in olds], inner)
            else:
                yield inner, Blob(entry[1].hex(), int(entry[0], 8))

    def diff(self, old: str | None, new: str | None, prefix: str = "") -> Iterator[Difference]:
        if old == new:
            return
        before, after = self._entries(old), self._entries(new)
        for name in sorted({name for name, _ in before.items() ^ after.items()}):
            was, now, path = before.get(name), after.get(name), prefix + _decode(name)
            if _blob(was) != _blob(now):
                yield Difference(path, _blob(was), _blob(now))
            yield from self.diff(_subtree(was), _subtree(now), f"{path}/")

    def update(self, tree: str | None, blobs: Mapping[str, Blob | None], new: NewObjects) -> str:
        """The tree with each path set to a blob, or removed by None. Adds the trees it makes to `new`."""
        changes = {encode_path(path): blob for path, blob in blobs.items()}
        return self._update(tree, changes, new) or new.add("tree", b"")

    def _update(self, tree: str | None, changes: dict[bytes, Blob | None], new: NewObjects) -> str | None:
        before = self._entries(tree)
        entries = dict(before)
        below: dict[bytes, dict[bytes, Blob | None]] = {}
        for path, blob in changes.items():
            name, slash, rest = path.partition(b"/")
            if slash:
                below.setdefault(name, {})[rest] = blob
            elif blob:
                entries[name] = (b"%o" % blob.mode, bytes.fromhex(blob.id))
            else:
                entries.pop(name, None)
        for name, inner in below.items():
            if subtree := self._update(_subtree(before.get(name)), inner, new):
                entries[name] = (_FOLDER, bytes.fromhex(subtree))
            elif _subtree(entries.get(name)):
                del entries[name]
        if not entries:
            return None
        # Git sorts a folder as if its name ended in a slash.
        ordered = sorted(entries.items(), key=lambda item: item[0] + b"/" if item[1][0] == _FOLDER else item[0])
        return new.add("tree", b"".join([b"%s %s\0%s" % (mode, name, target) for name, (mode, target) in ordered]))

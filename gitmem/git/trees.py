"""Looking into trees, comparing them and changing them, at a cost that follows the change."""

import re
from binascii import hexlify
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gitmem.git.objects import NewObjects
from gitmem.model.diff import common_ends
from gitmem.model.patterns import possessive

_FOLDER = b"40000"
PLAIN_FILE = 0o100644
_ENTRY = re.compile(rb"0?([0-7]+) ([^\0]+)\0(.{20})", re.DOTALL)

_WHOLE_ENTRIES = re.compile(possessive(r"[0-7]+ [^\0]+\0.{20}").encode(), re.DOTALL)
_MOST_PARSED = 512

_Entries = dict[bytes, tuple[bytes, bytes]]  # name -> (mode, binary id)


class Blob(NamedTuple):
    id: str
    mode: int = PLAIN_FILE

    @property
    def is_file(self) -> bool:
        """Say whether this is a regular file, rather than a symbolic link or a submodule."""
        return self.mode >> 12 == 0o10

    @property
    def kind(self) -> str | None:
        """Return the kind of the entry's object, or None for a submodule, whose object is elsewhere."""
        return {0o04: "tree", 0o16: None}.get(self.mode >> 12, "blob")


class Difference(NamedTuple):
    path: str
    old: Blob | None
    new: Blob | None


def encode_path(path: str) -> bytes:
    return path.encode(errors="surrogateescape")


def decode_path(name: bytes) -> str:
    return name.decode(errors="surrogateescape")


def _blob(entry: tuple[bytes, bytes] | None) -> Blob | None:
    return Blob(entry[1].hex(), int(entry[0], 8)) if entry and entry[0] != _FOLDER else None


def _subtree(entry: tuple[bytes, bytes] | None) -> str | None:
    return entry[1].hex() if entry and entry[0] == _FOLDER else None


def _parse(data: bytes) -> _Entries:
    return {name: (mode, target) for mode, name, target in _ENTRY.findall(data)}


def _boundary(data: bytes, start: int, limit: int) -> int:
    """Return where the last entry ends that lies whole between `start` and `limit`."""
    whole = _WHOLE_ENTRIES.match(data, start, limit)
    return whole.end() if whole else start


def _encode(entries: _Entries) -> bytes:
    from dulwich.objects import ObjectID, serialize_tree, sorted_tree_items  # which a reader has no use for

    items = {name: (int(mode, 8), ObjectID(hexlify(target))) for name, (mode, target) in entries.items()}
    return b"".join(serialize_tree(sorted_tree_items(items, False)))


class Trees:
    """Reads and makes trees. A tree is given by its id, and None is the empty tree."""

    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._read = read
        self._parsed: dict[str, _Entries] = {}

    def _entries(self, tree: str | None) -> _Entries:
        if tree is None:
            return {}
        return self._remember(tree, self._parsed.pop(tree, {}) or _parse(self._read(tree)))

    def _remember(self, tree: str, entries: _Entries) -> _Entries:
        if len(self._parsed) >= _MOST_PARSED:
            del self._parsed[next(iter(self._parsed))]
        self._parsed[tree] = entries
        return entries

    def _differing(self, old: str | None, new: str | None) -> tuple[_Entries, _Entries]:
        """Return both trees' entries, less those that they begin and end with alike."""
        # Parsing only what differs takes a walk of 300 commits, as in a compaction or a push, from 106 to 66 ms.
        if old is None or new is None:
            return self._entries(old), self._entries(new)
        one, other = self._read(old), self._read(new)
        head, tail = common_ends(one, other)
        start = _boundary(one, 0, head)
        ends = [_boundary(data, start, len(data) - tail) for data in (one, other)]
        while (rests := (len(one) - ends[0], len(other) - ends[1]))[0] != rests[1] or rests[0] > tail:
            side, data = (0, one) if rests[0] >= rests[1] else (1, other)
            ends[side] = entry.end() if (entry := _ENTRY.match(data, ends[side])) else len(data)
        return _parse(one[start : ends[0]]), _parse(other[start : ends[1]])

    def folder(self, tree: str | None, folder: str) -> str | None:
        if not folder:
            return tree
        for name in encode_path(folder).split(b"/"):
            tree = _subtree(self._entries(tree).get(name))
        return tree

    def find(self, tree: str | None, path: str) -> Blob | None:
        folder, _, name = path.rpartition("/")
        return _blob(self._entries(self.folder(tree, folder)).get(encode_path(name)))

    def files(self, tree: str | None) -> Iterator[tuple[str, Blob]]:
        """Yield every regular file."""
        return ((path, blob) for path, _, blob in self.diff(None, tree) if blob and blob.is_file)

    def listing(self, tree: str | None, folder: str) -> dict[str, bool]:
        """Map each name in the folder to whether it is a folder itself."""
        entries = self._entries(self.folder(tree, folder))
        return {decode_path(name): mode == _FOLDER for name, (mode, _) in entries.items()}

    def contents(self, tree: str | None) -> tuple[dict[bytes, bytes], dict[bytes, str | None]]:
        """Return each regular file's binary id and each folder's tree, by name."""
        found = _ENTRY.findall(self._read(tree)) if tree else []
        files = {name: target for mode, name, target in found if mode.startswith(b"10")}
        return files, {name: target.hex() for mode, name, target in found if mode == _FOLDER}

    def shared_listing(self, one: str | None, other: str | None, folder: str) -> dict[str, bool]:
        """Return the listing that would be left if every file that differs between the trees were removed."""
        shared = self._shared(self.folder(one, folder), self.folder(other, folder))
        return {decode_path(name): is_folder for name, is_folder in shared}

    def _shared(self, one: str | None, other: str | None) -> Iterator[tuple[bytes, bool]]:
        if other is None:
            return
        theirs = self._entries(other)
        for name, entry in self._entries(one).items():
            if entry == theirs.get(name) or any(self._shared(_subtree(entry), _subtree(theirs.get(name)))):
                yield name, entry[0] == _FOLDER

    def is_well_formed(self, tree: str) -> bool:
        """Say whether no name is repeated or has a slash, and every byte belongs to an entry."""
        data, entries = self._read(tree), self._entries(tree)
        rest, count = _ENTRY.subn(b"", data)
        return not rest and count == len(entries) and b"/" not in b"".join(entries)

    def introduced(self, tree: str, parents: Sequence[str | None], path: str = "") -> Iterator[tuple[str, Blob]]:
        """Yield the tree and all under it, folders too, but for what one of the parents has at the same path."""
        if tree in parents:
            return
        yield path, Blob(tree, int(_FOLDER, 8))
        first, entries = self._differing(parents[0] if parents else None, tree)
        olds = [first, *map(self._entries, parents[1:])]
        for name, entry in sorted(set(entries.items()).difference(*(old.items() for old in olds))):
            inner = f"{path}/{decode_path(name)}" if path else decode_path(name)
            if subtree := _subtree(entry):
                yield from self.introduced(subtree, [_subtree(old.get(name)) for old in olds], inner)
            else:
                yield inner, Blob(entry[1].hex(), int(entry[0], 8))

    def diff(self, old: str | None, new: str | None, prefix: str = "") -> Iterator[Difference]:
        if old == new:
            return
        before, after = self._differing(old, new)
        for name in sorted({name for name, _ in before.items() ^ after.items()}):
            was, now, path = before.get(name), after.get(name), prefix + decode_path(name)
            old_blob, new_blob = _blob(was), _blob(now)
            if old_blob != new_blob:
                yield Difference(path, old_blob, new_blob)
            if (was and not old_blob) or (now and not new_blob):
                yield from self.diff(_subtree(was), _subtree(now), f"{path}/")

    def update(self, tree: str | None, blobs: Mapping[str, Blob | None], new: NewObjects) -> str:
        """Return the tree with each path set to a blob, or removed by None. The trees that this makes go in `new`."""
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
        touched = {path.partition(b"/")[0] for path in changes}
        made = new.add("tree", self._spliced(tree, before, entries, touched) or _encode(entries))
        self._remember(made, entries)
        return made

    def _spliced(self, tree: str | None, before: _Entries, after: _Entries, touched: set[bytes]) -> bytes | None:
        """Return the tree's new bytes, if a single entry's id is all that changes."""
        # With `is_hurried` in `encode_pack`, this saves 0.6 ms of CPU time, where a write takes 5.2 ms.
        if not tree or len(touched) != 1:
            return None
        (name,) = touched
        if name not in before or name not in after or before[name][0] != after[name][0]:
            return None
        data, old = self._read(tree), _encode({name: before[name]})
        return data.replace(old, _encode({name: after[name]})) if data.count(old) == 1 else None

"""What a project's history says of a path that its checkout lacks: when it was last there, and where it went."""

import stat
import weakref
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from itertools import islice, takewhile
from pathlib import Path
from posixpath import basename, splitext

from dulwich.diff_tree import CHANGE_ADD, tree_changes
from dulwich.errors import NotTreeError
from dulwich.object_store import iter_tree_contents, tree_lookup_path
from dulwich.objects import Commit, ObjectID
from dulwich.repo import Repo

from gitmem.git.checkouts.checkout import indexed

_MOST_COMMITS = 3000  # of the checked-out line
_SEARCHED_COMMITS = 50  # the latest are all looked at, and as many spread over the rest
_MOST_BRANCHES = 200
_SAME_FILE = 0.5  # the share of their lines that a file and its successor have in common
_MOST_SAMPLED = 3  # files of a folder
_MOST_LOOKED_UP = 5000  # files, for whether they are new
_MOST_COMPARED = 100  # new files, with one that is gone
_MOST_MOVES = 5  # of one path

Wanted = Callable[[bytes], bool]  # says whether a file's content has what is looked for


class CodeHistory:
    """Reads the line of first parents from HEAD. Its methods may raise any of `UNREADABLE`."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._repo = Repo(top)
        weakref.finalize(self, self._repo.close)
        self._trees_since = cache(self._read_trees_since)
        self._changed = cache(self._read_changed)
        self._lines = lru_cache(_MOST_COMPARED)(self._read_lines)
        self._object = cache(self._repo.object_store.__getitem__)

    def commits_without(self, path: str, since: str, wanted: Wanted | None = None) -> int | None:
        """Count the commits since the line last had the path, or return None if it has not since `since` left it."""
        return self._last_with(path, self._trees_since(since), wanted)

    def branch_with(self, path: str, wanted: Wanted | None = None) -> str:
        """Name a branch that has the path, or return nothing."""
        for prefix in (b"refs/heads/", b"refs/remotes/"):
            for name, tip in islice(sorted(self._repo.refs.as_dict(prefix).items()), _MOST_BRANCHES):  # type: ignore[arg-type]
                if any(self._has(commit.tree, path, wanted) for commit in islice(self._line(tip), 1)):
                    return name.decode(errors="replace")
        return ""

    def moved_to(self, path: str, since: str) -> str:
        """Return where git's renames, committed or staged, have taken a file or a folder, or nothing."""
        trees = self._trees_since(since)
        for _ in range(_MOST_MOVES):
            if (last := self._last_with(path, trees)) is None:
                return ""
            path = self._successor(path, trees[last], trees[last - 1] if last else None)
            if not path or (self._top / path).exists():
                return path
        return ""

    def _line(self, name: bytes) -> Iterator[Commit]:
        with suppress(KeyError, ValueError):  # there is no such commit, or a shallow clone ends here
            commit = self._repo[name]
            while isinstance(commit, Commit):
                yield commit
                if not commit.parents:
                    return
                commit = self._object(commit.parents[0])

    def _read_trees_since(self, since: str) -> list[ObjectID]:
        """List the trees from HEAD's back to that of the commit where the line meets that of `since`."""
        older = {commit.id for commit in islice(self._line(since.encode()), _SEARCHED_COMMITS)} if since else set()
        newer = list(takewhile(lambda commit: commit.id not in older, islice(self._line(b"HEAD"), _MOST_COMMITS)))
        return [commit.tree for commit in islice(self._line(b"HEAD"), len(newer) + 1)]

    def _last_with(self, path: str, trees: list[ObjectID], wanted: Wanted | None = None) -> int | None:
        def has(number: int) -> bool:
            return self._has(trees[number], path, wanted)

        spread = range(0, len(trees), len(trees) // _SEARCHED_COMMITS + 1)
        numbers = sorted({*range(min(_SEARCHED_COMMITS, len(trees))), *spread, *range(len(trees))[-1:]})
        found = next(filter(has, numbers), None)
        return None if found is None else bisect_left(range(found), True, key=has)

    def _has(self, tree: ObjectID, path: str, wanted: Wanted | None) -> bool:
        try:
            mode, name = tree_lookup_path(self._object, tree, path.encode())
        except (KeyError, NotTreeError):
            return False
        return wanted is None or (stat.S_ISREG(mode) and wanted(self._object(name).as_raw_string()))

    def _successor(self, path: str, old: ObjectID, new: ObjectID | None) -> str:
        """Return where a file or a folder went between two trees, of which None is what is staged."""
        mode, name = tree_lookup_path(self._object, old, path.encode())
        if not stat.S_ISDIR(mode):
            return self._likest(path, name, old, new)
        inside = islice(iter_tree_contents(self._repo.object_store, name), _MOST_SAMPLED)
        files = {f"/{one.path.decode(errors='replace')}": one.sha for one in inside if one.path and one.sha}
        moved = {inner: self._likest(path + inner, blob, old, new) for inner, blob in files.items()}
        places = Counter(now.removesuffix(inner) for inner, now in moved.items() if now.endswith(inner))
        return next((place for place, _ in places.most_common(1)), "")

    def _likest(self, path: str, blob: ObjectID, old: ObjectID, new: ObjectID | None) -> str:
        """Find the new file with half of a file's lines, as git does. dulwich's search takes seconds for a folder."""

        def nearness(other: str) -> tuple[bool, ...]:
            return files[other] == blob, basename(other) == basename(path), splitext(other)[1] == splitext(path)[1]

        files = self._changed(old, new)
        near = sorted(files, key=nearness, reverse=True)
        added = (other for other in islice(near, _MOST_LOOKED_UP) if not self._has(old, other, None))
        ours = self._lines(blob)
        for other in islice(added, _MOST_COMPARED):
            theirs = self._lines(files[other])
            if len(ours & theirs) >= _SAME_FILE * max(len(ours), len(theirs)):
                return other
        return ""

    def _read_changed(self, old: ObjectID, new: ObjectID | None) -> dict[str, ObjectID]:
        """Map each file that may be new to its blob."""
        if new is None:
            staged = indexed(self._repo, self._repo.index_path())
            return {path: ObjectID(blob.id.encode()) for path, blob, _ in staged if blob.is_file}
        added = (one.new for one in tree_changes(self._repo.object_store, old, new) if one.type == CHANGE_ADD)
        return {one.path.decode(errors="replace"): one.sha for one in added if one and stat.S_ISREG(one.mode)}

    def _read_lines(self, blob: ObjectID) -> frozenset[bytes]:
        return frozenset(map(bytes.strip, self._repo.object_store.get_raw(blob)[1].splitlines())) - {b""}

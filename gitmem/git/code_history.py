"""What a project's history says of a path that its checkout lacks: when it was last there, and where it went."""

import stat
import weakref
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice, takewhile
from pathlib import Path

from dulwich.diff_tree import CHANGE_RENAME, RenameDetector
from dulwich.errors import NotTreeError
from dulwich.index import commit_tree
from dulwich.object_store import MemoryObjectStore, OverlayObjectStore, tree_lookup_path
from dulwich.objects import Commit, ObjectID
from dulwich.repo import Repo

from gitmem.git.checkout import indexed

_MOST_COMMITS = 3000  # of the checked-out line
_SEARCHED_COMMITS = 50  # the latest are all looked at, and as many spread over the rest
_MOST_BRANCHES = 200
_MOST_MOVES = 5  # of one path

Wanted = Callable[[bytes], bool]  # says whether a file's content has what is looked for


class CodeHistory:
    """Reads the line of first parents from HEAD. Its methods may raise any of `UNREADABLE`."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._repo = Repo(top)
        weakref.finalize(self, self._repo.close)
        self._trees_since = cache(self._read_trees_since)
        self._renames = cache(self._read_renames)
        self._object = cache(self._repo.object_store.__getitem__)

    def had(self, path: str, since: str, wanted: Wanted | None = None) -> bool:
        """Say whether the checked-out history has had the path, in or after the commit that `since` grew from."""
        return self._last_with(path, self._trees_since(since), wanted) is not None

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
            renames = self._renames(trees[last], trees[last - 1] if last else None)
            path = renames.get(path) or _new_folder(path, renames)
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

    def _read_renames(self, old: ObjectID, new: ObjectID | None) -> dict[str, str]:
        """Map old paths to new ones between two trees, of which None is what is staged."""
        added = MemoryObjectStore()
        objects = OverlayObjectStore([added, self._repo.object_store], added)
        if new is None:
            files = indexed(self._repo, self._repo.index_path())
            new = commit_tree(objects, ((path.encode(), ObjectID(one.id.encode()), one.mode) for path, one, _ in files))
        changes = RenameDetector(objects).changes_with_renames(old, new)
        renames = ((one.old.path, one.new.path) for one in changes if one.type == CHANGE_RENAME and one.old and one.new)
        return {was.decode(errors="replace"): now.decode(errors="replace") for was, now in renames}


def _new_folder(folder: str, renames: dict[str, str]) -> str:
    """Return the folder that most of this one's files went to."""
    moved = ((old.removeprefix(folder), new) for old, new in renames.items() if old.startswith(f"{folder}/"))
    places = Counter(new.removesuffix(inner) for inner, new in moved if new.endswith(inner))
    return next((place for place, _ in places.most_common(1)), "")

"""Names that a file system does not tell apart.

By default, Windows and macOS open `Bob.md` for `bob.md`, and macOS may list an accented name decomposed. Only a
folder's listing shows which spelling is really there, so that is what is asked. Inode numbers will not do: some file
systems give each spelling its own.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from gitmem.model.paths import twin_key
from gitmem.model.text import nfc


def is_alias(file: Path) -> bool:
    """Say whether the path opens a file that its folder lists in another case."""
    with suppress(OSError):  # the folder has just gone
        ignores_case = os.path.lexists(file) and os.path.lexists(file.with_name(file.name.swapcase()))
        return ignores_case and nfc(file.name) not in map(nfc, os.listdir(file.parent))
    return False


class Spellings:
    """Matches the paths in a scope's folder with those of a tree. `tracked_in` lists the names in a folder of it."""

    def __init__(self, root: Path, tracked_in: Callable[[str], Iterable[str]]) -> None:
        self._root = root
        self._tracked_in = tracked_in
        self._tracked = cache(self._by_twin_key)
        self._listed = cache(lambda folder: set(os.listdir(root / folder)))

    def in_history(self, path: str) -> str:
        """Return the path under which history knows, or is to know, a file that exists.

        As in git, a folder that only changes its case stays the same folder. A new name is composed.
        """
        known = ""
        *folders, file = path.split("/")
        for name, is_folder in (*((folder, True) for folder in folders), (file, False)):
            twins = self._tracked(known).get(twin_key(name), [])
            others = [] if name in twins else [one for one in twins if is_folder or nfc(one) == nfc(name)] + [nfc(name)]
            spelling = next((other for other in others if self._are_one(known, name, other)), name)
            known = f"{known}/{spelling}" if known else spelling
        return known

    def renamed_from(self, path: str) -> list[str]:
        """List the tracked paths that open this untracked file, because a person has changed the case of its name."""
        return [] if is_alias(self._root / path) else [one for one in self._twins(path) if is_alias(self._root / one)]

    def is_shadowed(self, path: str) -> bool:
        """Say whether the path opens the file of another tracked path."""
        return bool(self._twins(path)) and is_alias(self._root / path)

    def _twins(self, path: str) -> list[str]:
        folder, slash, file = path.rpartition("/")
        return [folder + slash + one for one in self._tracked(folder).get(twin_key(file), []) if one != file]

    def _are_one(self, folder: str, name: str, other: str) -> bool:
        if name == other or not all(os.path.lexists(self._root / folder / one) for one in (name, other)):
            return False
        return not {name, other} <= self._listed(folder)

    def _by_twin_key(self, folder: str) -> dict[str, list[str]]:
        twins = defaultdict(list)
        for name in self._tracked_in(folder):
            twins[twin_key(name)].append(name)
        return twins

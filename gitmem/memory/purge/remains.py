"""Looking for what a purge has left, so that it never claims more than it did."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from gitmem.disk.files import patiently
from gitmem.errors import StoreError
from gitmem.memory.purge.erase import SHORTEST_TEXT, Eraser, Target
from gitmem.model import limits
from gitmem.model.text import nfc, nfd, one_line
from gitmem.store.store import Store

_CHUNK = 1 << 20
_MOST_NAMED = 20


class Incomplete(StoreError):
    """History is rewritten, and a file still holds what was purged."""


def check_gone(store: Store, target: Target, scopes: Collection[str], undeleted: Collection[Path]) -> list[Path]:
    """Raise if an old file could not be deleted, or if the store still holds a purged text.

    Return the files that may stay as they are: those that mention a purged entity, and those of the other scopes.
    """
    found = [path for path in remaining_copies(store, target) if path not in undeleted]
    spared = [name for name in store.scopes() if name not in scopes]
    places = (store.root, store.repo.cache_folder, store.repo.git_dir / "worktrees")
    theirs = [place / name for place in places for name in spared] + [store.repo.git_dir / "objects"] * bool(spared)
    failed = [path for path in found if target.texts and not any(map(path.is_relative_to, theirs))]
    if not (failed or undeleted):
        return found
    lines = [f"This old file could not be deleted: {path}" for path in undeleted]
    lines += [f"It is still in {path}" for path in failed]
    if len(lines) > _MOST_NAMED:
        lines[_MOST_NAMED:] = [f"and {len(lines) - _MOST_NAMED:,} more"]
    hints = ["Close the program that has an old file open, then delete that file."] * bool(undeleted)
    if failed:
        hints.append("Take the text out of your own files and settings, stop any server, and purge again with --yes.")
    cause = "\n".join(["History is rewritten, but the purge is not complete.", *map(one_line, lines)])
    raise Incomplete(cause, " ".join(hints))


def remaining_copies(store: Store, target: Target) -> list[Path]:
    """Find the files of the store that hold a purged text in their bytes, or the target in their name or their text."""
    names = (name for name in target.names - target.reused if len(name) >= SHORTEST_TEXT)
    eraser, spellings = Eraser(Target([*target.texts, *names])), _spellings(target.texts)
    internal = (store.repo.git_dir / "objects", store.repo.own_folder)

    def reads_as_target(path: Path) -> bool:
        if path.name == "index" or any(map(path.is_relative_to, internal)):
            return False
        content = path.read_bytes() if _is_file(path) and path.stat().st_size <= limits.FILE_BYTES else b""
        file = path.relative_to(store.root).as_posix(), content
        return eraser.file(*file, None) != file

    found = []
    with store.in_use():
        for name in store.scopes():
            store.scope(name).cache.close()  # on POSIX, reading its file here would drop SQLite's locks on it
        for path in _files(store):
            with suppress(FileNotFoundError):  # a writer has just removed it
                try:
                    if _holds(path, spellings) or reads_as_target(path):
                        found.append(path)
                except PermissionError:  # then nobody can say that it is gone
                    found.append(path)
    return sorted(found)


def _files(store: Store) -> Iterator[Path]:
    """Yield the store's files, but for the store's lock and SQLite's, which Windows lets nobody read."""
    for folder, _, files in os.walk(store.root):
        paths = (Path(folder, file) for file in files if not file.endswith(".sqlite-shm"))
        yield from (path for path in paths if path != store.repo.state_folder / "lock")


def _is_file(path: Path) -> bool:
    return not path.is_symlink() and path.is_file() and path.stat().st_size > 0


def _spellings(texts: Collection[str]) -> set[bytes]:
    """Return the usual bytes of the texts, with ASCII's letters in lower case."""
    cased = {change(text) for text in texts for change in (str, str.lower, str.upper, str.capitalize)}
    forms = {form(text) for text in cased for form in (nfc, nfd)}
    return {text.encode(encoding).lower() for text in forms for encoding in ("utf-8", "utf-16-le")}


def _holds(path: Path, spellings: Collection[bytes]) -> bool:
    if not (spellings and _is_file(path)):
        return False
    overlap, window = max(map(len, spellings)), b""
    with patiently(lambda: path.open("rb")) as file:
        while chunk := file.read(_CHUNK):
            window = window[-overlap:] + chunk.lower()
            if any(spelling in window for spelling in spellings):
                return True
    return False

"""Looking for what a purge has left, so that it never claims more than it did."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import reduce
from pathlib import Path

from gitmem.disk.files import patiently
from gitmem.errors import StoreError
from gitmem.git.commits import in_order
from gitmem.memory.purge.erase import SHORTEST_TEXT, Eraser, Target
from gitmem.memory.purge.rewrite import written_by
from gitmem.model import limits
from gitmem.model.purge.words import longer_words
from gitmem.model.text import encoding_of, nfc, nfd, one_line
from gitmem.store.store import Store

_CHUNK = 1 << 20
_MOST_NAMED = 20
# These have ids, times and the store's own path, in which a short text can occur by chance.
_ONLY_IDS = re.compile(r"\.git/(logs/refs/heads/gitmem/|refs/|worktrees/[^/]+/gitdir$|gitmem/state/folders/)")
# These have hashes, and the paths, addresses and names that this machine still uses.
_RECORDS = re.compile(r"\.git/(gitmem/(state/.*|remotes)\.json|config)$")
_ABOUT_OLD = "Close any program that has an old file open, check its permissions, and delete it."
_ABOUT_OWN = "Take the text out of your own files, or move them away, and purge again with --yes."
_ABOUT_GIT = (
    "Delete no other file under .git: look for the text in the commits' authors and in the names of branches and tags. "
    "A short text can also match there by chance."
)


class Incomplete(StoreError):
    """History is rewritten, and a file still holds what was purged."""


def check_gone(store: Store, target: Target, scopes: Collection[str], undeleted: Collection[Path]) -> list[Path]:
    """Raise if an old file is still there, or if the store still holds a purged text. Else return the files to mention.

    Those name a purged entity, belong to a scope that was spared, or are records of ids and of names that are in use.
    """
    found = remaining_copies(store, target)
    # These could not be brought up to date. A file that holds a person's edit is not among them.
    lagging = {scope.path / path for scope in map(store.scope, scopes) for path in scope.folder.failures}
    old = sorted({*undeleted, *lagging.intersection(found)})
    holding = [path for path in found if target.texts and path not in old and not _may_stay(store, scopes, path)]
    holding = [path for path in holding if not _only_names_a_scope(store, target, path)]
    if not (old or holding):
        return found
    lines = [f"This old file could not be replaced or deleted: {path}" for path in old]
    lines += [f"It is still in {path}" for path in holding]
    if len(lines) > _MOST_NAMED:
        lines[_MOST_NAMED:] = [f"and {len(lines) - _MOST_NAMED:,} more"]
    hints = [_ABOUT_OLD] if old else []
    hints += [_ABOUT_GIT if path.is_relative_to(store.repo.git_dir) else _ABOUT_OWN for path in holding]
    cause = "\n".join(["History is rewritten, but the purge is not complete.", *map(one_line, lines)])
    raise Incomplete(cause, " ".join(dict.fromkeys(hints)))


def remaining_copies(store: Store, target: Target) -> list[Path]:
    """Find the files of the store that hold a purged text in their bytes, or the target in their name or their text."""
    names = (name for name in target.unique_names if len(name) >= SHORTEST_TEXT)
    eraser, spellings = Eraser(Target([*target.texts, *names])), _spellings(target.texts)
    scopes = store.scopes()
    internal = (store.repo.git_dir / "objects", store.repo.own_folder)

    def reads_as_target(path: Path) -> bool:
        if path.name == "index" or any(map(path.is_relative_to, internal)):
            return False
        content = path.read_bytes() if _is_file(path) and path.stat().st_size <= limits.FILE_BYTES else b""
        first, *rest = path.relative_to(store.root).parts
        file = "/".join(rest if first in scopes else [first, *rest]), content
        return eraser.file(*file, None) != file

    def has_it(path: Path, outside: Collection[bytes] = ()) -> bool:
        try:
            return _holds(path, spellings, outside) or reads_as_target(path)
        except FileNotFoundError:  # a writer has just removed it
            return False
        except OSError:  # then nobody can say that it is gone
            return True

    unreadable: list[Path] = []
    with store.in_use():
        for name in scopes:
            store.scope(name).cache.close()  # on POSIX, reading its file here would drop SQLite's locks on it
        found = list(filter(has_it, _files(store, unreadable.append)))
        if found and (words := _spellings(words_around(store, scopes, target.texts))):
            # Those words stay. A cache has them in pieces, so its bytes tell nothing.
            found = [path for path in found if not path.is_relative_to(store.repo.cache_folder) and has_it(path, words)]
    return sorted([*found, *unreadable])


def words_around(store: Store, scopes: Iterable[str], texts: Collection[str]) -> set[str]:
    """Find the longer words that have one of the texts in these scopes' histories. A purge leaves those alone."""
    repo, found = store.repo, set[str]()
    tips = filter(None, (store.scope(name).tip for name in scopes if texts))
    signs = {text: max(text.lower().split(), key=len) for text in texts}
    with store.in_use():
        for commit in in_order(tips, repo.commit):
            files = ((path, repo.objects.read(blob.id)) for path, blob in written_by(repo, commit) if blob.is_file)
            for said in (
                commit.message,
                *(f"{path}\0{data.decode(encoding_of(data), 'replace')}" for path, data in files),
            ):
                found.update(word for text in texts if signs[text] in said.lower() for word in longer_words(text, said))
    return found


def _may_stay(store: Store, scopes: Collection[str], path: Path) -> bool:
    repo, spared = store.repo, [name for name in store.scopes() if name not in scopes]
    places = [place / name for place in (store.root, repo.cache_folder, repo.git_dir / "worktrees") for name in spared]
    places += [repo.git_dir / "objects"] if spared else []
    inner = path.relative_to(store.root).as_posix()
    return any(map(path.is_relative_to, places)) or bool(_ONLY_IDS.match(inner) or _RECORDS.match(inner))


def _only_names_a_scope(store: Store, target: Target, path: Path) -> bool:
    """Say whether this is a small file of git's that has the text only within the name of a scope, which stays."""
    if ".git" not in path.relative_to(store.root).parts:
        return False
    with suppress(OSError, UnicodeError):
        if path.stat().st_size <= _CHUNK:
            rest = f"{path.relative_to(store.root).as_posix()}\n{path.read_text(encoding='utf-8')}"
            for name in sorted(store.scopes(), key=len, reverse=True):
                rest = re.sub(rf"(?<=/){re.escape(name)}(?=[/\s])|^{re.escape(name)}(?=/)", "", rest)
            return Eraser(target).name(rest) == rest
    return False


def _files(store: Store, on_unreadable: Callable[[Path], None]) -> Iterator[Path]:
    """Yield the store's files, but for the store's lock and SQLite's, which Windows lets nobody read."""

    def failed(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            on_unreadable(Path(error.filename))

    for folder, _, files in os.walk(store.root, onerror=failed):
        paths = (Path(folder, file) for file in files if not file.endswith(".sqlite-shm"))
        yield from (path for path in paths if path != store.repo.state_folder / "lock")


def _is_file(path: Path) -> bool:
    return not path.is_symlink() and path.is_file() and path.stat().st_size > 0


def _spellings(texts: Collection[str]) -> set[bytes]:
    """Return the usual bytes of the texts, with ASCII's letters in lower case."""
    cased = {change(text) for text in texts for change in (str, str.lower, str.upper, str.capitalize)}
    forms = {form(text) for text in cased for form in (nfc, nfd)}
    return {text.encode(encoding, "replace").lower() for text in forms for encoding in ("utf-8", "utf-16-le")}


def _holds(path: Path, spellings: Collection[bytes], outside: Collection[bytes] = ()) -> bool:
    if not (spellings and _is_file(path)):
        return False
    overlap, window = max(map(len, [*spellings, *outside])), b""
    with patiently(lambda: path.open("rb")) as file:
        while chunk := file.read(_CHUNK):
            window = window[-overlap:] + chunk.lower()
            rest = reduce(lambda data, word: data.replace(word, b"\0"), sorted(outside, key=len, reverse=True), window)
            if any(spelling in rest for spelling in spellings):
                return True
    return False

"""Where files go. Every path chosen here is valid, and distinct, on Linux, macOS and Windows at once."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from gitmem.errors import BadInput
from gitmem.model.text import CONTROLS, fold, is_unicode, nfc, quote

if TYPE_CHECKING:
    from gitmem.model.entity import Entity

FOLDER_ENTRIES = 200  # a commit rewrites each folder above its file, so folders stay small
BUCKETS = 64
NAME_BYTES = 120
FOLDER_BYTES = 60
PLACEHOLDER_FOLDER = "_missing"
UNTYPED_FOLDER = "entities"

_UNSAFE = re.compile(rf'[{CONTROLS}\t<>:"/\\|?*]')
# The last is .git's short name on Windows.
_RESERVED = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]|git(mod|att|ign)?~[0-9]) *(?=\.|$)", re.I)
# macOS's older file system ignores these when it compares names, and so does git's check for ".git".
_IGNORED = dict.fromkeys([*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x206A, 0x2070), 0xFEFF])
_NOT_IN_BRANCH = re.compile(r"[\s~^\[]|\.\.|@\{|\.lock$|^-|^@$", re.I)
# What Syncthing, Dropbox, Nextcloud, ownCloud, Seafile and Obsidian Sync add to the name of a rival version.
_CONFLICT_COPY = re.compile(
    r"\.sync-conflict-[0-9]{8}-[0-9]{6}|\([^()/]*conflicted copy [^()/]*\)|_conflict-[0-9]{8}-[0-9]{6}"
    r"|\(SFConflict [^()/]*\)|\(case conflict(?: [0-9]+)?\)",
    re.IGNORECASE,
)


def twin_key(name: str) -> str:
    """Return a key that is equal for names that some file system cannot tell apart."""
    return fold(name if name.isascii() else name.translate(_IGNORED))


def twin_of(name: str, others: Iterable[str]) -> str | None:
    key = twin_key(name)
    return next((other for other in others if twin_key(other) == key and other != name), None)


def is_dotted(path: str) -> bool:
    """Say whether the path is a dot-file, or anything in a dot-folder."""
    return "/." in f"/{path}"


def is_entity_path(path: str) -> bool:
    return path.lower().endswith(".md") and not is_dotted(path) and is_unicode(path)


def is_conflict_copy(path: str) -> bool:
    """Say whether a file sync program has named this file, or a folder above it, as the loser of a conflict."""
    return bool(_CONFLICT_COPY.search(path))


def is_inside(path: str) -> bool:
    """Say whether writing this path from a tree stays within the scope's folder and out of `.git`."""
    parts = re.split(r"[/\\]", twin_key(path))
    # On Windows, a colon starts a stream's name or ends a drive's.
    is_git = any(part.partition(":")[0].rstrip(". ") in (".git", "git~1") for part in parts)
    return not is_git and all(part.rstrip(". ") for part in parts) and not re.match("[a-z]:", parts[0])


def name_from_path(path: str) -> str:
    return nfc(path.rpartition("/")[2][: -len(".md")])


def name_by_path(path: str, taken: Callable[[str], bool]) -> str:
    """Return a name, made from its path, for a file whose own name belongs to another file."""
    name = path[: -len(".md")]
    while taken(name) or "/" not in name:
        name = f"./{name}"
    return name


def path_behind(name: str) -> str:
    """Return the path from which `name_by_path` would make this name."""
    return re.sub(r"^(\./)+", "", name) + ".md"


def safe_name(text: str, max_bytes: int = NAME_BYTES) -> str:
    name = _UNSAFE.sub("-", nfc(text)).encode()[:max_bytes].decode(errors="ignore").strip().rstrip(". ")
    if twin_key(name)[:1] in ("", "."):
        name = f"_{name}"
    reserved = _RESERVED.match(name)
    return f"{reserved[0]}_{name[reserved.end() :]}" if reserved else name


def safe_path(path: str) -> str:
    """Return a path from outside the store with each part made fit for every file system."""
    *folders, file = path.split("/")
    stem, dot, suffix = file.rpartition(".") if "." in file else (file, "", "")
    return "/".join(safe_name(part, 240) for part in (*folders, stem)) + dot + _UNSAFE.sub("-", suffix)


def beside(path: str, name: str) -> str:
    """Return the path for an entity of this name in the same folder as `path`."""
    return _join(path.rpartition("/")[0], f"{safe_name(name)}.md")


def check_ref_name(name: str, existing: Iterable[str] = (), what: str = "scope") -> None:
    """Refuse a scope's or checkpoint's name unless it suits git, as a branch or tag, and every file system."""
    hint = 'Use letters of any script, digits, "-" and "_", as in "project-a".'
    if not name or not is_unicode(name):
        reason = "it is empty, or not valid text"
    elif found := _UNSAFE.search(name) or _NOT_IN_BRANCH.search(name):
        reason = f"git or a file system cannot have {quote(found[0])} there"
    elif len(name.encode()) > NAME_BYTES:
        reason = f"it is longer than {NAME_BYTES} bytes"
    elif name != safe_name(name):
        reason = "some file systems reserve it, or treat a dot at its start or end specially"
    elif is_conflict_copy(name):
        reason = "file sync programs give such names to their copies"
    elif twin := twin_of(name, existing):
        reason = f"some file systems cannot tell it from the {what} {quote(twin)}"
        hint = f"Use {quote(twin)}, or a name that differs in more than case."
    else:
        return
    raise BadInput(f"{quote(name)} cannot be a {what}'s name: {reason}.", hint)


@lru_cache(10_000)  # each listing of the scopes asks this of them all
def is_ref_name(name: str) -> bool:
    try:
        check_ref_name(nfc(name))
    except BadInput:
        return False
    return True


class Placer:
    """Chooses paths for a set of new files. `listing` maps a folder's entries to whether each is a folder."""

    def __init__(self, listing: Callable[[str], Mapping[str, bool]]) -> None:
        self._listing = listing
        self._folders: dict[str, dict[str, tuple[str, bool]]] = {}

    def release(self, path: str) -> None:
        folder, _, file = path.rpartition("/")
        self._entries(folder).pop(twin_key(file), None)

    def claim(self, path: str) -> bool:
        """Take exactly this path, unless it or a twin of any part of it is in use. Say whether it was taken."""
        *folders, file = path.split("/")
        parent = ""
        for folder in folders:
            if self._entries(parent).setdefault(twin_key(folder), (folder, True)) != (folder, True):
                return False
            parent = _join(parent, folder)
        if twin_key(file) in self._entries(parent):
            return False
        self._entries(parent)[twin_key(file)] = (file, False)
        return True

    def place(self, entity: Entity) -> str:
        """Claim and return `<type>/<Name>.md`, or a path in a hashed subfolder once that folder is full."""
        digest = hashlib.sha256(entity.name.encode()).digest()
        wanted = safe_name(entity.type, FOLDER_BYTES) if entity.has_type else UNTYPED_FOLDER
        wanted = PLACEHOLDER_FOLDER if entity.placeholder else wanted
        root = self._entries("")
        folder = self._subfolder("", wanted if twin_key(wanted) in root or len(root) < FOLDER_ENTRIES else "_more")
        for byte in digest:
            if len(self._entries(folder)) < FOLDER_ENTRIES:
                break
            folder = self._subfolder(folder, f"{byte % BUCKETS:02x}")
        stem = safe_name(entity.name)
        path, attempt = f"{folder}/{stem}.md", 0
        while not self.claim(path):
            path = f"{folder}/{stem}~{digest.hex()[:6]}{attempt or ''}.md"
            attempt += 1
        return path

    def _subfolder(self, parent: str, wanted: str) -> str:
        """Return the path of a subfolder. An existing folder's spelling wins over a twin of it."""
        while True:
            name, is_folder = self._entries(parent).setdefault(twin_key(wanted), (wanted, True))
            if is_folder:
                return _join(parent, name)
            wanted += "_"

    def _entries(self, folder: str) -> dict[str, tuple[str, bool]]:
        if folder not in self._folders:
            self._folders[folder] = {twin_key(entry[0]): entry for entry in self._listing(folder).items()}
        return self._folders[folder]


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name

"""Finding the code repository that a folder is in. Hooks do this at every prompt, so it only reads a few files."""

import os
import re
from pathlib import Path
from typing import NamedTuple

_MOST_BYTES = 1 << 20
_STORE = r"(?m)^\[gitmem]\s+store\b"
_SPARSE = r"(?im)^[ \t]*sparseCheckout[ \t]*=[ \t]*(\w+)"


class Checkout(NamedTuple):
    top: Path  # of the working tree that was asked about
    main: Path  # the top of the main working tree, or else the bare repository
    git_dir: Path | None  # the one that all its worktrees share; None if a link to it is broken
    is_store: bool = False  # it is a gitmem store, and no code repository


def enclosing_checkout(folder: Path) -> Checkout | None:
    """Find the innermost checkout that holds this folder, whose path must be resolved."""
    for top in (folder, *folder.parents):
        if os.path.isfile(top / ".git/HEAD"):
            return _checkout(top, Path(os.path.realpath(top / ".git")))
        if (link := small_text(top / ".git")).startswith("gitdir:"):
            return _checkout(top, _followed(top, link.removeprefix("gitdir:")))
    return None


def own_git_dir(checkout: Checkout) -> Path:
    """Return the folder with this working tree's HEAD and index."""
    link = small_text(checkout.top / ".git").removeprefix("gitdir:")
    return _followed(checkout.top, link) if link else checkout.top / ".git"


def working_trees(checkout: Checkout) -> list[Path]:
    """List the tops of all the repository's working trees."""
    links = checkout.git_dir.glob("worktrees/*/gitdir") if checkout.git_dir else ()
    linked = (_followed(link.parent, small_text(link)).parent for link in links)
    return list(dict.fromkeys([checkout.top, checkout.main, *linked]))


def is_sparse(checkout: Checkout) -> bool:
    """Say whether git leaves some of the repository's files out of this checkout."""
    files = [own_git_dir(checkout) / "config.worktree", checkout.git_dir / "config"] if checkout.git_dir else []
    values = (value for file in files for value in re.findall(_SPARSE, small_text(file)))
    return next(values, "").lower() == "true"


def small_text(path: Path) -> str:
    """Return the start of a regular file, or nothing if there is none that can be read."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return file.read(_MOST_BYTES).decode("utf-8-sig", "replace")
    except OSError:
        return ""


def _checkout(top: Path, git_dir: Path) -> Checkout:
    main = top
    if common := small_text(git_dir / "commondir"):  # it is a linked worktree
        git_dir = _followed(git_dir, common)
        main = git_dir.parent if git_dir.name.startswith(".") else git_dir
    if not os.path.isfile(git_dir / "HEAD"):
        return Checkout(top, top, None)
    return Checkout(top, main, git_dir, bool(re.search(_STORE, small_text(git_dir / "config"))))


def _followed(folder: Path, link: str) -> Path:
    return Path(os.path.realpath(folder / link.strip().replace("\0", "")))

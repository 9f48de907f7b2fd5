"""Holding back a followed source from a shared scope while it has changes that the team's code does not."""

from pathlib import Path

from gitmem.errors import Refused
from gitmem.formats.folders import MARKDOWN, files_in
from gitmem.git.addresses import remotes_of
from gitmem.git.checkouts.checkout import is_ignored, may_be_tracked, published
from gitmem.memory.projects.folders import code_checkout
from gitmem.model.text import quote


def refuse_unpublished(top: Path, source: Path) -> None:
    """Refuse a source that is in git, unless its notes are as the origin's main line had them at the last fetch."""
    if not (source.is_relative_to(top) and source.exists() and "origin" in remotes_of(code_checkout(top))):
        return
    path = "/".join(source.relative_to(top).parts)
    theirs = published(top, path, _is_note)
    if not (theirs or may_be_tracked(top, path)):
        return
    if theirs is None:
        hint = "Push that branch, or name it with `git remote set-head origin --auto`."
        raise Refused("Its scope is shared, and the origin's main branch is not known here.", hint)
    files = [source / one for one in files_in(source, []) if _is_note(one)] if source.is_dir() else [source]
    ours = {file.relative_to(top).as_posix(): file for file in files if not file.is_symlink()}
    for name in sorted({*ours, *theirs}):
        if name in theirs:
            differs = not (top / name).is_file() or (top / name).read_bytes().splitlines() != theirs[name].splitlines()
        else:
            differs = not is_ignored(top, name)  # git will never publish an ignored one
        if differs:
            cause = f"Its scope is shared, and {quote(name)} is not as the origin's main branch has it."
            raise Refused(cause, "It is read again once it is. `gitmem import PATH` shares it as it is now.")


def _is_note(path: str) -> bool:
    return path.lower().endswith(MARKDOWN)

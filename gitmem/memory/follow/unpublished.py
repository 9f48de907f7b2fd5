"""Holding back a followed source from a shared scope while it has changes that the team's code does not."""

from collections.abc import Container
from pathlib import Path

from gitmem.errors import Refused
from gitmem.formats.folders import MARKDOWN, files_in
from gitmem.git.addresses import remotes_of
from gitmem.git.checkouts.checkout import is_ignored, may_be_tracked, published, tracked_paths
from gitmem.memory.projects.folders import code_checkout
from gitmem.memory.transfer.sources import Source
from gitmem.model.text import quote


def keep_to_published(top: Path, source: Source) -> None:
    """Refuse a source that is in git, unless it is as the origin's main line had it at the last fetch.

    The files in it that git ignores will never be published, so they are taken out of the source.
    """
    if not (source.path and source.path.is_relative_to(top) and remotes_of(code_checkout(top))):
        return
    path = "/".join(source.path.relative_to(top).parts)
    theirs = _published(top, path)
    if not (theirs or may_be_tracked(top, path)):
        return
    if theirs is None:
        hint = "Push that branch, or name it with `git remote set-head origin --auto`."
        raise Refused("Its scope is shared, and the origin's main branch is not known here.", hint)
    ours = [path]
    if source.is_folder:
        notes = _notes_in(top, path)
        ignored = _take_out_ignored(top, source, notes, theirs)
        ours = [name for file, name in notes.items() if file not in ignored]
    for name in sorted({*theirs, *ours}):
        is_unread_link = name not in theirs and (top / name).is_symlink()
        if not (is_unread_link or _holds(top / name, theirs.get(name))):
            cause = f"Its scope is shared, and {quote(name)} is not as the origin's main branch has it."
            raise Refused(cause, "It is read again once it is. `gitmem import PATH` shares it as it is now.")


def leave_out_ignored(top: Path, source: Source) -> list[str]:
    """Take out of a folder that is in git the notes that git ignores, and return their paths in the folder."""
    if not (source.path and source.is_folder and source.path.is_relative_to(top)):
        return []
    path = "/".join(source.path.relative_to(top).parts)
    theirs = _published(top, path) or {}
    if not (theirs or may_be_tracked(top, path)):
        return []
    return _take_out_ignored(top, source, _notes_in(top, path), theirs)


def _take_out_ignored(top: Path, source: Source, notes: dict[str, str], theirs: Container[str]) -> list[str]:
    tracked = set(tracked_paths(top))
    outside_git = {file: name for file, name in notes.items() if name not in tracked and name not in theirs}
    ignored = sorted(file for file, name in outside_git.items() if is_ignored(top, name))
    for part in source.contents.parts.values():
        for name, file in list(part.files.items()):
            if file in ignored:
                del part.entities[name], part.files[name]
                part.unread.add(file)
    return ignored


def _published(top: Path, path: str) -> dict[str, bytes] | None:
    remotes = remotes_of(code_checkout(top))
    return published(top, next(iter(remotes)) if len(remotes) == 1 else "origin", path, _is_note)


def _notes_in(top: Path, folder: str) -> dict[str, str]:
    """Map each note's path in the folder to its path in the checkout."""
    return {file: Path(folder, file).as_posix() for file in files_in(top / folder, []) if _is_note(file)}


def _holds(file: Path, content: bytes | None) -> bool:
    return content is not None and file.is_file() and file.read_bytes().splitlines() == content.splitlines()


def _is_note(path: str) -> bool:
    return path.lower().endswith(MARKDOWN)

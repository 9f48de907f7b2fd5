"""Holding back a followed source from a shared scope while it has changes that the team's code does not."""

from pathlib import Path

from gitmem.errors import Refused
from gitmem.formats.folders import MARKDOWN, files_in
from gitmem.git.addresses import remotes_of
from gitmem.git.checkouts.checkout import is_ignored, may_be_tracked, published
from gitmem.memory.projects.folders import code_checkout
from gitmem.memory.transfer.sources import Source
from gitmem.model.text import quote


def keep_to_published(top: Path, source: Source) -> None:
    """Refuse a source that is in git, unless it is as the origin's main line had it at the last fetch.

    The files in it that git ignores will never be published, so they are taken out of the source.
    """
    remotes = remotes_of(code_checkout(top))
    if not (source.path and source.path.is_relative_to(top) and remotes):
        return
    path = "/".join(source.path.relative_to(top).parts)
    theirs = published(top, next(iter(remotes)) if len(remotes) == 1 else "origin", path, _is_note)
    if not (theirs or may_be_tracked(top, path)):
        return
    if theirs is None:
        hint = "Push that branch, or name it with `git remote set-head origin --auto`."
        raise Refused("Its scope is shared, and the origin's main branch is not known here.", hint)
    leave_out_ignored(top, source)
    files = filter(_is_note, files_in(source.path, [])) if source.is_folder else [""]
    for name in sorted({*theirs, *((source.path / file).relative_to(top).as_posix() for file in files)}):
        is_left_out = name not in theirs and ((top / name).is_symlink() or (source.is_folder and is_ignored(top, name)))
        if not (is_left_out or _holds(top / name, theirs.get(name))):
            cause = f"Its scope is shared, and {quote(name)} is not as the origin's main branch has it."
            raise Refused(cause, "It is read again once it is. `gitmem import PATH` shares it as it is now.")


def leave_out_ignored(top: Path, source: Source) -> list[str]:
    """Take out of a folder that git tracks the notes that it ignores, and return their paths in the folder."""
    if not (source.path and source.is_folder and source.path.is_relative_to(top)):
        return []
    folder, part = source.path.relative_to(top), source.contents.parts[None]
    if not may_be_tracked(top, "/".join(folder.parts)):
        return []
    paths = {name: (folder / file).as_posix() for name, file in part.files.items()}
    ignored = [name for name, path in paths.items() if is_ignored(top, path) and not may_be_tracked(top, path)]
    for name in ignored:
        del part.entities[name]
    part.unread.update(files := [part.files.pop(name) for name in ignored])
    return files


def _holds(file: Path, content: bytes | None) -> bool:
    return content is not None and file.is_file() and file.read_bytes().splitlines() == content.splitlines()


def _is_note(path: str) -> bool:
    return path.lower().endswith(MARKDOWN)

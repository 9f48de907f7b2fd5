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


def keep_to_published(top: Path, source: Source) -> list[str]:
    """Refuse a source that is in git, unless it is as the origin's main line had it at the last fetch.

    The notes in it that git ignores will never be published. Take them out of the source, and return their paths in it.
    A source that is itself ignored, or is a repository, is taken whole, since a person has named it.
    """
    if not (source.path and source.path.is_relative_to(top)):
        return []
    path, remotes = "/".join(source.path.relative_to(top).parts), remotes_of(code_checkout(top))
    theirs = published(top, next(iter(remotes)) if len(remotes) == 1 else "origin", path, _is_note)
    is_in_git = theirs or may_be_tracked(top, path)
    if not is_in_git and (not source.is_folder or is_ignored(top, path) or _is_nested(top, f"{path}/any")):
        return []
    files = filter(_is_note, files_in(source.path, [])) if source.is_folder else [""]
    ours = {file: Path(path, file).as_posix() for file in files}
    ignored = _take_out_ignored(top, source, ours, theirs or {}) if source.is_folder else []
    if is_in_git and remotes:  # or else it is never published, and there is nothing to wait for
        _check_published(top, [name for file, name in ours.items() if file not in ignored], theirs)
    return ignored


def _take_out_ignored(top: Path, source: Source, ours: dict[str, str], theirs: Container[str]) -> list[str]:
    """Take out the notes that git ignores or a submodule has.

    `ours` maps each note's path in the source to its path in the checkout.
    """
    tracked = set(tracked_paths(top))
    outside_git = {file: name for file, name in ours.items() if name not in tracked and name not in theirs}
    ignored = sorted(file for file, name in outside_git.items() if is_ignored(top, name) or _is_nested(top, name))
    for part in source.contents.parts.values():
        for name, file in list(part.files.items()):
            if file in ignored:
                del part.entities[name], part.files[name]
                part.unread.add(file)
    return ignored


def _is_nested(top: Path, name: str) -> bool:
    """Say whether a file is in a repository of its own within the checkout."""
    return any((top / folder / ".git").exists() for folder in Path(name).parents[:-1])


def _check_published(top: Path, ours: list[str], theirs: dict[str, bytes] | None) -> None:
    if theirs is None:
        hint = "Push that branch, or name it with `git remote set-head origin --auto`."
        raise Refused("Its scope is shared, and the origin's main branch is not known here.", hint)
    for name in sorted({*theirs, *ours}):
        is_unread_link = name not in theirs and (top / name).is_symlink()
        if not (is_unread_link or _holds(top / name, theirs.get(name))):
            cause = f"Its scope is shared, and {quote(name)} is not as the origin's main branch has it."
            raise Refused(cause, "It is read again once it is. `gitmem import PATH` shares it as it is now.")


def _holds(file: Path, content: bytes | None) -> bool:
    return content is not None and file.is_file() and file.read_bytes().splitlines() == content.splitlines()


def _is_note(path: str) -> bool:
    return path.lower().endswith(MARKDOWN)

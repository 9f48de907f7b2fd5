"""Holding back a followed source from a shared scope while it has changes that the team's code does not."""

from pathlib import Path

from gitmem.errors import Refused
from gitmem.formats.folders import MARKDOWN, files_in
from gitmem.git.addresses import remotes_of
from gitmem.git.checkouts.checkout import is_ignored, may_be_tracked, published, tracked_paths
from gitmem.memory.projects.folders import code_checkout
from gitmem.memory.transfer.sources import Source
from gitmem.model.text import quote, quote_all


def keep_to_published(top: Path | None, source: Source) -> list[str]:
    """Refuse a source that the checkout at `top` tracks, unless it is as the origin's main line had it when fetched.

    Take out of a folder the notes that will never be published, and return a notice of that, if there are any.
    """
    if not source.path:
        return []
    top = top if top and source.path.is_relative_to(top) else None
    notes = [source.path / file for file in files_in(source.path, []) if _is_note(file)] if source.is_folder else []
    inner = {note: repository for note in notes if (repository := _repository_of(note, top or source.path.parent))}
    left_out = {note for note in inner if is_ignored(inner[note], note.relative_to(inner[note]).as_posix())}
    if top:
        left_out |= _outside_the_code(top, source.path, notes if source.is_folder else [source.path], set(inner))
    files = sorted(note.relative_to(source.path).as_posix() for note in left_out)
    for part in source.contents.parts.values():
        for name in [name for name, file in part.files.items() if source.path / file in left_out]:
            del part.entities[name]
            part.unread.add(part.files.pop(name))
    return [f"Not shared, as git ignores them or another repository has them: {quote_all(files)}"] if files else []


def _outside_the_code(top: Path, source: Path, notes: list[Path], in_others: set[Path]) -> set[Path]:
    """Find the notes that the checkout will never publish, and refuse if any other is not published as it is.

    A source that git ignores as a whole is not held to this, since a person has named it.
    """
    path, remotes = "/".join(source.relative_to(top).parts), remotes_of(code_checkout(top))
    theirs = published(top, next(iter(remotes)) if len(remotes) == 1 else "origin", path, _is_note)
    is_in_git = theirs or may_be_tracked(top, path)
    if not is_in_git and is_ignored(top, path):
        return set()
    names, in_git = {note: note.relative_to(top).as_posix() for note in notes}, {*tracked_paths(top), *(theirs or ())}
    untracked = (note for note in notes if names[note] not in in_git)
    never = {note for note in untracked if (is_in_git and note in in_others) or is_ignored(top, names[note])}
    if is_in_git and remotes:  # or else there is nothing to wait for
        _check_published(top, [names[note] for note in notes if note not in never], theirs)
    return never


def _repository_of(file: Path, outer: Path) -> Path | None:
    """Return the nearest repository that holds a file, if there is one below `outer`."""
    folders = (outer / folder for folder in file.relative_to(outer).parents[:-1])
    return next((folder for folder in folders if (folder / ".git").exists()), None)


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

"""Checking a folder of memory before stock git commits it, or in a git host's CI. It needs no store."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitmem.errors import BadInput, GitmemError
from gitmem.git.checkouts import checkout
from gitmem.model import credentials, guard, limits, manifest
from gitmem.model.markdown import conflict_markers, entity_file
from gitmem.model.paths import is_conflict_copy, is_dotted, is_entity_path, is_inside, safe_path, twin_key
from gitmem.model.text import is_unicode, nfc


class FileProblem(NamedTuple):
    path: str
    cause: str


def top_of(folder: Path) -> Path | None:
    """Return the scope's folder or the clone that the folder is in, if any."""
    return next((one for one in (folder, *folder.parents) if (one / manifest.PATH).is_file()), None)


def of_staged(folder: Path, guarded: bool) -> tuple[int, list[FileProblem]]:
    """Check the changed files in git's index. Return their number, and the problems."""
    entries = list(checkout.staged(folder))
    new = {path: content for path, content, is_new in entries if is_new}
    problems = [FileProblem(path, cause) for path, content in new.items() for cause in _causes(path, content, guarded)]
    return len(new), problems + [twin for twin in _twins(path for path, _, _ in entries) if twin.path in new]


def of_folder(folder: Path, guarded: bool) -> tuple[int, list[FileProblem]]:
    """Check the folder's Markdown files and whatever else git tracks there. Return their number, and the problems."""
    paths = {manifest.PATH}
    with suppress(BadInput):  # the folder need not be a git checkout
        paths.update(path for path, _, _ in checkout.staged(folder))
    for inner, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found = (Path(inner, name).relative_to(folder).as_posix() for name in files)
        paths.update(path for path in found if path.lower().endswith(".md") and not is_dotted(path))
    present, problems = sorted(path for path in paths if os.path.lexists(folder / path)), []
    for path in present:
        try:
            content = None
            if (file := folder / path).is_file() and not file.is_symlink():
                limits.check_file_size(path, file.stat().st_size)
                content = file.read_bytes()
            problems += [FileProblem(path, cause) for cause in _causes(path, content, guarded)]
        except (BadInput, OSError) as error:
            problems.append(FileProblem(path, getattr(error, "cause", None) or str(error)))
    return len(present), [*problems, *_twins(present)]


def _causes(path: str, content: bytes | None, guarded: bool) -> Iterator[str]:
    if not is_unicode(path) or not is_inside(path) or (not is_dotted(path) and safe_path(path) != nfc(path)):
        yield "Its name is not safe on Linux, macOS and Windows alike."
    if is_conflict_copy(path):
        yield "It is a file sync program's conflict copy. Move what it adds into the original, and delete it."
    if content is None:
        yield "It is a symbolic link or a submodule."
        return
    found = [*credentials.find(path)]
    try:
        limits.check_tree(path)
        limits.check_file_size(path, len(content))
        found += credentials.find(content.decode(errors="replace"))
        if path == manifest.PATH:
            manifest.parse(content)
        elif is_entity_path(path):
            found += guard.in_entity(entity := entity_file.parse(content, path))
            limits.check_entity(entity)
            if line := entity_file.conflict_line(entity):
                yield f"It has git's conflict markers at line {line}. {conflict_markers.ADVICE}"
    except GitmemError as error:
        yield error.explanation
    if guarded:
        yield from (f"It holds {kind}." for kind in dict.fromkeys(credential.kind for credential in found))


def _twins(paths: Iterable[str]) -> list[FileProblem]:
    alike: dict[str, list[str]] = {}
    for path in paths:
        alike.setdefault(twin_key(path), []).append(path)
    cause = "Some file systems cannot tell its name from another file's."
    return [FileProblem(path, cause) for twins in alike.values() if len(twins) > 1 for path in twins]

"""Reading a folder of Markdown: an Obsidian vault, or a Zettelkasten server's storage."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gitmem.errors import BadInput
from gitmem.formats.contents import Contents, Part, Problem
from gitmem.formats.source import Input, decode
from gitmem.model import limits
from gitmem.model.markdown import entity_file
from gitmem.model.paths import is_conflict_copy, is_entity_path, safe_path
from gitmem.model.text import encoding_of, is_unicode, one_line


def read(given: Input) -> Contents:
    """Read each note, and list the attachments. Ignore dot-folders such as `.obsidian`, and follow no link."""
    assert given.path
    root, part, problems, size = given.path, Part(), [], 0
    # Of files with one name, the one nearest the top keeps it.
    for path in given.progress(sorted(_files(root, ""), key=lambda path: (path.count("/"), path)), "Reading notes"):
        source = root / path
        try:
            if source.is_symlink() or not source.is_file() or not is_unicode(path):
                raise BadInput("It is a link, not a plain file, or has a name that is not UTF-8.")
            if not is_entity_path(path):
                part.attachments[safe_path(path)] = source
                continue
            if is_conflict_copy(path):
                raise BadInput("It is a file sync program's conflict copy. Rename it if it is to be imported.")
            limits.check_tree(path)
            limits.check_file_size(path, source.stat().st_size)
            text, warning = decode(data := source.read_bytes(), given.encoding)
            # A note keeps its bytes if the store reads the same text from them. A damaged one then fails to parse.
            if is_unicode(text) and text.removeprefix("\ufeff") != data.decode(encoding_of(data), "replace"):
                data = text.encode()
            entity = entity_file.parse(data, path)
            limits.check_entity(entity)
        except (BadInput, OSError) as error:
            problems.append(Problem(one_line(path), getattr(error, "cause", None) or str(error), "file"))
            continue
        if warning:
            problems.append(Problem(one_line(path), warning, "file"))
        limits.check_import_size(root.name, size := size + len(entity.stored))
        entity = replace(entity, path=safe_path(path))
        if entity.name in part.entities:
            entity = entity_file.giving_way(entity, part.entities.__contains__)
        part.entities[entity.name] = entity
    return Contents({None: part} if part.entities else {}, problems, [])


def _files(root: Path, prefix: str) -> Iterator[str]:
    for entry in list(os.scandir(root / prefix)):
        if entry.name.startswith("."):
            continue
        can_enter = entry.is_dir(follow_symlinks=False) and os.access(entry, os.R_OK | os.X_OK)
        if can_enter and prefix.count("/") <= limits.FOLDER_DEPTH:
            yield from _files(root, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name

"""Reading Markdown: one note, or a folder such as an Obsidian vault or another tool's memory."""

import posixpath
import re
from dataclasses import replace
from pathlib import Path

from gitmem.errors import BadInput
from gitmem.formats import basic_memory
from gitmem.formats.contents import Contents, Part, Problem
from gitmem.formats.folders import MARKDOWN, RULE_FILES, files_in
from gitmem.formats.source import Input, decode, is_intact, not_text
from gitmem.model import limits
from gitmem.model.entity import Entity
from gitmem.model.markdown import entity_file
from gitmem.model.paths import is_conflict_copy, safe_path
from gitmem.model.text import is_unicode, one_line, quote_all

_OTHER_NOTES = {".org": "Org", ".rst": "reStructuredText", ".adoc": "AsciiDoc", ".mdx": "MDX"}
_RECORDS = re.compile(r'\s*(?:\[\s*)?\{\s*"')


def is_one_note(given: Input) -> bool:
    """Say whether the input is a Markdown file. A memory file of JSON may have any name."""
    is_markdown = given.name.lower().endswith((*MARKDOWN, *RULE_FILES))
    return is_markdown and not _RECORDS.match(decode(given.data, given.encoding))


def read(given: Input) -> Contents:
    """Read each note, and list the attachments. Dot-folders are left out, and no link is followed."""
    part, problems, size = Part(), list[Problem](), 0
    root, skipped = given.path or Path(), list[str]()
    paths = list(files_in(root, skipped)) if given.is_folder else [given.name]
    # Of files with one name, the one nearest the top keeps it.
    for path in given.progress(sorted(paths, key=lambda path: (path.count("/"), path)), "Reading notes"):
        try:
            data = _note_data(root, path, part) if given.is_folder else given.data
            if data is None:
                continue
            entity = _note(path, data, given.encoding)
        except (BadInput, OSError) as error:
            problems.append(Problem(one_line(path), getattr(error, "cause", None) or str(error), "file"))
            part.unread.add(path)
            continue
        limits.check_import_size(given.name, size := size + len(entity.stored))
        if entity.name in part.entities:
            entity = entity_file.with_free_name(entity, part.entities.__contains__)
        part.entities[entity.name], part.files[entity.name] = entity, path
    if basic_memory.is_project(part.entities.values()):
        basic_memory.convert(part)
    hidden = f"Left out, as they are hidden or hold installed packages: {quote_all(sorted(skipped), 8)}"
    return Contents({None: part} if part.entities else {}, problems, [hidden] if skipped else [])


def _note_data(root: Path, path: str, part: Part) -> bytes | None:
    """Return the content of a folder's file, or None if it is an attachment."""
    source, suffix = root / path, posixpath.splitext(path)[1].lower()
    if not is_unicode(path):
        raise BadInput("Its name is not UTF-8.")
    if source.is_symlink():
        raise BadInput("It is a symbolic link, which is not followed.")
    if not source.is_file():
        raise BadInput("It is no plain file, or is a folder that cannot be read.")
    if suffix not in MARKDOWN:
        part.attachments[safe_path(path)] = source
        if suffix in _OTHER_NOTES:
            raise BadInput(f"It is a note in {_OTHER_NOTES[suffix]}, which was not read. Convert it to Markdown.")
        return None
    if is_conflict_copy(path):
        raise BadInput("It is a file sync program's conflict copy. Rename it if it is to be imported.")
    limits.check_tree(path)
    limits.check_file_size(path, source.stat().st_size)
    return source.read_bytes()


def _note(path: str, data: bytes, encoding: str | None) -> Entity:
    limits.check_file_size(path, len(data))
    if not is_intact(text := decode(data, encoding)):
        raise BadInput(f"It is {not_text(encoding)}.")
    if encoding and text != decode(data):  # a note keeps its bytes only if the store reads the same text from them
        data = text.encode()
    as_md = path if path.lower().endswith(".md") else posixpath.splitext(path)[0] + ".md"
    entity = entity_file.parse(data, as_md.lstrip(".") if as_md != ".md" else "_.md")
    limits.check_entity(entity)
    return replace(entity, path=safe_path(entity.path))

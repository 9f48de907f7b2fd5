"""Every bound on what memory accepts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmem.errors import BadInput
from gitmem.model.text import is_unicode, quote

if TYPE_CHECKING:
    from gitmem.model.entity import Entity, Fact

NAME_CHARACTERS = 512  # also for an entity's type and a relation's type
OBSERVATION_BYTES = 64 * 1024
NOTE_BYTES = 1024 * 1024
ITEMS_PER_CALL = 10_000
QUERY_CHARACTERS = 2048
EXPANSION_DEPTH = 10
FILE_BYTES = 16 * 1024 * 1024  # an entity's file
REQUEST_BYTES = 16 * 1024 * 1024
IMPORT_BYTES = 256 * 1024 * 1024
IMPORT_NESTING = 100  # lists and objects within one record
YAML_CHARACTERS = 8192  # a longer value of the front matter is kept, and read as plain text
FOLDER_DEPTH = 64
FILES_PER_SCOPE = 2_000_000  # a few small trees that name each other can stand for billions
DOWNLOAD_BYTES = 2 * 1024**3


def check_name(name: str, what: str = "name") -> None:
    _check_characters(name, NAME_CHARACTERS, what, "Shorten it, and put the detail in an observation.")


def check_query(query: str) -> None:
    _check_characters(query, QUERY_CHARACTERS, "query", "Search for a few telling words.")


def check_file_size(path: str, size: int) -> None:
    if size > FILE_BYTES:
        raise BadInput(f"The file {quote(path)} has {size:,} bytes; the limit is {FILE_BYTES >> 20} MiB.", "Split it.")


def check_reason(reason: str) -> None:
    _check_bytes(reason, OBSERVATION_BYTES, "reason")


def check_import_size(name: str, size: int) -> None:
    if size > IMPORT_BYTES:
        raise BadInput(f"{quote(name)} is too large to import; the limit is {IMPORT_BYTES >> 20} MiB.", "Split it.")


def check_nesting(depth: int) -> None:
    if depth > IMPORT_NESTING:
        raise BadInput(f"nested too deeply; the limit is {IMPORT_NESTING} levels")


def check_tree(path: str, files: int = 0) -> None:
    if path.count("/") > FOLDER_DEPTH:
        raise BadInput(f"{quote(path)} lies too deep; the limit is {FOLDER_DEPTH} folders.", "Move it higher up.")
    if files > FILES_PER_SCOPE:
        raise BadInput(f"The scope has too many files; the limit is {FILES_PER_SCOPE:,}.", "Split it.")


def check_object_size(size: int) -> None:
    """Check any version of a file in a remote's history. A file at the remote's tip is held to FILE_BYTES."""
    if size > 4 * FILE_BYTES:
        raise BadInput(
            f"The remote's history has a file of {size:,} bytes; the limit is {FILE_BYTES >> 20} MiB.",
            "Remove it from that history with stock git. Until then, --scope can pull the other scopes.",
        )


def check_download(size: int) -> None:
    if size > DOWNLOAD_BYTES:
        raise BadInput(f"The remote sends too much; the limit is {DOWNLOAD_BYTES >> 30} GiB.", "Pull fewer scopes.")


def check_fact(fact: Fact) -> None:
    _check_bytes(fact.text, OBSERVATION_BYTES, "observation")
    _check_bytes(fact.source, OBSERVATION_BYTES, "source")
    if fact.when or fact.files:
        _check_bytes(fact.when + "".join(fact.files), OBSERVATION_BYTES, "when and files")
    if fact.until or fact.unknown_marks:
        _check_bytes("".join((fact.until, *fact.unknown_marks)), OBSERVATION_BYTES, "mark")


def check_entity(entity: Entity, before: Entity | None = None) -> None:
    """Check only what is new since `before`, so that an oversized entity can still be trimmed."""
    from gitmem.model.entity import Entity  # which a hook has no time to load

    before = before or Entity("")
    if entity.name != before.name:
        check_name(entity.name)
    if entity.type != before.type:
        check_name(entity.type, "entity type")
    if entity.note != before.note:
        _check_bytes(entity.note, NOTE_BYTES, "note")
    for former in set(entity.formerly).difference(before.formerly):
        check_name(former, "former name")
    for fact in set(entity.facts).difference(before.facts):
        check_fact(fact)
    for relation in set(entity.relations).difference(before.relations):
        check_name(relation.type, "relation type")
        check_name(relation.target)


def check_unicode(text: str, what: str) -> None:
    if not is_unicode(text):
        raise BadInput(f"The {what} {quote(text)} is not valid Unicode.", "Send it as UTF-8 text.")


def _check_characters(text: str, limit: int, what: str, hint: str) -> None:
    check_unicode(text, what)
    if len(text) > limit:
        raise BadInput(f"The {what} {quote(text)} has {len(text):,} characters; the limit is {limit:,}.", hint)


def _check_bytes(text: str, limit: int, what: str) -> None:
    check_unicode(text, what)
    if (size := len(text.encode())) > limit:
        raise BadInput(
            f"The {what} {quote(text)} has {size:,} bytes; the limit is {limit // 1024:,} KiB.",
            "Split it into smaller ones.",
        )

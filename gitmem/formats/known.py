"""The table of formats that can be imported."""

from collections.abc import Callable
from typing import NamedTuple

from gitmem.errors import BadInput
from gitmem.formats import graph, lines, sqlite, vault
from gitmem.formats.contents import Contents
from gitmem.formats.source import Input
from gitmem.model.text import quote

_EXPECTED = (
    'Expected JSON Lines of those, one {"entities": [...], "relations": [...]} object, a SQLite fact store or a .md '
    "file. For plain text with one fact a line, give --lines."
)


class Format(NamedTuple):
    matches: Callable[[Input], bool]
    read: Callable[[Input], Contents]
    holds: str = "entity, relation or fact"  # these two are for the error if nothing can be read
    hint: str = _EXPECTED


FORMATS = (
    Format(lambda given: given.is_folder, vault.read, "Markdown file", "Give a folder of .md notes."),
    Format(lambda given: given.as_lines, lines.read, "line", "Give a text file with one fact a line."),
    Format(vault.is_one_note, vault.read, "note", "Give a Markdown file that is text."),
    Format(lambda given: given.data.startswith(sqlite.MAGIC), sqlite.read),
    Format(lambda given: True, lambda given: graph.read(given.data, given.encoding)),
)


def read(given: Input) -> Contents:
    """Read the input in the first format that matches. Raise BadInput if nothing in it can be read."""
    chosen = next(one for one in FORMATS if one.matches(given))
    contents = chosen.read(given)
    if not contents.parts:
        name = given.path if given.is_folder else quote(given.name)
        first = f" ({contents.problems[0]})" if contents.problems else ""
        raise BadInput(
            f"{name} holds no {chosen.holds} that can be read{first}.", "\n".join([chosen.hint, *contents.remarks])
        )
    return contents

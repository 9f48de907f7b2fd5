"""Laying out titled lists of lines within a number of bytes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gitmem.model import times
from gitmem.model.escapes import escaped
from gitmem.model.facts import SHORT_ID, SearchEntry
from gitmem.model.sentences import CUT, abridged
from gitmem.model.text import one_line, quote, shorten

_FACT_CHARACTERS = 1000
_FILES_CHARACTERS = 120

MORE = "(More is recorded than fits here.)"


class Line:
    """Holds text that is given whole or not at all, escaped for an agent, and the id of the fact that it gives."""

    def __init__(self, text: str, id: str = "") -> None:
        self.text = escaped(text)
        self.id = id


class Section(NamedTuple):
    title: str
    lines: Sequence[Line]

    @property
    def size(self) -> int:
        return size([Line(self.title), *self.lines]) if self.lines else 0


def size(lines: Iterable[Line]) -> int:
    return sum(len(line.text.encode()) + 1 for line in lines if line.text)


def fact_line(
    entry: SearchEntry,
    scope: str = "",
    label: str = "",
    names_files: bool = True,
    is_whole: bool = False,
    author: str = "",
) -> Line:
    """Write a fact with its short id, its date and any other `author` than the user.

    Away from its files it names them, as it may hold for those alone.
    """
    about = f"{entry.entity}: " if entry.name_terms else ""
    # A passage is short already, and its end may be what matched.
    shown = entry.text if is_whole or entry.kind == "passage" else abridged(entry.text, _FACT_CHARACTERS)
    text = about + (entry.text if shown.startswith(CUT) else shown)  # a bare count would tell nothing
    files = shorten(" ".join(entry.patterns), _FILES_CHARACTERS) if names_files else ""
    marks = (
        entry.id[:SHORT_ID],
        times.local_day(entry.time),
        author and f"by {author}",
        entry.until and f"until {entry.until}",
    )
    details = ", ".join(filter(None, (*marks, files and f"for {files}", label)))
    return Line(one_line(f"- {f'(scope {quote(scope)}) ' if scope else ''}{text} [{details}]"), entry.id)


def within(section: Section, room: int) -> list[Line]:
    """Return the title and as many lines as fit, or nothing if none does."""
    if section.size <= room:
        return [Line(section.title), *section.lines] if section.lines else []
    shown = [Line(section.title)]
    room -= size([*shown, Line(MORE)])
    for line in section.lines:
        if size([line]) <= room:
            room -= size([line])
            shown.append(line)
        elif not line.id:  # a fact stands alone, but the rest of a note does not
            break
    return [*shown, Line(MORE)] if len(shown) > 1 else []

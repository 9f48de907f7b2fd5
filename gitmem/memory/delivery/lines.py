"""The lines that a hook gives an agent, and their size in bytes."""

from collections.abc import Iterable

from gitmem.model import times
from gitmem.model.cutting.sentences import CUT, abridged
from gitmem.model.escapes import escaped
from gitmem.model.facts import SHORT_ID, SearchEntry
from gitmem.model.text import one_line, quote, shorten

_FACT_CHARACTERS = 1000
_FILES_CHARACTERS = 120


class Line:
    """Holds text that is given whole or not at all, escaped for an agent, and the id of the fact that it gives."""

    def __init__(self, text: str, id: str = "") -> None:
        self.text = escaped(text)
        self.id = id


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

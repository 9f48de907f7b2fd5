"""Laying out titled lists of lines within a number of bytes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gitmem.model import times
from gitmem.model.escapes import escaped
from gitmem.model.facts import SearchEntry
from gitmem.model.sentences import CUT, abridged
from gitmem.model.text import one_line

_FACT_CHARACTERS = 1000

_MORE = "(More is recorded than fits here.)"


class Line:
    """Holds text that is given whole or not at all, escaped for an agent, and the id of the fact that it gives."""

    def __init__(self, text: str, id: str = "") -> None:
        self.text = escaped(text)
        self.id = id


class Section(NamedTuple):
    title: str
    lines: Sequence[Line]
    share: int = 1  # of the room, when there is not enough for all

    @property
    def size(self) -> int:
        return size([Line(self.title), *self.lines]) if self.lines else 0


def size(lines: Iterable[Line]) -> int:
    return sum(len(line.text.encode()) + 1 for line in lines)


def fact_line(entry: SearchEntry, label: str = "", characters: int = _FACT_CHARACTERS) -> Line:
    about = f"{entry.entity}: " if entry.name_terms else ""
    # A passage is short already, and its end may be what matched.
    shown = entry.text if entry.kind == "passage" else abridged(entry.text, characters)
    text = one_line(about + (entry.text if shown.startswith(CUT) else shown))  # a bare count would tell nothing
    until = f", until {one_line(entry.until)}" if entry.until else ""
    return Line(f"- {label}{text} [{times.local_day(entry.time)}{until}]", entry.id)


def lay_out(sections: Sequence[Section], room: int) -> list[Line]:
    """Give each section its share of the room, and what some do not need to the earliest that do."""
    shares = sum(section.share for section in sections if section.lines) or 1
    rooms = [min(section.size, room * section.share // shares) for section in sections]
    spare, lines = room - sum(rooms), list[Line]()
    for section, own in zip(sections, rooms, strict=True):
        shown = _within(section, own + spare)
        spare += own - size(shown)
        lines += shown
    return lines


def _within(section: Section, room: int) -> list[Line]:
    if section.size <= room:
        return [Line(section.title), *section.lines] if section.lines else []
    shown = [Line(section.title)]
    room -= size([*shown, Line(_MORE)])
    for line in section.lines:
        if size([line]) <= room:
            room -= size([line])
            shown.append(line)
        elif not line.id:  # a fact stands alone, but the rest of a note does not
            break
    return [*shown, Line(_MORE)] if len(shown) > 1 else []

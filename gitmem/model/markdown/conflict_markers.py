"""The conflict markers that stock git leaves in a file that it could not merge."""

import re
from typing import NamedTuple

from gitmem.model.markdown import fences

ADVICE = "Keep what is right and delete the markers, or put them in a code block."
_MARKER = re.compile(r"(<{7,}|\|{7,}|>{7,})(?: .*)?|(={7,})\s*")
# For each part of a conflict, the part that each marker opens. After ">" the text is common again.
_NEXT = {"": "<", "<": "|=", "|": "=", "=": ">"}


class Sides(NamedTuple):
    """A file as each side has it, with what both have in common."""

    ours: str
    theirs: str
    first_line: int  # of the first marker, counted from 1
    last_line: int


def split(text: str) -> Sides | None:
    """Take the two versions apart, or return None unless the text has a whole conflict outside code blocks."""
    if "<" not in text or "<<<<<<<" not in text:  # one character is far quicker to look for
        return None
    lines = text.split("\n")
    parts = [""] * len(lines)  # "" for a common line, "<" for ours, "=" for theirs
    part = fence = ""
    start, ends = 0, []
    found: list[str] = []
    for number, line in enumerate(lines):
        marker = line[0] if not fence and _MARKER.fullmatch(line) else None
        if marker and marker in _NEXT[part]:
            if marker == "<":
                start, found = number, []
            found.append("marker")
            part = "" if marker == ">" else marker
            if not part:
                parts[start : number + 1] = found
                ends += [start + 1, number + 1]
        elif part:
            found.append(part)
        else:
            fence = fences.open_after(line, fence)
    if not ends:
        return None
    ours, theirs = ("\n".join(line for line, its in zip(lines, parts, strict=True) if its in ("", s)) for s in "<=")
    return Sides(ours, theirs, ends[0], ends[-1])

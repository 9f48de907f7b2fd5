"""Knowing a hook's line when an agent saves it back, with or without what the hook put around the fact."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.model.cutting.sentences import CUT
from gitmem.model.facts import SHORT_ID, SearchEntry
from gitmem.model.search.gist import gist
from gitmem.model.text import one_line
from gitmem.store.scope import reads

_OPENING = re.compile(r'(?:- )?(\(scope "[^"]*"\) )?')
_MARKS = re.compile(rf" \[([0-9a-f]{{{SHORT_ID}}}), \d{{4}}-\d\d-\d\d(?:, .{{0,999}})?\]$")
_MOST_COLONS = 5  # of which one may end an entity's name


class Given(NamedTuple):
    text: str  # without the bullet, the scope and the marks
    id: str
    is_marked: bool  # so that it has certainly come from a hook

    def readings(self) -> Iterator[tuple[str, str]]:
        """Yield each way to read the text as an entity's name and its fact."""
        parts = self.text.split(": ", _MOST_COLONS)
        return ((": ".join(parts[:n]), ": ".join(parts[n:])) for n in range(1, len(parts)))


def read_line(text: str) -> Given:
    opening, marks = _OPENING.match(text), _MARKS.search(text)
    assert opening, "every part of it is optional"
    if marks:
        return Given(text[opening.end() : marks.start()], marks[1], is_marked=True)
    return Given(text[opening.end() :], "", is_marked=bool(opening[1]))


@reads
def given_as(view: View, line: Given, is_own_scope: bool) -> SearchEntry | None:
    """Find what a hook would give as this line. Another scope's fact of the same bare text may be a wanted copy."""
    if line.id:
        for entry in view.search.by_id(line.id):
            whole, (shown, is_cut, _) = _gist(f"{entry.about} {entry.text}"), line.text.partition(CUT)
            if whole == _gist(shown) or (is_cut and whole.startswith(_gist(shown))):
                return entry
    for name, text in line.readings():
        candidates = [
            *view.search.alike(text.replace("\\n", "\n")),
            *view.search.alike(text),
            *view.search.passages(name),
        ]
        if found := next((one for one in candidates if one.about == name and _gist(one.text) == _gist(text)), None):
            return found
    return next(iter(view.search.alike(line.text)), None) if line.is_marked or is_own_scope else None


@reads
def gone_as(view: View, line: Given) -> str:
    """Return the id of the fact that a hook gave as this line, if that has since been corrected or removed."""
    gone = view.departures.latest(line.id) if line.id else None
    is_same = gone and not gone.heir and _gist(line.text) in (_gist(gone.text), _gist(f"{gone.entity} {gone.text}"))
    return gone.id if gone and is_same else ""


def _gist(text: str) -> str:
    return gist(one_line(text))  # as a hook spells out line breaks

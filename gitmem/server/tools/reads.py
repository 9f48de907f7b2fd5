"""What one connection has read, so that an agent neither edits a note blind nor fills its context twice."""

from dataclasses import dataclass, field

from gitmem.errors import Refused
from gitmem.memory.notes.read import Document
from gitmem.model import notes
from gitmem.model.entity import Entity
from gitmem.model.text import quote


@dataclass
class _Mark:
    version: str
    whole: bool = False
    # For each rendering of the note, by its hash: where each page that was read began and ended.
    pages: dict[int, dict[int, int]] = field(default_factory=dict)


class Reads:
    def __init__(self, restricted: bool = True, is_one_reader: bool = True) -> None:
        self._is_one_reader = is_one_reader
        self._restricted = restricted
        self._marks: dict[tuple[str, str], _Mark] = {}

    def another(self, has_session: bool) -> "Reads":
        """Start another connection's record. With no session it may be several conversations', so no read repeats."""
        return Reads(self._restricted, has_session)

    def record(self, scope: str, document: Document, start: int, end: int, as_resource: bool = False) -> bool:
        """Note that a page was read. Say whether that repeats an earlier read, where repeats are restricted."""
        mark = self._marks.get((scope, document.name))
        if mark is None or mark.version != document.version:
            mark = self._marks[scope, document.name] = _Mark(document.version)
        pages = mark.pages.setdefault(hash((document.text, as_resource)), {})
        repeated = pages.get(start) == end
        pages[start] = end
        reached = 0
        for first, last in sorted(pages.items()):
            if first <= reached:
                reached = max(reached, last)
        mark.whole |= reached >= document.note_length
        return repeated and self._restricted and self._is_one_reader

    def check(self, scope: str, entity: Entity, given: str | None, replacing: bool) -> None:
        """Refuse an edit unless the note's present version was read, or is the `given` one."""
        current, name = notes.version(entity), quote(entity.name)
        mark = self._marks.get((scope, entity.name))
        if given and given.strip() != current:
            raise Refused(f"{name} has changed since version {quote(given)}.", "Read it again with getMemory.")
        if not self._restricted or not entity.note:
            return
        if mark and mark.version == current:
            if replacing and not mark.whole:
                hint = "Read all its pages with getMemory's offset first."
                raise Refused(f"Only part of {name} has been read.", hint)
        elif not given:
            cause = f"{name} has changed since it was read." if mark else f"{name} must be read before it is edited."
            raise Refused(cause, "Read it with getMemory, then edit it.")

    def clear(self, scope: str, name: str) -> None:
        self._marks.pop((scope, name), None)

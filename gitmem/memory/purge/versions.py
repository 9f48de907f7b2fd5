"""Erasing one version of a file after another, at the cost of what each changes."""

from typing import NamedTuple

from gitmem.memory.purge.erase import Eraser
from gitmem.model.diff import common_ends
from gitmem.model.doubt.citations import text_key
from gitmem.model.entity import Entity, Fact
from gitmem.model.facts import FACT_TYPE
from gitmem.model.markdown import body, entity_file
from gitmem.model.text import PURGED_MARK

_FEW_FACTS = 20  # a version with no more is quick to erase, and not worth keeping in memory


class _Erased(NamedTuple):
    entity: Entity  # as it was
    path: str
    content: bytes
    renames: int  # that the eraser knew of


class VersionEraser:
    """Erases the versions of one entity's file, with the same results as `Eraser.file`."""

    def __init__(self, eraser: Eraser) -> None:
        self.fact_keys: set[str] = set()  # the `text_key` of each fact that has changed or gone
        self._eraser = eraser
        self._erased: _Erased | None = None

    def erase(self, entity: Entity) -> tuple[str, bytes] | None:
        """Return a version's new path and content, or None if it goes."""
        erased = self._patched(entity)
        if erased is None:
            erased = self._eraser.file(entity.path, entity.stored, entity)
            if erased != (entity.path, entity.stored):
                after = entity_file.parse_if_text(erased[1], erased[0]) if erased else None
                gone = {fact.text for fact in entity.facts} - {fact.text for fact in (after.facts if after else ())}
                self.fact_keys.update(map(text_key, gone))
        if erased and len(entity.facts) > _FEW_FACTS:
            self._erased = _Erased(entity, *erased, len(self._eraser.renamed))
        return erased

    def _patched(self, entity: Entity) -> tuple[str, bytes] | None:
        """Make this version's edit to the last erased one, if it only concerns facts that the purge leaves alone."""
        last, eraser = self._erased, self._eraser
        if (
            not last
            or last.renames != len(eraser.renamed)
            or entity.type == FACT_TYPE
            or entity.name in eraser.absorbed
        ):
            return None
        head, tail = common_ends(last.entity.facts, entity.facts)
        # The fact before the edit shows where it belongs.
        was, now = (one.facts[max(head - 1, 0) : len(one.facts) - tail] for one in (last.entity, entity))
        if not head or any(PURGED_MARK in fact.text or eraser.fact(fact) != fact for fact in (*was, *now)):
            return None
        old, new = _bullets(was, entity), _bullets(now, entity)
        if _replaced_once(last.entity.stored, old, new) != entity.stored:
            return None
        return (last.path, content) if (content := _replaced_once(last.content, old, new)) else None


def _replaced_once(data: bytes, old: bytes, new: bytes) -> bytes | None:
    parts = data.split(old)
    return new.join(parts) if len(parts) == 2 else None


def _bullets(facts: tuple[Fact, ...], entity: Entity) -> bytes:
    """Render facts as whole lines of a list, with the line break before the first."""
    return b"\n" + body.render(body.Body("", facts, ()), {}, bool(entity.ids)).partition("\n")[2].encode()

"""Purging one version of a file after another, at the cost of what each changes."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from gitmem.memory.purge.erase import SHORTEST_TEXT, Eraser, in_messages, quotable_texts
from gitmem.model.diff import common_ends
from gitmem.model.doubt.citations import text_key
from gitmem.model.entity import Entity, Fact, without_shared_facts
from gitmem.model.facts import FACT_TYPE
from gitmem.model.markdown import body, entity_file
from gitmem.model.text import PURGED_MARK

_FEW_FACTS = 20  # a version with no more is quick to erase, and not worth keeping in memory
_WORD = re.compile("[a-z0-9]+")  # a quote begins and ends where such a word does


class PurgedTexts:
    """Collects the texts of a purged file's versions, to find those that a message quotes without trying each."""

    def __init__(self) -> None:
        self.fact_keys: set[str] = set()  # the `text_key` of each fact
        # By the longest word of each spelling, and by its opening. Both are in lower case.
        self._by_word = defaultdict[str, set[str]](set)
        self._by_opening = defaultdict[str, set[str]](set)
        self._latest = Entity("")

    def add(self, version: Entity) -> Entity:
        """Add a version, and return what it has that the one before lacked."""
        _, new = without_shared_facts(self._latest, version)
        new = replace(new, note="") if new.note == self._latest.note else new
        self._latest = version
        self.fact_keys.update(text_key(fact.text) for fact in new.facts)
        for text in (text for text in map(str.strip, quotable_texts(new)) if len(text) >= SHORTEST_TEXT):
            for spelled in map(str.lower, in_messages(text)):
                self._by_word[max(_WORD.findall(spelled), key=len, default="")].add(text)
                self._by_opening[spelled[:SHORTEST_TEXT]].add(text)
        return new

    def quoted_in(self, message: str) -> set[str]:
        """Return the purged entity's texts that the message may hold, whole or cut short."""
        lowered = message.lower()
        found = {text for word in {"", *_WORD.findall(lowered)} for text in self._by_word.get(word, ())}
        starts = range(len(lowered)) if "…" in message else ()
        return found.union(*(self._by_opening.get(lowered[at : at + SHORTEST_TEXT], ()) for at in starts))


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
        if not last or last.renames != len(eraser.renamed):
            return None
        if entity.type == FACT_TYPE or entity.name in eraser.absorbed:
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

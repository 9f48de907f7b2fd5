"""Finding which of a purged entity's texts a commit's message may quote, without trying each of them."""

import re
from collections import defaultdict
from dataclasses import replace

from gitmem.memory.purge.erase import SHORTEST_TEXT, in_messages, quotable_texts
from gitmem.model.doubt.citations import text_key
from gitmem.model.entity import Entity, without_shared_facts

_WORD = re.compile("[a-z0-9]+")  # a quote begins and ends where such a word does


class PurgedTexts:
    """Collects the texts of all the versions of one purged file."""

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

"""Keeping notes under exact keys from Python."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from gitmem.api import values
from gitmem.api.values import Note
from gitmem.errors import BadInput
from gitmem.memory.notes.collection import Editor, edit_notes, keys_of, read_notes
from gitmem.memory.recall.whole_notes import rank_notes
from gitmem.model.facts import FACT_TYPE
from gitmem.store.scope import Scope
from gitmem.store.write.options import WriteOptions

T = TypeVar("T")


class Collection:
    """A Collection is a set of notes under exact keys, from `Scope.collection`. No key leads to any other entity."""

    def __init__(
        self, name: str, scope: Scope, existing: Callable[[], Scope], options: Callable[[str], WriteOptions]
    ) -> None:
        if not re.fullmatch(r"\w[\w-]{0,49}", name) or name == FACT_TYPE:
            hint = f'Use up to 50 letters, digits, "-" and "_", other than "{FACT_TYPE}".'
            raise BadInput(f"{name!r} cannot be a collection's name.", hint)
        self.name: str = name
        self._scope = scope
        self._existing = existing
        self._options = options

    def get(self, key: str) -> Note | None:
        """Return a note, or None if there is none. A hand edit to its file is committed first."""
        return next(iter(self.read([key])), None)

    def read(self, keys: Iterable[str]) -> list[Note]:
        """Return those of these notes that exist, in the order given. Hand edits to their files are committed first."""
        return list(map(values.of_stored, read_notes(self._existing(), self.name, keys)))

    def keys(self, prefix: str = "") -> Iterator[str]:
        """Yield the keys that start with the prefix, in order. They are read as they are taken."""
        return keys_of(self._existing().read, self.name, prefix)

    def rank(self, query: str, prefix: str = "") -> dict[str, float]:
        """Return the keys under the prefix whose notes match the query, with their scores, best first."""
        scores, notices = rank_notes(self._existing(), query, self.name, f"{self.name}/{prefix}")
        for notice in notices:
            warnings.warn(notice, stacklevel=2)
        return {name[len(self.name) + 1 :]: score for name, score in scores.items()}

    def edit(self, change: Callable[[Editor], T], *, reason: str = "") -> T:
        """Make all that `change` does to its Editor one commit, or none if it raises, and return its result.

        No other write comes between its reads and its writes. It may run more than once, so it must do nothing else.
        """
        outcome = edit_notes(self._scope, self._options(reason), self.name, change)
        for notice in outcome.warnings:
            warnings.warn(notice, stacklevel=2)
        return outcome.value

"""The run in which an agent mends the entries that the prompt tend_memory has listed."""

import time

from gitmem.store.actor import new_run

_IDLE_SECONDS = 10 * 60


class Tending:
    """Keeps those changes apart from the rest of the session, so that one revert takes back them and nothing else.

    It ends with an empty page, or with a pause.
    """

    def __init__(self) -> None:
        self.run = ""
        self._listed: set[str] = set()
        self._ends = 0.0

    def begin(self) -> None:
        self.run, self._listed = new_run(), set()

    def note_page(self, ids: list[str]) -> None:
        self._listed = self._listed.union(ids) if ids else set()
        self._ends = time.monotonic() + _IDLE_SECONDS

    def run_for(self, key: str) -> str:
        """Return the run, if a change to the entry with this id is part of it."""
        if time.monotonic() > self._ends or not any(one.startswith(key.strip().lower()) for one in self._listed):
            return ""
        self._ends = time.monotonic() + _IDLE_SECONDS
        return self.run

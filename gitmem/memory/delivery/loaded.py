"""What a client has read by itself, and need not be handed again."""

import re
from collections.abc import Callable

from gitmem.caching import cached_property
from gitmem.model.facts import SearchEntry

_BULLET = re.compile(r"^(?:[-*+]|[0-9]{1,9}[.)])\s+")


class Loaded:
    """Holds the text that `read` gives. It goes by lines, so what was added in gitmem is still given."""

    def __init__(self, read: Callable[[], str] = str) -> None:
        self._read = read

    def has_line(self, line: str) -> bool:
        return bool(self._text) and _BULLET.sub("", line.strip()) in self._lines

    def has_block(self, text: str) -> bool:
        """Say whether all of a note's block is loaded. It may begin or end within a line."""
        return bool(self._text) and (text.strip() in self._text or all(map(self.has_line, text.split("\n"))))

    def has(self, entry: SearchEntry) -> bool:
        if entry.kind != "passage":
            return self.has_line(entry.text)
        # A passage may begin or end within a long line.
        return bool(self._text) and all(line.strip() in self._text for line in entry.text.split("\n"))

    @cached_property
    def _text(self) -> str:
        return self._read()

    @cached_property
    def _lines(self) -> set[str]:
        return {_BULLET.sub("", line.strip()) for line in self._text.splitlines()} - {""}

"""Finding the JSON records in a file, however it was saved, and whatever else is wrong with it.

JSON Lines, an array, one object and `{"entities": [...], "relations": [...]}` all come out alike.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from gitmem.formats.contents import Problem
from gitmem.model.patterns import possessive
from gitmem.model.text import quote

LISTS = {"entities": "entity", "relations": "relation"}
_ALL_LISTS: dict[str, str | None] = {**LISTS, "results": None, "memories": None}  # mem0's and mcp-memory-service's

# Numbers keep their spelling, as a name such as 1.10 is text to us.
_DECODER = json.JSONDecoder(strict=False, parse_int=str, parse_float=str, parse_constant=str)
_GAP = re.compile(r"[\s,\ufeff\x00\x1a\x1e]*")
_COLON = re.compile(r"\s*:\s*")
_TRAILING_COMMA = re.compile(r",(?=\s*[\]}])")  # what deleting the last item by hand leaves
IN_STRING = possessive(r'[^"\\\n]+|\\.')
_STRING_OR_TRAILING_COMMA = re.compile(rf'("{IN_STRING}"?)|{_TRAILING_COMMA.pattern}')
_RECORD_START = re.compile(r'\{\s*"')
_OPENS_BLOCK = re.compile(r'\{[ \t]*\n\s*"')
_OPENS_DOCUMENT = re.compile(r'\[|\{\s*"(?:entities|relations|results|memories)"\s*:\s*\[|\{\s*"export_metadata"')
# What stands between the records of a document that could not be read whole.
_SKELETON = re.compile(r'[\]}]|"(?:entities|relations|results|memories)"\s*:\s*\[')


class Record(NamedTuple):
    line: int
    value: Any
    kind: str | None = None  # "entity" or "relation", if the record stood in a list of those


class _Text(str):
    """Keeps json from counting lines from the top for each error, which is quadratic in a damaged file."""

    def count(self, *_: Any) -> int:
        return 0

    def rfind(self, *_: Any) -> int:
        return 0


def scan(text: str) -> Iterator[Record | Problem]:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if _TRAILING_COMMA.search(text):
        text = _STRING_OR_TRAILING_COMMA.sub(r"\1", text)
    return _Scanner(text).scan()


class _Scanner:
    def __init__(self, text: str) -> None:
        self._text = _Text(text)
        self._counted = (0, 1)

    def scan(self) -> Iterator[Record | Problem]:
        text, position, salvaging = self._text, 0, False
        while (position := self._skip(_GAP, position)) < len(text):
            if salvaging and _SKELETON.match(text, position):
                position = self._skip(_SKELETON, position)
                continue
            try:
                if text[position] not in "{[":
                    # Read as a string, a stray quote would swallow the start of the next line.
                    raise json.JSONDecodeError("Expecting a record", text, position)
                value, end = _DECODER.raw_decode(text, position)
            except (json.JSONDecodeError, RecursionError) as error:
                opening = _OPENS_DOCUMENT.match(text, position)
                salvaging = salvaging or bool(opening)
                failed_at = getattr(error, "pos", position)
                # A record on one line that was cut short fails on the next, which is not to blame.
                spans_lines = opening or _OPENS_BLOCK.match(text, position)
                line = self._line(position)
                line += text[position : min(failed_at, len(text) - 1)].count("\n") if spans_lines else 0
                detail = getattr(error, "msg", "nested too deeply").removesuffix(" at").removesuffix(" starting")
                yield Problem(line, f"not valid JSON ({detail[0].lower()}{detail[1:]})")
                position = self._resume(position, failed_at if spans_lines and not opening else position)
            else:
                yield from self._unpack(value, position)
                position = end

    def _resume(self, start: int, failed_at: int) -> int:
        """Return where to go on after an error: at the next record, or in a file of lines at the next line."""
        found = _RECORD_START.search(self._text, start + 1)
        record = found.start() if found else len(self._text)
        line = self._text.find("\n", start, record)
        indented = self._text[line + 1 : line + 2] in ' \t"]}'
        return line if line >= 0 and failed_at == start and not indented else record

    def _unpack(self, value: Any, position: int) -> Iterator[Record | Problem]:
        items = self._members(position) if isinstance(value, list) else [(None, value, position)]
        for _, item, start in items:
            if not _is_graph(item):
                yield Record(self._line(start), item)
                continue
            for key, member, at in self._members(start):
                if key in _ALL_LISTS and isinstance(member, list):
                    yield from (Record(self._line(n), record, _ALL_LISTS[key]) for _, record, n in self._members(at))
                elif isinstance(member, list) and member:
                    yield Problem(self._line(at), f"{quote(key or '')} is not a list that gitmem knows")
                elif key in LISTS and member is not None:
                    yield Record(self._line(at), member)

    def _members(self, position: int) -> Iterator[tuple[str | None, Any, int]]:
        """Yield the key, value and position of each member of the valid array or object at the position."""
        text, key = self._text, None
        keyed = text[position] == "{"
        position += 1
        while text[position := self._skip(_GAP, position)] not in "]}":
            if keyed:
                key, position = _DECODER.raw_decode(text, position)
                position = self._skip(_COLON, position)
            value, end = _DECODER.raw_decode(text, position)
            yield key, value, position
            position = end

    def _skip(self, pattern: re.Pattern[str], position: int) -> int:
        found = pattern.match(self._text, position)
        return found.end() if found else position

    def _line(self, position: int) -> int:
        """Return the position's line number. Counting goes on from the last call, so positions must not decrease."""
        start, line = self._counted
        self._counted = position, line + str.count(self._text, "\n", start, position)
        return self._counted[1]


def _is_graph(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if "name" in value:  # an entity's own record may list its relations
        return isinstance(value.get("entities"), list)
    return any(isinstance(value.get(key), list) for key in (LISTS if "fact" in value else _ALL_LISTS))

"""Telling a text's prose from its code, in which nothing is a link."""

import re
from collections.abc import Iterator

from gitmem.model.markdown import fences

_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")
_TICKS = re.compile(r"`+")


def outside_code(text: str) -> Iterator[tuple[int, int]]:
    """Yield the stretches of text outside fenced blocks, indented blocks and code spans."""
    fence, in_list, indented, after_blank = "", False, False, True
    paragraph = position = 0
    for line in text.split("\n"):
        blank = not line.strip()
        if not blank:
            deep = line.startswith(("    ", "\t"))
            indented = deep and not in_list and (indented or after_blank)
            in_list = not indented and (bool(_LIST_ITEM.match(line)) or (in_list and line[0] in " \t"))
        was_fenced = bool(fence)
        if fence or not indented:
            fence = fences.open_after(line, fence, nested=True)
        code = was_fenced or bool(fence) or indented
        if code or blank or _LIST_ITEM.match(line):
            yield from _outside_spans(text, paragraph, position)
            paragraph = position + len(line) + 1 if code else position
        position += len(line) + 1
        after_blank = blank
    yield from _outside_spans(text, paragraph, len(text))


def _outside_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the stretches outside code spans. A span runs from some backticks to the next run of just as many."""
    runs = list(_TICKS.finditer(text, start, end))
    closers: dict[int, re.Match[str] | None] = {}
    latest: dict[int, re.Match[str]] = {}
    for run in reversed(runs):
        closers[run.start()] = latest.get(len(run[0]))
        latest[len(run[0])] = run
    for run in runs:
        if run.start() >= start and (closer := closers[run.start()]):
            yield start, run.start()
            start = closer.end()
    yield start, end

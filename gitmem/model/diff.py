"""Comparing two texts line by line."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

_MOST_COMPARED = 300  # lines


class Hunk(NamedTuple):
    """One edit, in which `lines` replace the old lines from `start` up to `end`."""

    start: int
    end: int
    lines: list[str]


def note_lines(note: str) -> list[str]:
    return note.split("\n") if note else []


def hunks(old: list[str], new: list[str]) -> Iterator[Hunk]:
    """Yield the edits from old to new. difflib is quadratic or worse, so a long text is first cut at `_anchors`."""
    head, tail = common_ends(old, new)
    ends = len(old) - tail, len(new) - tail
    anchors = _anchors(old, new, head, ends) if sum(ends) - 2 * head > _MOST_COMPARED else []
    starts = head, head
    for anchor in (*anchors, ends):
        yield from _compared(old[starts[0] : anchor[0]], new[starts[1] : anchor[1]], starts[0])
        starts = anchor[0] + 1, anchor[1] + 1


def _compared(old: list[str], new: list[str], offset: int) -> Iterator[Hunk]:
    head, tail = common_ends(old, new)
    old, new, offset = old[head : len(old) - tail], new[head : len(new) - tail], offset + head
    if old and new and len(old) + len(new) <= _MOST_COMPARED:
        from difflib import SequenceMatcher

        for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
            if tag != "equal":
                yield Hunk(offset + start, offset + end, new[new_start:new_end])
    elif old or new:
        yield Hunk(offset, offset + len(old), new)


def _anchors(old: list[str], new: list[str], start: int, ends: tuple[int, int]) -> list[tuple[int, int]]:
    """Return the line numbers, on each side, of the longest run of lines that both have once and in the same order."""
    counts = Counter(old[start : ends[0]]), Counter(new[start : ends[1]])
    places = {line: n for n, line in enumerate(new[start : ends[1]], start) if counts[0][line] == counts[1][line] == 1}
    lasts: list[int] = []  # for each length, the lowest place at which a run of that length ends
    before: dict[int, tuple[int, int | None]] = {}
    for number, line in enumerate(old[start : ends[0]], start):
        if line in places:
            length = bisect_left(lasts, places[line])
            lasts[length : length + 1] = [places[line]]
            before[places[line]] = number, lasts[length - 1] if length else None
    run: list[tuple[int, int]] = []
    place = lasts[-1] if lasts else None
    while place is not None:
        run.append((before[place][0], place))
        place = before[place][1]
    return run[::-1]


def both_versions(one: list[str], other: list[str]) -> list[str]:
    """Return one version after the other, in sorted order, with the lines that open or close both written once."""
    first, second = sorted((one, other))
    head, tail = common_ends(first, second)
    return first[: len(first) - tail] + second[head:]


def common_ends(one: Sequence[object], other: Sequence[object]) -> tuple[int, int]:
    """Count the items that both begin with, and how many of the rest both end with."""
    ours, theirs = len(one), len(other)
    head = _equal_run(min(ours, theirs), lambda low, high: one[low:high] == other[low:high])
    tail = _equal_run(
        min(ours, theirs) - head, lambda low, high: one[ours - high : ours - low] == other[theirs - high : theirs - low]
    )
    return head, tail


def _equal_run(most: int, are_equal: Callable[[int, int], bool]) -> int:
    """Find the first difference by halving. Whole stretches are compared, so no loop in Python visits each item."""
    known = 0
    while known < most:
        if are_equal(known, middle := (known + most + 1) // 2):
            known = middle
        else:
            most = middle - 1
    return known

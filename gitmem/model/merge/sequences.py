"""Three-way merges of ordered sets and of lines."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple, TypeVar

Key = TypeVar("Key", bound=str | tuple[str, str])

_MOST_COMPARED = 300  # lines


def merge_order(
    base: Sequence[Key], ours: Sequence[Key], theirs: Sequence[Key], keep: Collection[Key], prefer_ours: bool
) -> list[Key]:
    """Put `keep` in order. An addition follows the item that it followed on its own side."""
    shared = set(base).intersection(ours, theirs, keep)
    old, mine, other = ([key for key in side if key in shared] for side in (base, ours, theirs))
    if mine == old:
        skeleton = other
    elif prefer_ours or other in (old, mine):
        skeleton = mine
    else:
        skeleton = old

    def additions(side: Sequence[Key], wanted: Collection[Key]) -> dict[Key | None, list[Key]]:
        runs: dict[Key | None, list[Key]] = {}
        anchor = None
        for key in side:
            if key in shared:
                anchor = key
            elif key in wanted:
                runs.setdefault(anchor, []).append(key)
        return runs

    our_runs = additions(ours, keep)
    their_runs = additions(theirs, set(keep).difference(ours) if prefer_ours else keep)
    order: list[Key] = []
    for anchor in (None, *skeleton):
        if anchor is not None:
            order.append(anchor)
        our_run, their_run = our_runs.get(anchor, []), their_runs.get(anchor, [])
        if our_run and their_run and our_run != their_run and not prefer_ours:
            order += sorted(our_run + their_run)
        else:
            order += their_run + our_run  # in a revert, what comes back is the older
    return list(dict.fromkeys(order))


class Hunk(NamedTuple):
    """`lines` replace the old lines from `start` up to `end`."""

    start: int
    end: int
    lines: list[str]


def note_lines(note: str) -> list[str]:
    return note.split("\n") if note else []


def hunks(old: list[str], new: list[str]) -> Iterator[Hunk]:
    """difflib is quadratic or worse, so a long text is first cut at the lines that each side has once."""
    head, tail = _common_ends(old, new)
    ends = len(old) - tail, len(new) - tail
    is_long = sum(ends) - 2 * head > _MOST_COMPARED
    starts = head, head
    for anchor in (*(_anchors(old, new, head, ends) if is_long else ()), ends):
        yield from _compared(old[starts[0] : anchor[0]], new[starts[1] : anchor[1]], starts[0])
        starts = anchor[0] + 1, anchor[1] + 1


def _compared(old: list[str], new: list[str], offset: int) -> Iterator[Hunk]:
    head, tail = _common_ends(old, new)
    old, new, offset = old[head : len(old) - tail], new[head : len(new) - tail], offset + head
    if old and new and len(old) + len(new) <= _MOST_COMPARED:
        for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
            if tag != "equal":
                yield Hunk(offset + start, offset + end, new[new_start:new_end])
    elif old or new:
        yield Hunk(offset, offset + len(old), new)


def _anchors(old: list[str], new: list[str], start: int, ends: tuple[int, int]) -> list[tuple[int, int]]:
    """The longest run of such lines that both sides have in the same order, with their numbers on each."""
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


def merge_text(base: str, ours: str, theirs: str, prefer_ours: bool) -> tuple[str, bool]:
    """The merged text, and whether both sides changed one place."""
    if ours == base or theirs in (base, ours):
        return theirs if ours == base else ours, False
    old = note_lines(base)
    edits = sorted((hunk, side) for side, text in enumerate((ours, theirs)) for hunk in hunks(old, note_lines(text)))
    merged: list[str] = []
    done, clashed = 0, False
    for start, end, group in _overlapping(edits):
        merged += old[done:start]
        done = end
        mine, other = (_apply(old, start, end, [h for h, s in group if s == side]) for side in (0, 1))
        if len(group) == 1:
            merged += group[0][0].lines
        elif mine == other:
            merged += mine
        else:
            clashed = True
            merged += mine if prefer_ours else _both(*sorted((mine, other)))
    return "\n".join(merged + old[done:]), clashed


def _overlapping(edits: list[tuple[Hunk, int]]) -> list[tuple[int, int, list[tuple[Hunk, int]]]]:
    """Edits to neighbouring lines are apart; two insertions at one point are not."""
    groups: list[tuple[int, int, list[tuple[Hunk, int]]]] = []
    for edit in edits:
        hunk = edit[0]
        if groups and (hunk.start < groups[-1][1] or (hunk.start, hunk.end) == groups[-1][:2]):
            start, end, group = groups.pop()
            group.append(edit)
            groups.append((start, max(end, hunk.end), group))
        else:
            groups.append((hunk.start, hunk.end, [edit]))
    return groups


def _apply(old: list[str], start: int, end: int, edits: list[Hunk]) -> list[str]:
    lines: list[str] = []
    for hunk in edits:
        lines += old[start : hunk.start] + hunk.lines
        start = hunk.end
    return lines + old[start:end]


def _both(first: list[str], second: list[str]) -> list[str]:
    """One version after the other, with the lines that open or close both written once."""
    head, tail = _common_ends(first, second)
    return first[: len(first) - tail] + second[head:]


def _common_ends(one: list[str], other: list[str]) -> tuple[int, int]:
    most = min(len(one), len(other))
    head = next((n for n in range(most) if one[n] != other[n]), most)
    tail = next((n for n in range(most - head) if one[-1 - n] != other[-1 - n]), most - head)
    return head, tail

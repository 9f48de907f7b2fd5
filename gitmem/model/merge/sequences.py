"""Three-way merges of ordered sets and of lines."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from gitmem.model.diff import Hunk, both_versions, hunks, note_lines

Key = TypeVar("Key", bound=str | tuple[str, str])
Lines = list[str]
_Edit = tuple[Hunk, int]  # and the side that made it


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


def merge_text(
    base: str,
    ours: str,
    theirs: str,
    settle: Callable[[Lines, Lines], Lines] = both_versions,
    were_rivals: Callable[[Lines, Lines], bool] = lambda one, other: False,
) -> str:
    """Merge texts by lines. `settle` is given our version and theirs of each place that both have changed.

    Two neighbouring runs of lines, of which each side has removed one, are such a place if they `were_rivals`.
    """
    if ours == base or theirs in (base, ours):
        return theirs if ours == base else ours
    old = note_lines(base)
    edits = sorted((hunk, side) for side, text in enumerate((ours, theirs)) for hunk in hunks(old, note_lines(text)))
    edits = [
        edit for number, edit in enumerate(edits) if not _is_repeated(edit, edits[max(number - 1, 0) : number + 2])
    ]
    merged: Lines = []
    done = 0
    for start, end, group in _overlapping(old, edits, were_rivals):
        merged += old[done:start]
        done = end
        mine, other = (_apply(old, start, end, [h for h, s in group if s == side]) for side in (0, 1))
        merged += group[0][0].lines if len(group) == 1 else mine if mine == other else settle(mine, other)
    return "\n".join(merged + old[done:])


def _is_repeated(edit: _Edit, neighbours: list[_Edit]) -> bool:
    """Say whether an edit only inserts the lines that the other side's replacement there begins or ends with."""
    (start, end, lines), side = edit
    replacing = (one for one, other_side in neighbours if other_side != side and one.start < one.end and start == end)
    return any(
        (one.start == start and one.lines[: len(lines)] == lines)
        or (one.end == start and one.lines[-len(lines) :] == lines)
        for one in replacing
    )


def _overlapping(
    old: Lines, edits: list[_Edit], were_rivals: Callable[[Lines, Lines], bool]
) -> list[tuple[int, int, list[_Edit]]]:
    """Group the edits that overlap. Edits to neighbouring lines do not; two insertions at one point do."""
    groups: list[tuple[int, int, list[_Edit]]] = []
    for hunk, side in edits:
        if groups:
            start, end, group = groups[-1]
            last, last_side = group[-1]
            are_removals = side != last_side and not (
                hunk.lines or last.lines or "".join(old[end : hunk.start]).strip()
            )
            if (
                hunk.start < end
                or (hunk.start, hunk.end) == (start, end)
                or (are_removals and were_rivals(old[start:end], old[hunk.start : hunk.end]))
            ):
                group.append((hunk, side))
                groups[-1] = start, max(end, hunk.end), group
                continue
        groups.append((hunk.start, hunk.end, [(hunk, side)]))
    return groups


def _apply(old: list[str], start: int, end: int, edits: list[Hunk]) -> list[str]:
    lines: list[str] = []
    for hunk in edits:
        lines += old[start : hunk.start] + hunk.lines
        start = hunk.end
    return lines + old[start:end]

"""The JSON that several answers share. Every list in an answer is bounded, and says how to go on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from gitmem.memory.history.lives import Life
from gitmem.model.diff import hunks, note_lines
from gitmem.model.history.changes import Change, digest, lines_of, losses_first
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.text import Json, shorten
from gitmem.store.scope import Scope
from gitmem.store.write.draft import BESIDE_THE_ENTITIES
from gitmem.store.write.options import Outcome
from gitmem.web.wording import for_page

PAGE = 30
CONTEXT = 2  # lines on each side of a changed one

Parts = Sequence[tuple[Scope, Outcome[Any]]]  # what one action does in each scope

_MOST_CHARACTERS = 2000
_MOST_LINES = 60


def of_entry(entry: LogEntry) -> Json:
    said = entry.message
    return entry.as_json() | {"subject": shorten(said.subject, 300), "reason": shorten(said.reason, _MOST_CHARACTERS)}


def of_new_home(found: tuple[Scope, Life] | None) -> Json | None:
    return {"scope": found[0].name, "entityId": found[1].ids[0]} if found else None


def shown_lines(change: Change) -> Iterator[tuple[str, str]]:
    """Yield a change's lines. A retraction is signed as a loss, and a note's lines come among their neighbours."""
    retractions = [(was, now) for was, now in change.facts_changed if now.retracted and not was.retracted]
    yield from (("-", f"{now.text} (retracted)") for _, now in retractions)
    others = [pair for pair in change.facts_changed if pair not in retractions] if retractions else change.facts_changed
    yield from lines_of(replace(change, facts_changed=others, lines_added=[], lines_removed=[]))
    if change.lines_added or change.lines_removed:
        yield from _note_in_context(*(note_lines(one.note if one else "") for one in (change.before, change.after)))


def _note_in_context(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the changed lines and those around them. The sign "#" starts each stretch."""
    edits, shown = list(hunks(old, new)), None
    for edit, following in zip(edits, [*(one.start for one in edits[1:]), len(old)], strict=True):
        start = max(edit.start - CONTEXT, shown or 0)
        if start != shown:
            yield "#", f"Note, from line {start + 1:,}" if start else "Note"
        shown = min(edit.end + CONTEXT, following)
        stretches = old[start : edit.start], old[edit.start : edit.end], edit.lines, old[edit.end : shown]
        yield from ((sign, line) for sign, lines in zip(" -+ ", stretches, strict=True) for line in lines)


def of_change(change: Change, first_line: int = 0) -> Json:
    """Give some lines of one entity's change. A very long line goes on in the next."""
    lines = [
        [sign, text[start : start + _MOST_CHARACTERS]]
        for sign, text in shown_lines(change)
        for start in range(0, len(text) or 1, _MOST_CHARACTERS)
    ][first_line:]
    entity = change.after or change.before
    shown = {"name": change.name, "status": change.status, "type": entity.type if entity and entity.has_type else ""}
    own = {"entityId": entity.ids[0]} if entity and entity.ids else {}
    return shown | own | {"lines": lines[:_MOST_LINES], "more": len(lines[_MOST_LINES:])}


def of_changes(changes: Sequence[Change], total: int | None = None) -> Json:
    return {"changes": list(map(of_change, changes[:PAGE])), "total": len(changes) if total is None else total}


def of_outcome(scope: Scope, outcome: Outcome[Any]) -> Json:
    """Say what an action has done, and how to take it back."""
    notes = [*map(str, outcome.decisions[:PAGE]), *outcome.warnings]
    commit = outcome.commit
    subject = commit and scope.read(lambda view: view.resolve(commit).message.subject)
    undo = commit and {"action": "revert", "scope": scope.name, "commit": commit}
    return {"commit": commit, "subject": subject, "undo": undo, "notes": list(map(for_page, notes))}


def of_outcomes(parts: Parts) -> Json:
    """Say what an action has done in several scopes. Undoing one commit of a move undoes the other too."""
    done = [of_outcome(scope, outcome) for scope, outcome in parts]
    notes = [note for one in done for note in one["notes"]]
    return next((one for one in done if one["commit"]), done[0]) | {"notes": notes}


def of_preview(parts: Parts, start: int, line: int | None) -> Json:
    """Give the totals of what an action would do, and a page of its changes and notes from `start` on, losses first.

    With a `line`, give instead the one change at `start`, from that line on. `seen` ties the action to all of it.
    """
    changes = [change for _, outcome in parts for change in outcome.changes]
    scope_of = {id(change): scope.name for scope, outcome in parts for change in outcome.changes}
    files: list[Json] = [
        {"name": path, "status": "written" if is_there else "deleted", "scope": scope.name, "isFile": True, "lines": []}
        for scope, outcome in parts
        for path, is_there in sorted(outcome.other_files.items(), key=lambda file: file[1])
    ]
    end = start + (PAGE if line is None else 1)
    page = [of_change(one, line or 0) | {"scope": scope_of[id(one)]} for one in losses_first(changes)[start:end]]
    page += files[max(start - len(changes), 0) : max(end - len(changes), 0)]
    remarks = (
        note for _, outcome in parts for note in (*map(str, outcome.decisions), *outcome.warnings, *outcome.remarks)
    )
    notes = [note for note in remarks if BESIDE_THE_ENTITIES not in note]
    signs = Counter(sign for change in changes for sign, text in shown_lines(change) if text.strip())
    totals = Counter[str](change.status for change in changes)
    return {
        "changes": page,
        "total": len(changes) + len(files),
        "totals": totals | Counter(removed=signs["-"], added=signs["+"], files=len(files)),
        "notes": list(map(for_page, notes[start : start + PAGE])),
        "noteCount": len(notes),
        "next": start + PAGE,
        "seen": digest(changes),
        "commit": None,
    }

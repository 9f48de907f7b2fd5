"""The JSON that several answers share. Every list in an answer is bounded, and says how to go on."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from gitmem.model.facts import ID_LENGTH
from gitmem.model.history.changes import Change, digest, lines_of, losses_first
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.text import Json, shorten
from gitmem.store.scope import Scope
from gitmem.store.write.options import Outcome

PAGE = 30

_MOST_CHARACTERS = 2000
_MOST_LINES = 60


def of_entry(entry: LogEntry) -> Json:
    said = entry.message
    return entry.as_json() | {"subject": shorten(said.subject, 300), "reason": shorten(said.reason, _MOST_CHARACTERS)}


def of_doubt(reason: str) -> str:
    """Return why a fact is in doubt, without its rival's id, which only the shell has a use for."""
    return re.sub(rf': [0-9a-f]{{{ID_LENGTH}}} "', ': "', reason, count=1)


def of_change(change: Change, first_line: int = 0) -> Json:
    """Give some lines of one entity's change. A very long line goes on in the next."""
    lines = [
        [sign, text[start : start + _MOST_CHARACTERS]]
        for sign, text in lines_of(change)
        for start in range(0, len(text), _MOST_CHARACTERS)
    ][first_line:]
    entity = change.after or change.before
    shown = {"name": change.name, "status": change.status, "type": entity.type if entity else ""}
    return shown | {"lines": lines[:_MOST_LINES], "more": len(lines[_MOST_LINES:])}


def of_changes(changes: Sequence[Change], total: int | None = None) -> Json:
    return {"changes": list(map(of_change, changes[:PAGE])), "total": len(changes) if total is None else total}


def of_outcome(scope: Scope, outcome: Outcome[Any]) -> Json:
    """Say what an action has done, and how to take it back."""
    notes = [*map(str, outcome.decisions[:PAGE]), *outcome.warnings]
    commit = outcome.commit
    subject = commit and scope.read(lambda view: view.resolve(commit).message.subject)
    done = {
        "commit": commit,
        "subject": subject,
        "undo": [{"action": "revert", "scope": scope.name, "commit": commit}] if commit else [],
    }
    return of_changes(outcome.changes) | done | {"notes": notes}


def of_preview(parts: Sequence[tuple[Scope, Outcome[Any]]], start: int, line: int | None) -> Json:
    """Give the totals of what an action would do, and a page of its changes and notes from `start` on, losses first.

    With a `line`, give instead the one change at `start`, from that line on. `seen` ties the action to all of it.
    """
    changes = [change for _, outcome in parts for change in outcome.changes]
    scope_of = {id(change): scope.name for scope, outcome in parts for change in outcome.changes}
    page = losses_first(changes)[start : start + (PAGE if line is None else 1)]
    notes = [note for _, outcome in parts for note in (*map(str, outcome.decisions), *outcome.remarks)]
    signs = Counter(sign for change in changes for sign, _ in lines_of(change))
    return {
        "changes": [of_change(change, line or 0) | {"scope": scope_of[id(change)]} for change in page],
        "total": len(changes),
        "totals": Counter[str](change.status for change in changes) | Counter(removed=signs["-"], added=signs["+"]),
        "notes": notes[start : start + PAGE],
        "noteCount": len(notes),
        "next": start + PAGE,
        "seen": digest(changes),
        "commit": None,
    }

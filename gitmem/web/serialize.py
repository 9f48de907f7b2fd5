"""The JSON that several answers share. Every list in an answer is bounded."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from gitmem.model.history.changes import Change, lines_of
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.text import Json, shorten
from gitmem.store.write.options import Outcome

PAGE = 30
MOST_CHARACTERS = 2000

_MOST_LINES = 60


def of_entry(entry: LogEntry) -> Json:
    said = entry.message
    return entry.as_json() | {"subject": shorten(said.subject, 300), "reason": shorten(said.reason, MOST_CHARACTERS)}


def of_changes(changes: Sequence[Change], total: int | None = None) -> Json:
    def shown(change: Change) -> Json:
        entity, lines = change.after or change.before, list(islice(lines_of(change), 10_000))
        cut = [[sign, shorten(text, MOST_CHARACTERS)] for sign, text in lines[:_MOST_LINES]]
        kind = entity.type if entity else ""
        return {"name": change.name, "status": change.status, "type": kind, "lines": cut, "more": len(lines) - len(cut)}

    return {"changes": list(map(shown, changes[:PAGE])), "total": len(changes) if total is None else total}


def of_outcome(outcome: Outcome[Any]) -> Json:
    notes = [*map(str, outcome.decisions[:PAGE]), *outcome.warnings]
    return of_changes(outcome.changes) | {"commit": outcome.commit, "notes": notes}

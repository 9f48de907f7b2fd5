"""One request of the page, and the shapes that several answers share. Every list in an answer is bounded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from gitmem.errors import BadInput
from gitmem.index.history import Entry
from gitmem.memory.graph import Json
from gitmem.model import limits, times
from gitmem.model.changes import Change, lines_of
from gitmem.model.text import shorten
from gitmem.store.actor import Actor
from gitmem.store.scope import Outcome, Scope, Write

PAGE = 30
MOST_CHARACTERS = 2000

_MOST_LINES = 60


@dataclass
class Ask:
    default: Scope
    actor: Actor
    remote_tokens: Mapping[str, str]
    arguments: dict[str, object]

    @property
    def scope(self) -> Scope:
        return self.default.store.scope(self.get("scope") or self.default.name)

    @property
    def how(self) -> Write:
        return Write(self.actor, dry_run=self.arguments.get("preview") is True)

    def get(self, key: str) -> str | None:
        value = self.arguments.get(key)
        if value is not None and not isinstance(value, str):
            raise BadInput(f"{key} must be text.", "Reload the page.")
        limits.check_unicode(value or "", key)
        return value or None

    def __getitem__(self, key: str) -> str:
        if (value := self.get(key)) is None:
            raise BadInput(f"{key} is missing.", "Reload the page.")
        return value

    def number(self, key: str) -> int:
        value = self.get(key) or "0"
        if not value.isdecimal() or len(value) > 9:
            raise BadInput(f"{key} must be a whole number.", "Reload the page.")
        return int(value)


def of_entry(entry: Entry) -> Json:
    said = entry.message
    who = {"author": entry.author, "client": said.client, "run": said.run}
    what = {"subject": shorten(said.subject, 300), "reason": shorten(said.reason, MOST_CHARACTERS), "op": said.op}
    return {"commit": entry.commit, "time": times.iso(entry.time)} | who | what


def of_changes(changes: Sequence[Change], total: int | None = None) -> Json:
    def shown(change: Change) -> Json:
        entity, lines = change.after or change.before, list(islice(lines_of(change), 10_000))
        cut = [[sign, shorten(text, MOST_CHARACTERS)] for sign, text in lines[:_MOST_LINES]]
        kind = entity.type if entity else ""
        return {"name": change.name, "status": change.status, "type": kind, "lines": cut, "more": len(lines) - len(cut)}

    return {"changes": list(map(shown, changes[:PAGE])), "total": len(changes) if total is None else total}


def of_outcome(outcome: Outcome[Any]) -> Json:
    notes = [*map(str, outcome.reports[:PAGE]), *outcome.warnings]
    return of_changes(outcome.changes) | {"commit": outcome.commit, "notes": notes}

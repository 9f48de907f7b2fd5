"""Reading a scope's history."""

from typing import NamedTuple

from gitmem.index.history import Entry
from gitmem.index.view import View
from gitmem.memory.graph import Json, missing
from gitmem.model import times
from gitmem.model.changes import Change, compare
from gitmem.model.entity import Relation
from gitmem.store.scope import Scope


class Logged(NamedTuple):
    entry: Entry
    entities: list[str]

    def as_json(self) -> Json:
        said = self.entry.message
        return {
            "commit": self.entry.commit,
            "time": times.iso(self.entry.time),
            "author": self.entry.author,
            "subject": said.subject,
            "op": said.op,
            "client": said.client,
            "run": said.run,
            "entities": self.entities,
        }


class Diff(NamedTuple):
    old: str | None
    new: str | None
    changes: list[Change]

    def as_json(self) -> Json:
        return {"from": self.old, "to": self.new, "changes": list(map(change_as_json, self.changes))}


def log(scope: Scope, name: str | None = None, limit: int | None = None) -> list[Logged]:
    """Newest first. With a name, the commits that changed that entity, even if it is gone or was renamed."""

    def query(view: View) -> list[Logged]:
        if name is not None and not view.history.log(name, 1):
            raise missing(view, name, otherwise="No commit of this scope has touched it.")
        entries = view.history.log(limit=limit) if name is None else view.history.life(name, limit)
        return [Logged(entry, view.history.touched(entry)) for entry in entries]

    return scope.read(query)


def diff(scope: Scope, first: str | None = None, second: str | None = None) -> Diff:
    """From one revision to another. One revision means that commit's own change; none, the last commit's."""

    def query(view: View) -> Diff:
        if view.tip is None and first is None:
            return Diff(None, None, [])
        entry = view.history.resolve("HEAD" if first is None else first)
        old, new = entry.parent, entry.commit
        if second is not None:
            old, new = new, view.history.resolve(second).commit
        return Diff(old, new, compare(*view.changes(old, new)))

    return scope.read(query)


def change_as_json(change: Change) -> Json:
    def relations(items: list[Relation]) -> list[Json]:
        return [{"from": change.name, "to": target, "relationType": kind} for kind, target in items]

    entity = change.after or change.before
    return {
        "name": change.name,
        "status": change.status,
        "entityType": entity.type if entity else None,
        "observations": {
            "added": [fact.text for fact in change.facts_added],
            "removed": [fact.text for fact in change.facts_removed],
            "changed": [{"from": old._asdict(), "to": new._asdict()} for old, new in change.facts_changed],
        },
        "relations": {"added": relations(change.relations_added), "removed": relations(change.relations_removed)},
        "note": {"added": change.lines_added, "removed": change.lines_removed},
        "fields": {key: {"from": old, "to": new} for key, (old, new) in change.fields.items()},
    }

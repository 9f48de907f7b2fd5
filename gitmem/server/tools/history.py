"""The tools that read history and take changes back. Every reply is bounded."""

from collections.abc import Sequence
from typing import Any

from gitmem.caller.subjects import subject_for
from gitmem.errors import BadInput
from gitmem.memory.graph import bad_cursor
from gitmem.memory.history.log import LogFilter, change_as_json, diff_revisions, list_commits
from gitmem.memory.history.revert import commits_of_runs
from gitmem.model.cutting.sentences import abridged
from gitmem.model.text import Json
from gitmem.server.tools.arguments import boolean, integer, record, string
from gitmem.server.tools.tool import CURSOR, REASON, SCOPE, Call, Reply, Toolset
from gitmem.store.scope import Scope
from gitmem.store.write.options import Outcome

TOOLSET = Toolset("read_history shows who changed what and why; revert_change undoes a wrong commit, or a whole run.")

_PAGE = 20
_MOST_COMMITS = 100
_MOST_ITEMS = 20
_MOST_CHARACTERS = 600
_PAGE_CHARACTERS = 20_000

_REVISION = string('A commit, a checkpoint or a time such as "3 days ago"')
_FILTERS = {"entity": string(), "since": _REVISION, "query": string("Only commits that added or removed this text")}
_UNDO = {"dryRun": boolean("Only show what would change")} | SCOPE | REASON


def _bounded(value: Any) -> Any:
    """Cut the long texts and lists in a JSON value. A list that is cut ends with how much more it has."""
    if isinstance(value, dict):
        return {key: _bounded(inner) for key, inner in value.items()}
    if isinstance(value, list):
        more = [f"… and {len(value) - _MOST_ITEMS:,} more"] if len(value) > _MOST_ITEMS else []
        return [*map(_bounded, value[:_MOST_ITEMS]), *more]
    return abridged(value, _MOST_CHARACTERS) if isinstance(value, str) else value


def _fitting(items: list[Json]) -> list[Json]:
    """Return as many items as fit in one reply, and at least one."""
    shown: list[Json] = []
    size = 0
    for item in map(_bounded, items):
        size += len(str(item))
        if shown and size > _PAGE_CHARACTERS:
            break
        shown.append(item)
    return shown


@TOOLSET.reads(
    "List commits, newest first: who changed what, when and why.",
    record({}, _FILTERS | {"limit": integer(minimum=1)} | CURSOR | SCOPE),
)
def read_history(call: Call) -> Reply:
    limit = min(call.get("limit", _PAGE), _MOST_COMMITS)
    wanted = LogFilter(since=call.get("since"), text=call.get("query"), after=call.get("cursor"))
    scope = call.existing_scope
    found = list_commits(scope, call.get("entity"), limit + 1, wanted)
    listed = [
        one.as_json()
        | {"subject": subject_for(call.actor.grant, scope, one.entry), "reason": one.entry.message.reason or None}
        for one in found[:limit]
    ]
    shown = _fitting(listed)
    call.caller.saw(scope, shown[0]["commit"] if shown else None)
    return Reply({"changes": shown} | ({"nextCursor": shown[-1]["commit"]} if len(found) > len(shown) else {}))


@TOOLSET.reads(
    "Show what changed between two revisions. With only from, up to now; with only to, in that commit.",
    record({}, {"from": _REVISION, "to": string(), "entity": string()} | CURSOR | SCOPE),
)
def diff_memory(call: Call) -> Reply:
    first, second = (call["from"], call.get("to", "HEAD")) if call.get("from") else (call.get("to"), None)
    start = 0
    if cursor := call.get("cursor"):
        # The cursor holds both commits, so that a write between pages changes nothing.
        *ends, offset = cursor.split(":")
        if len(ends) != 2 or not offset.isdecimal():
            raise bad_cursor(cursor)
        first, second = ends if ends[0] else (ends[1], None)
        start = int(offset[:9])
    found = diff_revisions(scope := call.existing_scope, first, second, call.get("entity"))
    call.caller.saw(scope, found.new if found.changes else None)
    shown = _fitting(list(map(change_as_json, found.changes[start : start + _PAGE])))
    end = start + len(shown)
    more = {"nextCursor": f"{found.old or ''}:{found.new}:{end}"} if end < len(found.changes) else {}
    return Reply({"from": found.old, "to": found.new, "changes": shown} | more)


def _taken_back(call: Call, parts: Sequence[tuple[Scope, Outcome[Any]]], nothing: str) -> Reply:
    """Reply with what was done in each scope. A change names its scope if that is not the call's."""
    for scope, outcome in parts:
        call.done(outcome, scope)
    call.commit = next((outcome.commit for _, outcome in parts if outcome.commit), None)
    changes = [(scope.name, change) for scope, outcome in parts for change in outcome.changes]
    shown = _fitting(
        [change_as_json(one) | ({} if name == call.scope.name else {"scope": name}) for name, one in changes[:_PAGE]]
    )
    if not changes:
        call.notices.append(nothing)
    elif call.get("dryRun"):
        call.notices.append("A dry run: nothing was changed.")
    if len(shown) < len(changes):
        call.notices.append(f"{len(changes) - len(shown):,} more entities are not shown.")
    kept = [str(decision) for _, outcome in parts for decision in outcome.decisions]
    return Reply({"changes": shown, "kept": _bounded(kept)})


@TOOLSET.deletes(
    "Undo one commit, or all that one run wrote, and keep all later work.",
    record({}, {"commit": string(), "run": string()} | _UNDO),
)
def revert_change(call: Call) -> Reply:
    if bool(call.get("commit")) == bool(call.get("run")):
        raise BadInput("Give either commit or run.", "read_history lists both.")
    scope = call.existing_scope
    if run := call.get("run"):
        # A run that wrote nothing to the default scope needs its scope named, like a commit.
        everywhere = not call.get("scope") and bool(commits_of_runs(scope, run))
        parts = call.caller.revert_run(scope, call.options, run, everywhere=everywhere)
    else:
        parts = call.caller.revert(scope, call.options, call["commit"])
    return _taken_back(call, parts, "That is already undone, so nothing was committed.")


@TOOLSET.deletes(
    "Bring back a deleted entity, or an earlier version of one.",
    record({"name": string()}, {"from": string("A revision; by default its last other version")} | _UNDO),
)
def restore_entity(call: Call) -> Reply:
    outcome = call.caller.restore(call.existing_scope, call.options, call["name"], call.get("from"))
    return _taken_back(call, [(call.scope, outcome)], "It is already as it was then, so nothing was committed.")

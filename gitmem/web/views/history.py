"""The timeline, and the whole of one commit."""

from gitmem.memory import browse
from gitmem.memory.history.log import LogFilter, diff_revisions, left_by_revert, list_commits, reverted, some_changes
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.text import Json, shorten
from gitmem.web.request import PageRequest
from gitmem.web.serialize import PAGE, of_change, of_changes, of_entry

_INLINE = 3  # entities of each commit
_MOST_ARRIVED = 200  # commits that may come in above those that a person is reading


def timeline(request: PageRequest) -> Json:
    """List the newest commits. With `reach`, go on to that commit, so that news pushes nothing off the end."""
    scope, most, reach = request.scope, request.most(PAGE), request.get("reach")
    only = LogFilter(**{key: request.get(key) for key in ("since", "until", "client", "run")})
    typed = request.get("entity")
    name = typed and next(iter(browse.names_like(scope, typed, 1)), typed)
    found = [one.entry for one in list_commits(scope, name, most + 1 + bool(reach) * _MOST_ARRIVED, only, most_names=0)]
    most = max([most, *(number for number, entry in enumerate(found, 1) if entry.commit == reach)])
    request.caller.saw(scope, found[0].commit if found else None)
    undone = scope.read(reverted)

    def changes(commit: str) -> Json:
        if name:
            return of_changes(diff_revisions(scope, commit, entity=name).changes)
        return of_changes(*some_changes(scope, commit, 0, _INLINE)) | {"next": _INLINE}

    def fate(entry: LogEntry) -> Json:
        revert = undone.get(entry.commit)
        left = scope.read(lambda view: left_by_revert(view, entry, revert)) if revert else []
        return {"reverted": bool(revert and not left), "left": [shorten(text, 200) for text in left[:PAGE]]}

    return {
        "commits": [of_entry(one) | changes(one.commit) | fate(one) for one in found[:most]],
        "more": len(found) > most,
        "entity": name,
    }


def commit(request: PageRequest) -> Json:
    """Give more of a commit's entities, from `start` on, or more of one `entity`, from its `line` on."""
    if name := request.get("entity"):
        changes = diff_revisions(request.scope, request["commit"], entity=name).changes
        return {"changes": [of_change(change, request.number("line")) for change in changes]}
    start = request.number("start")
    return of_changes(*some_changes(request.scope, request["commit"], start, PAGE - 2)) | {"next": start + PAGE - 2}

"""The tool that syncs at once. It is listed while the store has a remote."""

from gitmem.errors import RemoteError
from gitmem.memory.sync.exchange import Synced
from gitmem.model.text import Json
from gitmem.server.tools.arguments import record, string
from gitmem.server.tools.tool import Call, Reply, Tool

_MOST_SHOWN = 20


def sync_memory(call: Call) -> Reply:
    results = [one for _, some in call.caller.sync(call.get("scope") or None) for one in some]
    if results and all(result.error for result in results):
        raise RemoteError("\n".join(f"{result.remote}: {result.error}" for result in results))
    return Reply({"results": list(map(_as_json, results))})


def _as_json(result: Synced) -> Json:
    shown = {
        "remote": result.remote,
        "scope": result.scope,
        "received": result.received,
        "sent": result.sent,
        "changed": [change.name for change in result.changes[:_MOST_SHOWN]],
        "decided": list(map(str, result.decisions[:_MOST_SHOWN])),
    }
    return shown | {"error": str(result.error)} if result.error else shown


TOOL = Tool(
    "sync_memory",
    "Exchange changes with the memory's remotes now: pull, merge and push.",
    record({}, {"scope": string("Omit for every shared scope")}),
    "syncs",
    sync_memory,
    is_listed=lambda connection: not connection.is_lean and bool(connection.caller.syncable()),
)

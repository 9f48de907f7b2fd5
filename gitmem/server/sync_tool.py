"""The tool that syncs at once. It is listed while the store has a remote."""

from gitmem.errors import RemoteError
from gitmem.memory import remotes, sync
from gitmem.memory.exchange import Order, Synced
from gitmem.memory.graph import Json
from gitmem.server.arguments import record, string
from gitmem.server.tool import Call, Reply, Tool

_MOST_SHOWN = 20


def sync_memory(call: Call) -> Reply:
    store, scope = call.connection.store, call.get("scope") or None
    chosen = remotes.choose_remotes(store, None, scope)
    exchanged = sync.with_remotes(store, chosen, Order(call.actor, scope=scope, tokens=call.connection.tokens))
    results = [result for _, some in exchanged for result in some]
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
        "decided": list(map(str, result.reports[:_MOST_SHOWN])),
    }
    return shown | {"error": str(result.error)} if result.error else shown


TOOL = Tool(
    "sync_memory",
    "Exchange changes with the memory's remotes now: pull, merge and push.",
    record({}, {"scope": string("Omit for every shared scope")}),
    "syncs",
    sync_memory,
)

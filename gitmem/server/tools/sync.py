"""The tool that syncs at once. It is listed while the store has a remote."""

from collections.abc import Sequence

from gitmem.errors import NotFound, RemoteError
from gitmem.memory import remotes
from gitmem.memory.sync.exchange import Synced, SyncOptions
from gitmem.memory.sync.run import sync_remotes
from gitmem.model.text import Json
from gitmem.server.tools.arguments import record, string
from gitmem.server.tools.tool import Call, ClientConnection, Reply, Tool

_MOST_SHOWN = 20


def is_offered(connection: ClientConnection) -> bool:
    known, grant = remotes.list_remotes(connection.store), connection.grant
    return not grant.read_only and any(grant.scopes is None or any(map(one.carries, grant.scopes)) for one in known)


def sync_memory(call: Call) -> Reply:
    connection, grant = call.connection, call.connection.grant
    wanted: Sequence[str | None] = [call.scope.name] if call.get("scope") else grant.scopes or [None]
    known, results = remotes.list_remotes(connection.store), list[Synced]()
    if not any(scope is None or remote.carries(scope) for remote in known for scope in wanted):
        raise NotFound("There is no remote to sync that with.", "A person can add one with `gitmem remote add`.")
    for scope in wanted:
        chosen = [remote for remote in known if scope is None or remote.carries(scope)]
        exchanged = sync_remotes(
            connection.store, chosen, SyncOptions(call.actor, scope=scope, tokens=connection.tokens)
        )
        results += [one for _, some in exchanged for one in some if one.scope is None or grant.allows(one.scope)]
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
)

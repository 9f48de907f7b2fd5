"""What the page shows around every view, and what tells it to look again."""

from gitmem.memory import browse, remotes
from gitmem.memory.delivery.told import last_told
from gitmem.memory.purge.kept_out import last_purge
from gitmem.memory.upkeep.drafts import drafts_of
from gitmem.model.text import Json
from gitmem.web.inbox import Inbox
from gitmem.web.request import PageRequest
from gitmem.web.serialize import PAGE


def pulse(request: PageRequest) -> Json:
    """Give a `state` that differs whenever anything that the `view` shows may have changed, and warn of hand edits."""
    caller, store = request.caller, request.caller.store
    caller.watch(request.get("scope"), commit_quiet=True)  # asked every second, so not at each autosave
    state = {
        "tips": store.tips(),
        "sync": remotes.last_syncs(store),
        "remotes": [[one.name, one.scopes] for one in remotes.list_remotes(store)],
        "tidied": request.tidier.rounds,
        "told": request.get("view") == "told" and str(last_told(store)),
    }
    warnings = caller.watchers.uncommitted(caller.open(request.get("scope"))) if caller.watchers else []
    return {"state": state, "purge": last_purge(store), "warnings": warnings[:PAGE]}


def overview(request: PageRequest) -> Json:
    scope, caller = request.scope, request.caller
    entities, clients = browse.size_and_clients(scope)
    return {
        "scope": scope.name,
        "scopes": sorted({scope.name, caller.default_scope(), *caller.scopes()}),
        "exists": scope.tip is not None,
        "deleted": scope.is_deleted,
        "entities": entities,
        "waiting": sum(Inbox(request).counts().values()),
        "clients": clients,
        "remotes": [one.as_json() for one in remotes.sync_status(scope)] if scope.tip else [],
        "drafts": [{"entityId": key, "name": draft.name} for key, draft in drafts_of(scope).items()],
    }

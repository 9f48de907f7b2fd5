"""What the page shows around every view, and what tells it to look again."""

from gitmem.memory import browse, remotes
from gitmem.model.text import Json
from gitmem.web.inbox import Inbox
from gitmem.web.request import PageRequest


def pulse(request: PageRequest) -> Json:
    """Answer with something that differs whenever anything that the page shows may have changed."""
    request.caller.watch(request.get("scope"), commit_quiet=True)  # asked every second, so not at each autosave
    store = request.caller.store
    return {
        "tips": store.tips(),
        "sync": remotes.last_syncs(store),
        "remotes": [[one.name, one.scopes] for one in remotes.list_remotes(store)],
        "tidied": request.tidier.rounds,
    }


def overview(request: PageRequest) -> Json:
    scope = request.scope
    entities, _, clients = browse.counts(scope)
    return {
        "scope": scope.name,
        "scopes": sorted({scope.name, *request.caller.scopes()}),
        "exists": scope.tip is not None,
        "deleted": scope.is_deleted,
        "path": str(scope.path),
        "entities": entities,
        "waiting": sum(Inbox(request).counts().values()),
        "clients": clients,
        "remotes": [one.as_json() for one in remotes.sync_status(scope)] if scope.tip else [],
    }

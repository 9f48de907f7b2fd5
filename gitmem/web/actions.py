"""What the page changes. With `preview`, those that take it show their result and change nothing."""

from collections.abc import Callable

from gitmem.errors import BadInput
from gitmem.memory import conflicts, facts, remotes, scopes
from gitmem.memory.history.restore import restore_one
from gitmem.memory.history.revert import revert_commit, revert_run
from gitmem.memory.sync.exchange import SyncOptions
from gitmem.memory.sync.run import sync_remotes
from gitmem.model.entity import Tier
from gitmem.model.text import Json
from gitmem.web.request import PageRequest
from gitmem.web.serialize import of_outcome

_VERDICTS: dict[str, tuple[Tier | None, bool]] = {
    "confirm": ("confirmed", False),
    "working": ("working", False),
    "retract": (None, True),
}


def revert(request: PageRequest) -> Json:
    if run := request.get("run"):
        outcome = revert_run(request.scope, request.options, run)
    else:
        outcome = revert_commit(request.scope, request.options, request["commit"])
    return of_outcome(outcome) | {"commits": len(outcome.value)}


def restore(request: PageRequest) -> Json:
    return of_outcome(restore_one(request.scope, request.options, request["name"], request.get("at")))


def judge(request: PageRequest) -> Json:
    if request["verdict"] not in _VERDICTS:
        raise BadInput("That is not a verdict.", f"Give one of: {', '.join(_VERDICTS)}")
    tier, retracted = _VERDICTS[request["verdict"]]
    return of_outcome(facts.update(request.scope, request.options, request["id"], tier, retracted=retracted))


def dismiss(request: PageRequest) -> Json:
    return {"dismissed": conflicts.dismiss(request.scope, request["name"])}


def merge(request: PageRequest) -> Json:
    """A merge names the commit that its preview showed, so nothing is taken in unseen."""
    source = request.store.scope(request["source"])
    with source.store.lock.threads:
        source.commit_edits()
        if (tip := source.tip) != (request.get("tip") or tip):
            raise BadInput(f"{source.name} has changed since its preview.", "Look at it again.")
        return of_outcome(scopes.merge(source, request.scope, request.options)) | {"tip": tip}


def sync(request: PageRequest) -> Json:
    store, name = request.store, request.scope.name
    options = SyncOptions(request.actor, scope=name, tokens=request.remote_tokens)
    results = [
        one for _, some in sync_remotes(store, remotes.choose_remotes(store, None, name), options) for one in some
    ]
    errors = [f"{one.remote}: {one.error}" for one in results if one.error]
    return {
        "received": sum(one.received for one in results),
        "sent": sum(one.sent for one in results),
        "errors": errors,
    }


ACTIONS: dict[str, Callable[[PageRequest], object]] = {
    action.__name__: action for action in (revert, restore, judge, dismiss, merge, sync)
}

"""What the page changes. With `preview`, those that take it show their result and change nothing."""

from collections.abc import Callable

from gitmem.errors import BadInput
from gitmem.memory import conflicts, facts, remotes, scopes, undo
from gitmem.memory import restore as restoring
from gitmem.memory import sync as syncing
from gitmem.memory.exchange import Order
from gitmem.memory.graph import Json
from gitmem.model.entity import Tier
from gitmem.web.asking import Ask, of_outcome

_VERDICTS: dict[str, tuple[Tier | None, bool]] = {
    "confirm": ("confirmed", False),
    "working": ("working", False),
    "retract": (None, True),
}


def revert(ask: Ask) -> Json:
    if run := ask.get("run"):
        outcome = undo.revert_run(ask.scope, ask.how, run)
    else:
        outcome = undo.revert(ask.scope, ask.how, ask["commit"])
    return of_outcome(outcome) | {"commits": len(outcome.value)}


def restore(ask: Ask) -> Json:
    return of_outcome(restoring.restore(ask.scope, ask.how, ask["name"], ask.get("at")))


def judge(ask: Ask) -> Json:
    if ask["verdict"] not in _VERDICTS:
        raise BadInput("That is not a verdict.", f"Give one of: {', '.join(_VERDICTS)}")
    tier, retracted = _VERDICTS[ask["verdict"]]
    return of_outcome(facts.update(ask.scope, ask.how, ask["id"], tier, retracted=retracted))


def dismiss(ask: Ask) -> Json:
    return {"dismissed": conflicts.dismiss(ask.scope, ask["name"])}


def merge(ask: Ask) -> Json:
    """A merge names the commit that its preview showed, so nothing is taken in unseen."""
    source = ask.scope.store.scope(ask["source"])
    with source.store.lock.threads:
        source.commit_edits()
        if (tip := source.tip) != (ask.get("tip") or tip):
            raise BadInput(f"{source.name} has changed since its preview.", "Look at it again.")
        return of_outcome(scopes.merge(source, ask.scope, ask.how)) | {"tip": tip}


def sync(ask: Ask) -> Json:
    store, name = ask.scope.store, ask.scope.name
    order = Order(ask.actor, scope=name, tokens=ask.remote_tokens)
    results = [
        one for _, some in syncing.with_remotes(store, remotes.choose_remotes(store, None, name), order) for one in some
    ]
    errors = [f"{one.remote}: {one.error}" for one in results if one.error]
    return {
        "received": sum(one.received for one in results),
        "sent": sum(one.sent for one in results),
        "errors": errors,
    }


ACTIONS: dict[str, Callable[[Ask], object]] = {
    action.__name__: action for action in (revert, restore, judge, dismiss, merge, sync)
}

"""Answering the page's POST requests. With `preview`, an action that would commit only shows its result."""

from collections.abc import Callable

from gitmem.errors import BadInput
from gitmem.memory import conflicts, facts
from gitmem.memory.history.revert import revert_run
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
        outcome = request.caller.revert(request.scope, request.options, request["commit"])
    return of_outcome(outcome) | {"commits": len(outcome.value)}


def restore(request: PageRequest) -> Json:
    return of_outcome(request.caller.restore(request.scope, request.options, request["name"], request.get("at")))


def judge(request: PageRequest) -> Json:
    if request["verdict"] not in _VERDICTS:
        raise BadInput("That is not a verdict.", f"Give one of: {', '.join(_VERDICTS)}")
    tier, retracted = _VERDICTS[request["verdict"]]
    return of_outcome(facts.update(request.scope, request.options, request["id"], tier, retracted=retracted))


def dismiss(request: PageRequest) -> Json:
    return {"dismissed": conflicts.dismiss_decisions(request.scope, request["name"])}


def merge(request: PageRequest) -> Json:
    """Merge a fork. The request names the commit that its preview showed, so nothing is taken in unseen."""
    outcome, tip = request.caller.merge(request["source"], request.get("scope"), request.options, request.get("tip"))
    return of_outcome(outcome) | {"tip": tip}


def sync(request: PageRequest) -> Json:
    results = [one for _, some in request.caller.sync(request.scope.name) for one in some]
    errors = [f"{one.remote}: {one.error}" for one in results if one.error]
    received, sent = sum(one.received for one in results), sum(one.sent for one in results)
    return {"received": received, "sent": sent, "errors": errors}


ACTIONS: dict[str, Callable[[PageRequest], object]] = {
    action.__name__: action for action in (revert, restore, judge, dismiss, merge, sync)
}

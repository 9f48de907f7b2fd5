"""The actions that take changes back, or bring them in."""

from gitmem.errors import BadInput, Outdated
from gitmem.memory import scopes
from gitmem.model.text import Json
from gitmem.web.inbox import Inbox
from gitmem.web.request import PageRequest
from gitmem.web.wording import STAYS_IN_HISTORY


def revert(request: PageRequest) -> Json:
    """Revert a `commit`, or a `run` in every scope. A move is taken back in both its scopes."""
    if run := request.get("run"):
        parts = request.caller.revert_run(request.scope, request.options, run, everywhere=True)
    else:
        parts = request.caller.revert(request.scope, request.options, request["commit"])
    if len(parts) == 1 and any(change.takes_away for change in parts[0][1].changes):
        parts[0][1].remarks.append(STAYS_IN_HISTORY)
    answered = request.answer_for_scopes(parts) | {"commits": sum(len(outcome.value) for _, outcome in parts)}
    if run and sum(bool(outcome.commit) for _, outcome in parts) > 1:  # each action is a run of its own
        answered["undo"] = {"action": "revert", "scope": request.scope.name, "run": request.options.actor.run}
    return answered


def restore(request: PageRequest) -> Json:
    return request.answer(request.caller.restore(request.scope, request.options, request["name"], request.get("at")))


def settle(request: PageRequest) -> Json:
    """Make a choice on an item of the inbox."""
    if not (item := Inbox(request).find(request["key"])):
        raise Outdated("That has been changed or settled elsewhere, so nothing was done.")
    makers = {key: choice.make for key, choice in item.choices.items() if choice.make}
    if request["choice"] not in makers:
        raise BadInput("That item has no such choice.", f"Give one of: {', '.join(makers)}")
    return makers[request["choice"]]()


def restore_scope(request: PageRequest) -> Json:
    return request.answer(scopes.set_deleted(request.scope, request.options, False))


def merge(request: PageRequest) -> Json:
    """Merge a fork. With the `tip` that its preview showed, no later commit of it is taken in."""
    with request.caller.store.in_use():
        target, source = request.scope, request.caller.open(request["source"])
        request.caller.commit_edits(source)
        if request.get("tip") not in (None, source.tip):
            raise Outdated(f"{source.name} has changed since its preview.", "Look at it again.")
        return request.answer(scopes.merge(source, target, request.options)) | {"tip": source.tip}


def sync(request: PageRequest) -> Json:
    results = [one for _, some in request.caller.sync(request.scope.name) for one in some]
    errors = [f"{one.remote}: {one.error}" for one in results if one.error]
    received, sent = sum(one.received for one in results), sum(one.sent for one in results)
    return {"received": received, "sent": sent, "errors": errors}

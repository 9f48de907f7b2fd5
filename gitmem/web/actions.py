"""Answering the page's POST requests, over the same functions as the shell's commands.

With `preview`, an action only shows its result. Given the `seen` of that preview, it does exactly that or nothing.
"""

from collections.abc import Callable
from typing import Any

from gitmem.errors import BadInput, NotFound, Outdated, Refused
from gitmem.memory import facts, graph, scopes
from gitmem.memory.history.revert import revert_run
from gitmem.memory.notes.edit import delete_note, rename_entity
from gitmem.memory.upkeep import moving
from gitmem.memory.upkeep.editing import save_note
from gitmem.model.entity import Edge
from gitmem.model.text import Json, quote, quote_all
from gitmem.model.tiers import Tier
from gitmem.store.scope import Scope
from gitmem.store.write.options import Outcome
from gitmem.web.inbox import Inbox
from gitmem.web.request import PageRequest
from gitmem.web.serialize import of_outcome, of_preview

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
    return _answer(request, outcome) | {"commits": len(outcome.value)}


def restore(request: PageRequest) -> Json:
    return _answer(request, request.caller.restore(request.scope, request.options, request["name"], request.get("at")))


def remember(request: PageRequest) -> Json:
    """Save a fact. With `existing`, its entity must be there, so that one which was renamed is not made again."""
    if request.arguments.get("existing"):
        graph.get(request.scope, request["name"])
    outcome = facts.save(request.scope, request.options, request["text"], "confirmed", entity=request.get("name"))
    if outcome.value.status == "retracted":
        raise Refused("That fact was retracted, so it is not saved again.", "Bring it back instead.")
    return _answer(request, outcome)


def judge(request: PageRequest) -> Json:
    if request["verdict"] not in _VERDICTS:
        raise BadInput("That is not a verdict.", f"Give one of: {', '.join(_VERDICTS)}")
    tier, retracted = _VERDICTS[request["verdict"]]
    return _answer(request, facts.update(request.scope, request.options, request["id"], tier, retracted=retracted))


def correct(request: PageRequest) -> Json:
    outcome = facts.update(request.scope, request.options, request["id"], text=request["text"])
    return _answer(request, outcome) | {"entity": outcome.value.entity}


def expire(request: PageRequest) -> Json:
    """Give a fact its last day or, with no `until`, let it hold for good."""
    return _answer(
        request, facts.update(request.scope, request.options, request["id"], until=request.get("until") or "")
    )


def edit_note(request: PageRequest) -> Json:
    text = request.get("text") or ""
    return _answer(request, save_note(request.scope, request.options, request["name"], text, request["at"]))


def relate(request: PageRequest) -> Json:
    if not request["type"].strip():
        raise BadInput("The relation's type is empty.", "Say how the two are related, such as works_at.")
    edge = Edge(request["name"], request["type"].strip(), request["target"])
    return _answer(request, graph.create_relations(request.scope, request.options, [edge]))


def unrelate(request: PageRequest) -> Json:
    edge = Edge(request["name"], request.get("type") or "", request["target"])
    if (outcome := graph.delete_relations(request.scope, request.options, [edge])).value:
        raise NotFound("That relation is gone already.")
    return _answer(request, outcome)


def rename(request: PageRequest) -> Json:
    """Rename an entity or, with `into`, merge it into another. Neither ever turns into the other."""
    into = request.get("into")
    name, new_name = request["name"], into or request["to"].strip()
    if into:
        graph.get(request.scope, into)
    if not into and rename_entity(request.scope, request.caller.options(dry_run=True), name, new_name).value:
        raise Refused(f"There is already an entity {quote(new_name)}.", "Choose another name, or merge the two.")
    return _answer(request, rename_entity(request.scope, request.options, name, new_name)) | {"entity": new_name}


def delete(request: PageRequest) -> Json:
    outcome = delete_note(request.scope, request.options, request["name"])
    outcome.remarks += [f"Links to it will lead nowhere in {quote_all(outcome.value)}."] if outcome.value else []
    return _answer(request, outcome)


def move(request: PageRequest) -> Json:
    old, new = request.scope, request.caller.for_writing(request["to"].strip())
    is_new = new.tip is None
    moved = moving.move(old, new, request.options, request["name"])
    moved.departure.remarks.append(f"The history of {old.name} will still hold it. Only a purge removes it there.")
    moved.arrival.remarks += [f"There is no scope {new.name} yet, so it will be created."] * is_new
    if request.options.dry_run:
        return _preview(request, [(old, moved.departure), (new, moved.arrival)])
    gone, come = of_outcome(old, moved.departure), of_outcome(new, moved.arrival)
    both = {key: gone[key] + come[key] for key in ("undo", "notes")}
    return gone | both | {"subject": f"Move {moved.entity} from {old.name} to {new.name}"}


def settle(request: PageRequest) -> Json:
    """Make a choice on an item of the inbox."""
    if not (item := Inbox(request).find(request["key"])):
        raise Outdated("That has been changed or settled elsewhere, so nothing was done.")
    makers = {key: choice.make for key, choice in item.choices.items() if choice.make}
    if request["choice"] not in makers:
        raise BadInput("That item has no such choice.", f"Give one of: {', '.join(makers)}")
    return makers[request["choice"]]()


def restore_scope(request: PageRequest) -> Json:
    return _answer(request, scopes.set_deleted(request.scope, request.options, False))


def merge(request: PageRequest) -> Json:
    """Merge a fork. With the `tip` that its preview showed, no later commit of it is taken in."""
    outcome, tip = request.caller.merge(request["source"], request.get("scope"), request.options, request.get("tip"))
    return _answer(request, outcome) | {"tip": tip}


def sync(request: PageRequest) -> Json:
    results = [one for _, some in request.caller.sync(request.scope.name) for one in some]
    errors = [f"{one.remote}: {one.error}" for one in results if one.error]
    received, sent = sum(one.received for one in results), sum(one.sent for one in results)
    return {"received": received, "sent": sent, "errors": errors}


def _answer(request: PageRequest, outcome: Outcome[Any]) -> Json:
    return (
        _preview(request, [(request.scope, outcome)]) if request.options.dry_run else of_outcome(request.scope, outcome)
    )


def _preview(request: PageRequest, parts: list[tuple[Scope, Outcome[Any]]]) -> Json:
    return of_preview(parts, request.number("start"), request.number("line") if request.get("line") else None)


_EDITS = (remember, judge, correct, expire, edit_note, relate, unrelate, rename, delete, move)
ACTIONS: dict[str, Callable[[PageRequest], object]] = {
    action.__name__: action for action in (*_EDITS, revert, restore, settle, restore_scope, merge, sync)
}

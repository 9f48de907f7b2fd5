"""The actions on one fact."""

from gitmem.errors import BadInput, Refused
from gitmem.memory import browse, facts
from gitmem.memory.facts import Updated
from gitmem.model.text import Json
from gitmem.model.tiers import Tier
from gitmem.store.write.options import Outcome
from gitmem.web.fact_rows import FactRows
from gitmem.web.request import PageRequest
from gitmem.web.wording import STAYS_IN_HISTORY

_VERDICTS: dict[str, tuple[Tier | None, bool]] = {
    "confirm": ("confirmed", False),
    "working": ("working", False),
    "retract": (None, True),
}


def remember(request: PageRequest) -> Json:
    """Save a fact: of the entity with `entityId`, of the one with `name`, which may be new, or of none."""
    name = request.present_name if request.get("entityId") else request.get("name")
    outcome = facts.save(request.scope, request.options, request["text"], "confirmed", entity=name)
    if outcome.value.status == "retracted":
        raise Refused("That fact was retracted, so it is not saved again.", "Bring it back instead.")
    return request.answer(outcome)


def judge(request: PageRequest) -> Json:
    if request["verdict"] not in _VERDICTS:
        raise BadInput("That is not a verdict.", f"Give one of: {', '.join(_VERDICTS)}")
    tier, retracted = _VERDICTS[request["verdict"]]
    return _updated(request, facts.update(request.scope, request.options, request["id"], tier, retracted=retracted))


def correct(request: PageRequest) -> Json:
    return _updated(request, facts.update(request.scope, request.options, request["id"], text=request["text"]))


def expire(request: PageRequest) -> Json:
    """Give a fact its last day or, with no `until`, let it hold for good."""
    until = request.get("until") or ""
    return _updated(request, facts.update(request.scope, request.options, request["id"], until=until))


def cue(request: PageRequest) -> Json:
    """Replace a fact's or a passage's `when`, and its `files`, which come one a line."""
    when, lines = request.get("when") or "", (request.get("files") or "").split("\n")
    files = [line.strip() for line in lines if line.strip()]
    outcome = facts.update(request.scope, request.options, request["id"], files=files, when=when)
    outcome.warnings += outcome.remarks
    return _updated(request, outcome)


def _updated(request: PageRequest, outcome: Outcome[Updated]) -> Json:
    """Answer, and say so if agents will not get the fact even now."""
    if outcome.value.fact.retracted:
        outcome.warnings.append(STAYS_IN_HISTORY)
    else:
        entries = browse.entries_by_id(request.scope, [outcome.value.id])
        rows = FactRows(request, briefed_ids=()).of(request.scope, [one for one in entries if one.kind == "fact"])
        outcome.warnings += [row["withheld"] for row in rows.values() if "withheld" in row]
    return request.answer(outcome)

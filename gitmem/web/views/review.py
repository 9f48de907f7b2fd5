"""What waits for a person."""

from gitmem.memory import browse, conflicts, facts
from gitmem.memory.upkeep.forks import waiting_forks
from gitmem.model.text import Json
from gitmem.web.inbox import Inbox
from gitmem.web.request import PageRequest
from gitmem.web.serialize import PAGE


def inbox(request: PageRequest) -> Json:
    """List the items from `start` on, of one `kind` or of all."""
    found, kind, start = Inbox(request, is_patient=True), request.get("kind"), request.number("start")
    counts = found.counts()
    total = sum(number for one, number in counts.items() if kind in (None, one))
    return {
        "items": [item.as_json() for item in found.items(kind, start, start + PAGE)],
        "next": start + PAGE if start + PAGE < total else None,
        "counts": counts,
        "total": total,
        "looking": found.is_looking,
    }


def gone(request: PageRequest) -> Json:
    """Pick out, of these `keys`, those of the items that no longer wait."""
    found = Inbox(request)
    return {"keys": [key for key in request["keys"].split(",") if not found.find(key)]}


def review(request: PageRequest) -> Json:
    """List the guesses, decisions and forks apart. The page uses `inbox`; this serves programs written for 0.1."""
    scope = request.scope
    tentative = facts.list_facts(scope, "tentative", cursor=request.get("cursor"), limit=PAGE)
    decisions = conflicts.waiting(scope)
    return {
        "facts": [
            facts.as_json(one)
            | {"own": not one.name_terms, "retracts": [old.text for old in facts.predecessors(scope, one)]}
            for one in tentative.entries
        ],
        "factCount": browse.counts(scope)[1],
        "cursor": tentative.next_cursor,
        "merges": [decision.as_json() for decision in decisions[:PAGE]],
        "mergeCount": len(decisions),
        "forks": [fork.name for fork in waiting_forks(request.caller.store, scope) if not fork.unmerged_by][:PAGE],
    }

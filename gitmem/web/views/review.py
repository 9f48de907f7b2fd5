"""What waits for a person."""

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

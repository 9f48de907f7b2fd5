"""The answer to an action: its preview, or what it has done."""

from typing import Any

from gitmem.model.text import Json
from gitmem.store.write.options import Outcome
from gitmem.web.request import PageRequest
from gitmem.web.serialize import Parts, of_outcomes, of_preview

STAYS_IN_HISTORY = "History keeps the text. To be rid of something private, use Erase."


def answer(request: PageRequest, outcome: Outcome[Any]) -> Json:
    return answer_for_scopes(request, [(request.scope, outcome)])


def answer_for_scopes(request: PageRequest, parts: Parts) -> Json:
    if request.options.dry_run:
        return of_preview(parts, request.number("start"), request.number("line") if request.get("line") else None)
    return of_outcomes(parts)

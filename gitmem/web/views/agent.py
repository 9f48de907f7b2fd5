"""What an agent would be given in this scope."""

from gitmem.memory import facts
from gitmem.memory.delivery.hooks import Hooks
from gitmem.memory.recall.search import ALL_WEAK, recall_entries
from gitmem.model.text import Json
from gitmem.web.request import PageRequest

_PATIENCE_SECONDS = 5  # for a model to embed what is new


def agent(request: PageRequest) -> Json:
    """Give the briefing and, for the prompt `q`, what the hook would add and what recall would return."""
    caller, prompt = request.caller, request.get("q") or ""
    (first, *also), places = caller.for_recall(request.scope.name), caller.actor.places
    briefing, injected, unbriefed = Hooks(caller.store, first, places=places).rehearse(prompt)
    shown: Json = {"briefing": briefing, "injected": injected, "unbriefed": unbriefed, "prompt": prompt}
    if not prompt.strip():
        return shown
    found = recall_entries(first, prompt, patience=_PATIENCE_SECONDS, also=also, places=places)
    hits = list(map(facts.hit_as_json, found.hits))
    return shown | {
        "recalled": hits,
        "tentative": found.tentative,
        "notes": [*[ALL_WEAK] * found.is_weak, *found.warnings],
    }

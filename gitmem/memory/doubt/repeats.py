"""The runs that have saved a fact again. A repeat commits nothing, so it is noted on this machine alone."""

from gitmem.cache.view import View
from gitmem.model.doubt.citations import text_key
from gitmem.model.search.gist import gist
from gitmem.model.tiers import Tier
from gitmem.store.scope import Scope
from gitmem.store.state import StateFile

_MOST_FACTS = 1000  # in a scope; the oldest are forgotten
_MOST_RUNS = 10


def note(scope: Scope, key: str, run: str) -> None:
    if run not in (known := scope.read(noted).get(key, [])) and len(known) < _MOST_RUNS:
        with scope.store.edit_state("repeats") as state:
            facts = state.get(scope.name, {})
            facts[key] = [*facts.pop(key, []), run]
            state[scope.name] = dict(list(facts.items())[-_MOST_FACTS:])


def noted(view: View) -> dict[str, list[str]]:
    """Map each fact's key to the runs that have repeated it."""
    return dict(StateFile(view.repo, "repeats").read().get(view.scope, {}))


def key_of(entity: str, text: str, tier: Tier) -> str:
    """Return a hash too short to give the text away, so that a purge has nothing to remove here.

    A guess is the same under any entity.
    """
    return text_key(gist(text) if tier == "tentative" else f"{entity} {gist(text)}")[:6]

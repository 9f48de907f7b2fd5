"""The runs that have saved a fact again. A repeat commits nothing, so it is noted on this machine alone."""

from gitmem.model.doubt.citations import text_key
from gitmem.model.search.gist import gist
from gitmem.store.scope import Scope
from gitmem.store.state import StateFile

_MOST_FACTS = 1000  # in a scope; the oldest are forgotten
_MOST_RUNS = 10


def note(scope: Scope, text: str, run: str) -> None:
    if run not in (known := noted(scope).get(key_of(text), [])) and len(known) < _MOST_RUNS:
        with scope.store.edit_state("repeats") as state:
            facts = state.get(scope.name, {})
            facts[key_of(text)] = [*facts.pop(key_of(text), []), run]
            state[scope.name] = dict(list(facts.items())[-_MOST_FACTS:])


def noted(scope: Scope) -> dict[str, list[str]]:
    """Map each fact's key to the runs that have repeated it."""
    return dict(StateFile(scope.store.repo, "repeats").read().get(scope.name, {}))


def key_of(text: str) -> str:
    """Return a hash too short to give the text away, so that a purge has nothing to remove here."""
    return text_key(gist(text))[:6]

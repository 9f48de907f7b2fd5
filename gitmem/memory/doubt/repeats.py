"""The runs that have made a guess again. A repeat commits nothing, so it is noted on this machine alone."""

from gitmem.model.doubt.citations import text_key
from gitmem.model.search.gist import gist
from gitmem.store.scope import Scope
from gitmem.store.state import StateFile

_MOST_GUESSES = 1000  # in a scope; the oldest are forgotten
_MOST_RUNS = 10


def note(scope: Scope, text: str, run: str) -> None:
    if run not in (known := noted(scope).get(key_of(text), [])) and len(known) < _MOST_RUNS:
        with scope.store.edit_state("repeats") as state:
            guesses = state.get(scope.name, {})
            guesses[key_of(text)] = [*guesses.pop(key_of(text), []), run]
            state[scope.name] = dict(list(guesses.items())[-_MOST_GUESSES:])


def noted(scope: Scope) -> dict[str, list[str]]:
    """Map each guess's key to the runs that have repeated it."""
    return dict(StateFile(scope.store.repo, "repeats").read().get(scope.name, {}))


def key_of(text: str) -> str:
    """Return a hash too short to give the text away, so that a purge has nothing to remove here."""
    return text_key(gist(text))[:6]

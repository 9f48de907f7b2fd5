"""What gitmem has put right by itself, kept for a day so that `status` can tell of it."""

import time

from gitmem.git.repository import Repository
from gitmem.store.core import StoreCore
from gitmem.store.state import StateFile

_KEPT_SECONDS = 24 * 3600
_MOST_KEPT = 5


def recent(repo: Repository, scope: str) -> list[str]:
    return [text for _, text in _recent(repo, scope)]


def add(store: StoreCore, scope: str, text: str) -> None:
    with store.edit_state("notices") as state:
        others = [notice for notice in _recent(store.repo, scope) if notice[1] != text]
        state[scope] = [*others, (time.time(), text)][-_MOST_KEPT:]


def _recent(repo: Repository, scope: str) -> list[tuple[float, str]]:
    kept = StateFile(repo, "notices").read().get(scope, ())
    return [(when, text) for when, text in kept if time.time() - when < _KEPT_SECONDS]

"""Taking what is purged out of this machine's records of imports, followed sources and projects."""

import os
import re
from collections.abc import Callable, Iterable
from typing import Any

from gitmem.memory.purge.erase import Eraser
from gitmem.model.entity import Entity
from gitmem.model.merge.outline import new_hashes
from gitmem.store.state import StateFile
from gitmem.store.store import Store

_HASHES = re.compile("(?:[0-9a-f]{4}){2,}")


def forget_old_paths(store: Store, eraser: Eraser) -> None:
    """Erase each recorded path that leads nowhere any more. One that is still in use must go on working."""

    def is_old(text: str) -> bool:
        return os.path.isabs(text) and eraser.name(text) != text and not os.path.lexists(text)

    def has_old(value: object) -> bool:
        return _mapped(value, lambda text: "" if is_old(text) else text) != value

    _change(StateFile(store.repo, "followed"), lambda state: {k: v for k, v in state.items() if not has_old(v)})
    for name in ("projects", *(f"imported/{scope}" for scope in store.scopes())):
        _change(StateFile(store.repo, name), lambda state: _mapped(state, lambda s: eraser.name(s) if is_old(s) else s))


def rebase_imports(store: Store, scope: str, eraser: Eraser, erased: Iterable[tuple[Entity, Entity]]) -> None:
    """Record that the scope's sources held these entities as they are after the purge, and not as they were before.

    The next import erases the source in the same way, so the purge is then no edit that clashes with one there.
    """

    def rebased(text: str) -> str:
        if not _HASHES.fullmatch(text):
            return text if os.path.isabs(text) else eraser.name(text)  # the folder that a source's notes go to
        for old, new in hashes.items():
            text = text.replace(old, new)
        return text

    if (file := StateFile(store.repo, f"imported/{scope}")).path.exists():
        hashes = {old: new for pair in erased for old, new in new_hashes(*pair)}
        _change(file, lambda state: _mapped(state, rebased))


def _change(file: StateFile, change: Callable[[Any], Any]) -> None:
    if (new := change(old := file.read())) != old:
        file.write(new)


def _mapped(value: object, change: Callable[[str], str]) -> object:
    """Return a JSON value with each string changed. Keys stay."""
    if isinstance(value, dict):
        return {key: _mapped(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [_mapped(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value

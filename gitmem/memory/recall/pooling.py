"""Opening several scopes for one search, with the model if one is switched on."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from gitmem.cache.view import View
from gitmem.errors import GitmemError
from gitmem.memory.recall.beside import read_together
from gitmem.memory.recall.candidates import Pool
from gitmem.store.scope import Scope

T = TypeVar("T")


def with_pool(
    scopes: Sequence[Scope], search: Callable[[Pool], T], patience: float | None, is_hurried: bool = False
) -> tuple[T, list[str]]:
    """Run a search over these scopes, with the model if one is switched on and is ready within `patience` seconds.

    Return its result, and any warning about the model. A search that `is_hurried` counts the model's loading
    against that time too, and downloads nothing.
    """
    meaning, vectors, warnings = None, dict[str, bytes](), []
    if model := scopes[0].store.settings.get("recall.model"):
        from gitmem.memory.recall import semantic

        try:
            meaning, vectors = semantic.prepare(scopes, model, patience, is_hurried)
        except GitmemError as error:
            warnings.append(f"Matching words only. {error.cause} {error.hint}")

    def query(views: list[View]) -> T:
        if vectors:
            for view in views:
                view.search.add_vectors(model, vectors)
        return search(Pool(views, meaning))

    return read_together(scopes, query, keep=bool(vectors)), warnings

"""Long work: showing its progress, since the library itself never prints, and keeping it quick."""

import gc
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol, TypeVar

T = TypeVar("T")


class Progress(Protocol):
    def __call__(self, items: Collection[T], label: str) -> Iterable[T]: ...


def silent(items: Collection[T], label: str) -> Iterable[T]:
    return items


@contextmanager
def without_collection() -> Iterator[None]:
    """Pause the garbage collector, for work that makes millions of objects and no cycles."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()

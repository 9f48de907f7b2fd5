"""How long work shows its progress, since the library itself never prints."""

from collections.abc import Collection, Iterable
from typing import Protocol, TypeVar

T = TypeVar("T")


class Progress(Protocol):
    def __call__(self, items: Collection[T], label: str) -> Iterable[T]: ...


def silent(items: Collection[T], label: str) -> Iterable[T]:
    return items

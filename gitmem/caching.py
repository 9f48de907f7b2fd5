"""A cached property that takes no lock."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

T = TypeVar("T")


class cached_property(functools.cached_property[T]):
    """Works as in Python 3.12 and later.

    In 3.11 all instances share one lock. A property that waits for the store could then hold up for ever the thread
    that has the store and reads that property of another object.
    """

    def __init__(self, function: Callable[[Any], T]) -> None:
        super().__init__(function)
        self.lock = nullcontext()

"""Builds the parts of regular expressions that are easy to get wrong."""

import re
from collections.abc import Callable
from functools import cache

# A large pattern takes milliseconds to compile, so that waits until it is needed.
compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)


def possessive(pattern: str) -> str:
    """Return a pattern that matches this one as often as it can, perhaps never, and gives nothing back.

    A possessive quantifier on a group means the same, but matches wrongly before Python 3.11.5. One atomic group
    would keep a record of every repeat until it ends, so an inner one drops those records after each thousand.
    """
    return f"(?>(?>(?:{pattern}){{1,1000}})*)"

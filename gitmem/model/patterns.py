"""Builds the parts of regular expressions that are easy to get wrong."""


def possessive(pattern: str) -> str:
    """Return a pattern that matches this one as often as it can, perhaps never, and gives nothing back.

    A possessive quantifier on a group means the same, but matches wrongly before Python 3.11.5. One atomic group
    would keep a record of every repeat until it ends, so an inner one drops those records after each thousand.
    """
    return f"(?>(?>(?:{pattern}){{1,1000}})*)"

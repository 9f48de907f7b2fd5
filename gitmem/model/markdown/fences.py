"""Following the fences of code blocks, one line at a time."""

import re

_FENCE = re.compile(r"(?P<margin>[\s>]*(?:(?:[-*+]|\d+[.)])\s+)?)(?P<fence>`{3,}(?=[^`]*$)|~{3,})")


def open_after(line: str, fence: str, nested: bool = False) -> str:
    """Return the fence that is open after the line, or "". With `nested`, fences in quotes and lists count too."""
    found = _FENCE.match(line) if "```" in line or "~~~" in line else None
    if not found or (found["margin"].strip(" ") and not nested):
        return fence
    if not fence:
        return found["fence"]
    return "" if found["fence"].startswith(fence) and not line[found.end() :].strip() else fence

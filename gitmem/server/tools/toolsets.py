"""The toolsets that a server can offer, and what it tells an agent about them."""

from collections.abc import Collection

from gitmem.model.text import quote
from gitmem.server.tools import facts, graph, history, notes
from gitmem.server.tools.tool import Tool

_OPENING = (
    "This is your long-term memory. Read it at the start of a task and when a person, project or earlier decision "
    "comes up. Save at once what you will need in a later conversation: preferences, decisions and their reasons."
)
_READ_ONLY = (
    "This is a long-term memory that you can read but not change. Read it at the start of a task and when a person, "
    "project or earlier decision comes up. This server's scope is {scope}."
)
_CLOSING = (
    "Do not save secrets, general knowledge or passing details. Every write is a commit that the user can review "
    "and undo. This server's scope is {scope}."
)


def tools(chosen: Collection[str], scope: str) -> list[Tool]:
    offered = {
        "graph": graph.TOOLS,
        "facts": facts.tools(scope),
        "history": history.TOOLS,
        "notes": notes.TOOLS,
    }
    return [tool for name, toolset in offered.items() if name in chosen for tool in toolset]


def instructions(chosen: Collection[str], scope: str, read_only: bool = False) -> str:
    """Some clients show only the first 512 characters, so those stand alone."""
    if read_only:
        return _READ_ONLY.format(scope=quote(scope))
    advice = {
        "facts": facts.INSTRUCTIONS,
        "graph": graph.INSTRUCTIONS,
        "history": history.INSTRUCTIONS,
        "notes": notes.INSTRUCTIONS,
    }
    parts = [_OPENING, *(text for name, text in advice.items() if name in chosen), _CLOSING]
    return " ".join(parts).format(scope=quote(scope))

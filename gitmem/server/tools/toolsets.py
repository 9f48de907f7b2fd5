"""The toolsets that a server can offer, and what it tells an agent about them."""

from collections.abc import Collection

from gitmem.model.text import quote
from gitmem.server.tools import facts, graph, history, notes, sync
from gitmem.server.tools.arguments import string
from gitmem.server.tools.tool import Tool

# `TOOLSETS` in store/settings.py has the same names.
_TOOLSETS = {"graph": graph.TOOLSET, "facts": facts.TOOLSET, "history": history.TOOLSET, "notes": notes.TOOLSET}
IN_EVERY_TOOLSET = [sync.TOOL]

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
    return [_naming_scope(tool, scope) for name in _TOOLSETS if name in chosen for tool in _TOOLSETS[name].tools]


def _naming_scope(tool: Tool, scope: str) -> Tool:
    """Where a tool requires a scope, describe that argument by naming the server's own."""
    if not tool.requires_scope:
        return tool
    properties = tool.schema["properties"] | {"scope": string(f"This server's scope is {quote(scope)}")}
    return tool._replace(schema=tool.schema | {"properties": properties})


def instructions(chosen: Collection[str], scope: str, read_only: bool = False) -> str:
    """Return the server's instructions. Some clients show only the first 512 characters, so those stand alone."""
    if read_only:
        return _READ_ONLY.format(scope=quote(scope))
    parts = [_OPENING, *(_TOOLSETS[name].advice for name in sorted(chosen)), _CLOSING]
    return " ".join(parts).format(scope=quote(scope))

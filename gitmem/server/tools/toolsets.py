"""The toolsets that a server can offer, and what it tells an agent about them."""

from collections.abc import Collection

from gitmem.memory.recall.beside import Roles
from gitmem.model.text import quote
from gitmem.server.tools import facts, graph, history, notes
from gitmem.server.tools.arguments import string
from gitmem.server.tools.tool import Tool

# `TOOLSETS` in store/settings.py has the same names.
_TOOLSETS = {"graph": graph.TOOLSET, "facts": facts.TOOLSET, "history": history.TOOLSET, "notes": notes.TOOLSET}

OPENING_CHARACTERS = 250  # all that Codex keeps of the instructions

_WHEN = (
    "Read it at the start of a task and when a person, project or earlier decision comes up. Save at once what you "
    "will need in a later conversation: preferences, decisions and their reasons."
)
_WHEN_WITH_FACTS = "Call recall_memory before a task, save_memory for lasting facts."
_TIERS_IN_SHORT = "Stated or verified is tier confirmed."
_WRONG = "Delete an observation that turns out wrong."
_WRONG_WITH_FACTS = (
    "When a fact turns out wrong, retract it rather than delete it: save the right one with replaces, or use "
    "update_memory."
)
_ANY_SCOPE = "Where a tool needs a scope, use the one that it names."
_UNKNOWN_SCOPE = "Omit until a reply names this project's. \"main\" is only for the user's preferences."
_READ_ONLY = (
    "This is a long-term memory that you can read but not change. Read it at the start of a task and when a person, "
    "project or earlier decision comes up."
)
_CLOSING = (
    "Do not save secrets, general knowledge or passing details. Every write is a commit that the user can review "
    "and undo."
)


def tools(chosen: Collection[str], roles: Roles, default: str | None) -> list[Tool]:
    offered = (tool for name in _TOOLSETS if name in chosen for tool in _TOOLSETS[name].tools)
    return [_naming_scope(tool, roles, default) if default else _naming_no_scope(tool) for tool in offered]


def _naming_no_scope(tool: Tool) -> Tool:
    """Describe a tool while the project is not known. It requires no scope, since the agent could only guess one."""
    schema = tool.schema | {"properties": tool.schema["properties"] | {"scope": string(_UNKNOWN_SCOPE)}}
    if tool.requires_scope:
        schema["required"] = [name for name in schema["required"] if name != "scope"]
    return tool._replace(schema=schema) if "scope" in tool.schema["properties"] else tool


def _naming_scope(tool: Tool, roles: Roles, default: str) -> Tool:
    """Describe a tool's scope by naming the server's own, where it is required or a save would by default miss it."""
    if tool.requires_scope:
        is_a_choice = tool.effect == "adds" and (roles.personal or roles.is_shared)
        description = roles.advice if is_a_choice else f"This server's scope is {quote(roles.own)}"
    elif tool.effect == "adds" and default != roles.own:
        description = _where(roles, default)
    else:
        return tool
    return tool._replace(
        schema=tool.schema | {"properties": tool.schema["properties"] | {"scope": string(description)}}
    )


def _where(roles: Roles, default: str) -> str:
    """Say which scope a call uses. A server that stands in for another has a default that is not its project's."""
    if default == roles.own:
        return f"This server's scope is {quote(default)}."
    return (
        f"A call that names no scope uses {quote(default)}, which every project reads. "
        f"This project's scope is {quote(roles.own)}."
    )


def instructions(chosen: Collection[str], roles: Roles, read_only: bool, default: str | None) -> str:
    """Return the server's instructions. The whole sentences within the first 250 characters stand alone.

    `default` is the scope of a call that names none, or None while that is not known.
    """
    where = [_where(roles, default)] if default else []
    if read_only:
        return " ".join([_READ_ONLY, *where])
    has_facts = "facts" in chosen
    parts = ["This is your long-term memory.", roles.advice if default else _ANY_SCOPE]
    parts += [_WHEN_WITH_FACTS, _TIERS_IN_SHORT] if has_facts else [_WHEN]
    parts += [_TOOLSETS[name].advice for name in sorted(chosen)]
    if has_facts or "graph" in chosen:
        parts.append(_WRONG_WITH_FACTS if has_facts else _WRONG)
    if roles.is_shared:
        parts.append(f"Other people read {quote(roles.own)}, so keep what is personal out of it.")
    if roles.personal and roles.is_personal_synced:
        parts.append(f"{quote(roles.personal)} is not only on this machine, so others may read that too.")
    return " ".join([*parts, _CLOSING, *where])

"""Reading a server's entry in any client's layout, and working out the fields of gitmem's own."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Any

from gitmem.clients.known import Client

NAME = "gitmem"

Entry = dict[str, Any]

_CHOICES = {"--dir": "GITMEM_DIR", "--scope": "GITMEM_SCOPE"}
_OFFICIAL = re.compile(r"@modelcontextprotocol[/\\]+server-memory|mcp-server-memory|\bmcp/memory\b")
# What decides the store, the scope and the tools; then what a sync needs; then where the embedding model is.
_VARIABLES = """
    GITMEM_DIR GITMEM_SCOPE GITMEM_TOOLS XDG_DATA_HOME
    GITMEM_TOKEN SSH_AUTH_SOCK GIT_SSH_COMMAND GIT_SSL_CAINFO GIT_CONFIG_GLOBAL XDG_CONFIG_HOME DBUS_SESSION_BUS_ADDRESS
    https_proxy HTTPS_PROXY http_proxy all_proxy no_proxy NO_PROXY
    HF_HOME HF_HUB_CACHE XDG_CACHE_HOME
""".split()


def own_flags(entry: Entry) -> list[str] | None:
    """Return the flags that the entry gives `gitmem mcp`, or None for a team server, container or other program."""
    program, *words = _words(entry)
    if any("url" in field.lower() for field in entry):
        return None
    if words[:2] == ["-m", NAME]:
        del words[:2]
    elif PureWindowsPath(program).stem != NAME:
        return None
    flags = []
    for word in words:
        flags += word.split("=", 1) if word.partition("=")[0] in _CHOICES else [word]
    for number, (before, word) in enumerate(pairwise(["", *flags])):
        if word == "mcp" and before not in _CHOICES:  # it is the command, and not a folder's or a scope's name
            return flags[:number] + flags[number + 1 :]
    return flags


def with_options(flags: list[str], options: dict[str, str]) -> list[str]:
    flags = flags.copy()
    for flag, value in options.items():
        at = flags.index(flag) if flag in flags else len(flags)
        flags[at : at + 2] = [flag, value]
    return flags


def choices(entry: Entry, flags: list[str]) -> dict[str, str]:
    """Return the --dir and --scope that the flags decide, or else the entry's environment."""
    variables = _environment(entry)
    chosen = {flag: str(variables[name]) for flag, name in _CHOICES.items() if variables.get(name)}
    return chosen | {flag: value for flag, value in pairwise(flags) if flag in _CHOICES}


def changes(client: Client, entry: Entry, words: Sequence[str], tokens: Sequence[str]) -> list[tuple[list[str], Any]]:
    """List the paths and values that make the entry run these words. `tokens` names further variables to pass on."""
    wanted: Entry = {"type": client.type} if client.type else {}
    wanted |= {"command": words[0], "args": list(words[1:])} if client.has_args else {"command": list(words)}
    if client.strips_variables and isinstance(passed := entry.get("env_vars", []), list):
        wanted["env_vars"] = [*passed, *(name for name in (*_VARIABLES, *tokens) if name not in passed)]
    differing = [([field], value) for field, value in wanted.items() if entry.get(field) != value]
    return [*differing, *_missing(client.needs, entry)]


def is_official(entry: Entry) -> bool:
    return bool(_OFFICIAL.search(json.dumps(_words(entry))))


def memory_file(entry: Entry) -> Path | None:
    """Find the official server's file. Unless told otherwise, the server keeps it beside its code, in npx's cache."""
    named = _environment(entry).get("MEMORY_FILE_PATH")
    if "docker" in _words(entry)[0]:
        return None
    if named and os.path.isabs(path := os.path.expandvars(os.path.expanduser(str(named)))):
        found = [Path(path)]
    else:
        caches = [Path.home() / ".npm/_npx", Path.home() / "AppData/Local/npm-cache/_npx"]
        code = "*/node_modules/@modelcontextprotocol/server-memory/dist"
        names = [str(named)] if named else ["memory.jsonl", "memory.json"]
        found = [folder / name for cache in caches for folder in cache.glob(code) for name in names]
    existing = [path for path in found if path.is_file()]
    return existing[0] if len(existing) == 1 else None


def _words(entry: Entry) -> list[str]:
    command, arguments = entry.get("command") or NAME, entry.get("args")
    words = command if isinstance(command, list) else [command, *(arguments if isinstance(arguments, list) else [])]
    return list(map(str, words))


def _environment(entry: Entry) -> dict[str, Any]:
    variables = entry.get("env", entry.get("environment"))
    return variables if isinstance(variables, dict) else {}


def _missing(needed: Mapping[str, Any], present: Entry) -> Iterator[tuple[list[str], Any]]:
    for field, value in needed.items():
        if field not in present:
            yield [field], value
        elif isinstance(value, dict) and isinstance(present[field], dict):
            yield from (([field, *path], inner) for path, inner in _missing(value, present[field]))

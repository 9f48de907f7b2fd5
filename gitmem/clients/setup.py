"""Adding gitmem's server and hooks to a client's files, and taking them out. The caller saves the files."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Any

from gitmem.clients import known
from gitmem.clients.documents import Path as Steps
from gitmem.clients.files import ClientFile
from gitmem.errors import Refused

NAME = "gitmem"

_CHOICES = {"--dir": "GITMEM_DIR", "--scope": "GITMEM_SCOPE"}
_OUR_HOOK = re.compile(r"""(?:^|[\s/\\'"])gitmem(?:\.exe)?['"]? hook (?:start|prompt|end)\b""")
_OFFICIAL = re.compile(r"@modelcontextprotocol[/\\]+server-memory|mcp-server-memory|\bmcp/memory\b")


class Setup:
    def __init__(self, client: str, project: Path | None) -> None:
        self._client = client
        self._places = known.places(client, project)
        paths = dict.fromkeys([self._places.servers, self._places.hooks])  # Gemini has both in one file
        self.files = {path: ClientFile(path) for path in paths if path}
        self._servers = self.files[self._places.servers]
        self._hooks = self.files[self._places.hooks] if self._places.hooks else None

    def install(self, program: Sequence[str], options: dict[str, str]) -> dict[str, str]:
        """Add the server and the hooks. Return the --dir and --scope that the server's entry decides, if any.

        What a user has added to the entry, such as its environment or further flags, stays.
        """
        key, document = self._places.key, self._servers.document
        present = _at(self._servers, [key, NAME], dict, create=True) or {}
        if (own := _own_flags(present)) is None:
            raise Refused(
                f"{self._servers.path} has a server named {NAME} that does not run `gitmem mcp` on this machine.",
                "Rename or remove that entry, then try again. No file was changed.",
            )
        flags = _with_options(own, options)
        wanted = {"type": "stdio"} if self._places.typed else {}
        for field, value in (wanted | {"command": program[0], "args": [*program[1:], "mcp", *flags]}).items():
            if present.get(field) != value:
                document.set([key, NAME, field], value)
        variables = present["env"] if isinstance(present.get("env"), dict) else {}
        chosen = {flag: str(variables[name]) for flag, name in _CHOICES.items() if variables.get(name)}
        chosen |= {flag: value for flag, value in pairwise(flags) if flag in _CHOICES}
        if self._hooks:
            self._install_hooks(self._hooks, program, [word for pair in chosen.items() for word in pair])
        return chosen

    def uninstall(self) -> list[str]:
        """Remove the server and the hooks. Return the hooks that stay, as they do more than call gitmem."""
        self.remove_server(NAME)
        if (file := self._hooks) is None:
            return []
        staying = []
        for event in list(_at(file, ["hooks"], dict) or ()):
            for path in reversed(_our_hooks(file, event)):
                if _is_script(command := _at(file, path, dict)["command"]):
                    staying.append(command)
                else:
                    _remove(file, path)
        return staying

    def official_servers(self) -> dict[str, Path | None]:
        """Map the name of each official memory server to its file, or to None if that cannot be told."""
        entries = _at(self._servers, [self._places.key], dict) or {}
        return {
            name: _memory_file(entry)
            for name, entry in entries.items()
            if isinstance(entry, dict) and name != NAME
            if _OFFICIAL.search(json.dumps([entry.get("command"), entry.get("args")]))
        }

    def remove_server(self, name: str) -> None:
        if name in (_at(self._servers, [self._places.key], dict) or ()):
            _remove(self._servers, [self._places.key, name])

    def _install_hooks(self, file: ClientFile, program: Sequence[str], flags: list[str]) -> None:
        """Add or update each hook. The flags make the hooks read the same store and scope as the server."""
        definitions = known.hook_definitions(self._client)
        events = definitions.pop("hooks")
        for key in definitions.keys() - file.document.value.keys():
            file.document.set([key], definitions[key])
        for event, (group,) in events.items():
            handler = group["hooks"][0] if "hooks" in group else group
            handler["command"] = _command_line([*program, *handler["command"].split()[1:], *flags])
            listed = _at(file, ["hooks", event], list, create=True)
            if not (ours := _our_hooks(file, event)):
                file.document.set(["hooks", event, len(listed)], group)
            elif (command := _at(file, ours[0], dict)["command"]) != handler["command"] and not _is_script(command):
                file.document.set([*ours[0], "command"], handler["command"])


def _at(file: ClientFile, path: Steps, kind: type, create: bool = False) -> Any:
    """Return the value at the path, which must be of that kind. A missing one is None, unless `create` adds it."""
    value: Any = file.document.value
    for depth, step in enumerate(path, 1):
        if isinstance(value, dict) and step not in value:
            if not create:
                return None
            file.document.set(path[:depth], fresh := kind() if depth == len(path) else {})
            value = {step: fresh}
        value = value[step]
        if depth == len(path):
            fits = isinstance(value, kind)
        else:
            fits = isinstance(value, dict if isinstance(path[depth], str) else (dict, list))
        if not fits:
            raise file.unreadable(f"{'.'.join(map(str, path[:depth]))} is not of the expected shape")
    return value


def _our_hooks(file: ClientFile, event: str) -> list[list[str | int]]:
    """Return the paths of the event's handlers that call gitmem. A client lists either handlers or groups of them."""

    def is_ours(handler: object) -> bool:
        return isinstance(handler, dict) and bool(_OUR_HOOK.search(str(handler.get("command"))))

    def items(value: object) -> list[Any]:
        return value if isinstance(value, list) else []

    found: list[list[str | int]] = []
    for number, group in enumerate(items(file.document.value.get("hooks", {}).get(event))):
        if is_ours(group):
            found.append(["hooks", event, number])
        handlers = items(group.get("hooks")) if isinstance(group, dict) else []
        found += [["hooks", event, number, "hooks", n] for n, handler in enumerate(handlers) if is_ours(handler)]
    return found


def _remove(file: ClientFile, path: Steps) -> None:
    """Remove the value at the path, and each parent that held nothing else."""
    while len(path) > 1 and len(_at(file, path[:-1], object)) == 1 and not file.document.would_lose_comments(path[:-1]):
        path = path[:-1]
        if path[-1] == "hooks" and len(path) > 1:  # a group's matcher means nothing without its handlers
            path = path[:-1]
    file.document.remove(path)


def _is_script(command: object) -> bool:
    return bool(re.search(r"[;&|<>`$\n]|^\w+=", re.sub(r"'[^']*'", "", str(command))))


def _own_flags(entry: dict[str, Any]) -> list[str] | None:
    """Return the flags that the entry gives `gitmem mcp`, or None for a team server, container or other program."""
    words = list(map(str, entry["args"])) if isinstance(entry.get("args"), list) else []
    if any("url" in field.lower() for field in entry):
        return None
    if words[:2] == ["-m", NAME]:
        del words[:2]
    elif PureWindowsPath(str(entry.get("command", NAME))).stem != NAME:
        return None
    words = [part for word in words for part in (word.split("=", 1) if word.split("=")[0] in _CHOICES else [word])]
    commands = [n for n, word in enumerate(words) if word == "mcp" and not (n and words[n - 1] in _CHOICES)]
    return [word for n, word in enumerate(words) if n not in commands[:1]]


def _with_options(flags: list[str], options: dict[str, str]) -> list[str]:
    flags = flags.copy()
    for flag, value in options.items():
        at = flags.index(flag) if flag in flags else len(flags)
        flags[at : at + 2] = [flag, value]
    return flags


def _command_line(words: Sequence[str]) -> str:
    if os.name != "nt":
        return shlex.join(words)
    # Forward slashes and double quotes mean the same to cmd and to Git's bash.
    return " ".join(f'"{word}"' if " " in word else word for word in (word.replace("\\", "/") for word in words))


def _memory_file(entry: dict[str, Any]) -> Path | None:
    """Find the official server's file. Unless told otherwise, the server keeps it beside its code, in npx's cache."""
    named = entry["env"].get("MEMORY_FILE_PATH") if isinstance(entry.get("env"), dict) else None
    if "docker" in str(entry.get("command")):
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

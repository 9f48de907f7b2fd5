"""Adding gitmem's server and hooks to a client's files, and taking them out. The caller saves the files."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from gitmem.clients import entries, known
from gitmem.clients.documents import KeyPath, Script
from gitmem.clients.entries import NAME
from gitmem.clients.files import ClientFile
from gitmem.errors import Refused
from gitmem.store.settings import DEFAULT_SCOPE

_OUR_HOOK = re.compile(r"""(?:^|[\s/\\'"])gitmem(?:\.exe)?['"]? hook (?:start|prompt|tool|compact|end)\b""")
_NEVER_FAILING = "; exit 0"  # in both bash and PowerShell
_BOILERPLATE = ("version", "$schema")  # Cursor's hooks need the one, and opencode adds the other to any file


class Setup:
    def __init__(self, name: str, project: Path | None) -> None:
        self._name = name
        self._client = client = known.places(name, project)
        servers = [client.servers]
        if client.also_reads:  # where both files exist the client merges them, and the other one wins
            both = [client.servers.with_suffix(client.also_reads), client.servers]
            servers = [path for path in both if path.exists()] or servers
        paths = dict.fromkeys([*servers, client.hooks])  # Gemini has both in one file
        self.files = {path: ClientFile(path) for path in paths if path}
        self._servers = [self.files[path] for path in servers]
        self._hooks = self.files[client.hooks] if client.hooks else None

    def install(self, program: Sequence[str], options: dict[str, str], tokens: Sequence[str] = ()) -> dict[str, str]:
        """Add the server and the hooks. Return the --dir and --scope that the server's entry decides, if any.

        What a user has added to the entry, such as its environment or further flags, stays.
        `tokens` names the variables that hold the user's tokens for particular remotes.
        """
        key = self._client.key
        file = next((one for one in self._servers if NAME in self._entries(one)), self._servers[0])
        present = _at(file, [key, NAME], dict, create=True) or {}
        if (own := entries.own_flags(present)) is None:
            raise Refused(
                f"{file.path} has a server named {NAME} that does not run `gitmem mcp` on this machine.",
                "Rename or remove that entry, then try again. No file was changed.",
            )
        flags = entries.with_options(own, options)
        if self._client.project_servers is None and "--scope" not in entries.choices(present, flags):
            flags += ["--scope", DEFAULT_SCOPE]  # it has no projects, whichever folder it is started from
        if self._client.project_servers and not any(re.match("--(default-)?tools", flag) for flag in flags):
            flags += ["--default-tools", "facts"]  # a coding agent does best with one way to save
        for path, value in entries.changes(self._client, present, [*program, "mcp", *flags], tokens):
            file.document.set([key, NAME, *path], value)
        chosen = entries.choices(present, flags)
        if self._hooks:
            self._install_hooks(self._hooks, program, [word for pair in chosen.items() for word in pair])
        return chosen

    def uninstall(self) -> list[str]:
        """Remove the server and the hooks. Return the hooks that stay, as they do more than call gitmem."""
        self.remove_server(NAME)
        staying = _uninstall_hooks(self._hooks) if self._hooks else []
        for file in self.files.values():
            file.discard_if_empty(_BOILERPLATE)
        return staying

    def remove_empty_folders(self) -> None:
        """Remove the folders that held nothing but files that have now been removed."""
        for path in (path for path, file in self.files.items() if file.is_discarded):
            for folder in path.relative_to(self._client.root).parents[:-1]:
                with suppress(OSError):  # it holds something, or is a link, or is gone
                    (self._client.root / folder).rmdir()

    def official_servers(self) -> dict[str, Path | None]:
        """Map the name of each official memory server to its file, or to None if that cannot be told."""
        return {
            name: entries.memory_file(entry)
            for file in reversed(self._servers)
            for name, entry in self._entries(file).items()
            if isinstance(entry, dict) and name != NAME and entries.is_official(entry)
        }

    def stand_in_for(self, official_file: Path) -> None:
        """Have gitmem's server go on showing the official server's graph in every project."""
        file = next(one for one in self._servers if NAME in self._entries(one))
        variables = [self._client.key, NAME, "env" if self._client.has_args else "environment"]
        _at(file, variables, dict, create=True)
        file.document.set([*variables, "MEMORY_FILE_PATH"], str(official_file))

    def remove_server(self, name: str) -> None:
        for file in self._servers:
            if name in self._entries(file):
                _remove(file, [self._client.key, name])

    def _entries(self, file: ClientFile) -> dict[str, Any]:
        return _at(file, [self._client.key], dict) or {}

    def _install_hooks(self, file: ClientFile, program: Sequence[str], flags: list[str]) -> None:
        """Add or update each hook. The flags make the hooks read the same store and scope as the server."""
        if isinstance(file.document, Script):
            command = json.dumps([*program, "hook", *flags])
            file.document.text = known.hook_file(f"{self._name}.js").replace(json.dumps([NAME, "hook"]), command)
            return
        definitions = json.loads(known.hook_file(f"{self._name}.json"))
        events = definitions.pop("hooks")
        for key in definitions.keys() - file.document.value.keys():
            file.document.set([key], definitions[key])
        for event, (group,) in events.items():
            handler = group["hooks"][0] if "hooks" in group else group
            ending = _NEVER_FAILING if event in self._client.blocking_hooks else ""
            handler["command"] = _command_line([*program, *handler["command"].split()[1:], *flags]) + ending
            listed = _at(file, ["hooks", event], list, create=True)
            if not (ours := _our_hooks(file, event)):
                file.document.set(["hooks", event, len(listed)], group)
            elif (command := _at(file, ours[0], dict)["command"]) != handler["command"] and not _does_more(command):
                file.document.set([*ours[0], "command"], handler["command"])


def _uninstall_hooks(file: ClientFile) -> list[str]:
    staying = []
    if isinstance(file.document, Script):
        file.document.text = ""
    for event in list(_at(file, ["hooks"], dict) or ()):
        for path in reversed(_our_hooks(file, event)):
            if _does_more(command := _at(file, path, dict)["command"]):
                staying.append(command)
            else:
                _remove(file, path)
    return staying


def _at(file: ClientFile, path: KeyPath, kind: type, create: bool = False) -> Any:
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


def _remove(file: ClientFile, path: KeyPath) -> None:
    """Remove the value at the path, and each parent that held nothing else."""
    while len(path) > 1 and len(_at(file, path[:-1], object)) == 1 and not file.document.would_lose_comments(path[:-1]):
        path = path[:-1]
        if path[-1] == "hooks" and len(path) > 1:  # a group's matcher means nothing without its handlers
            path = path[:-1]
    file.document.remove(path)


def _does_more(command: object) -> bool:
    """Say whether a hook's command is a script of the user's, rather than one plain call of gitmem."""
    return bool(re.search(r"[;&|<>`$\n]|^\w+=", re.sub(r"'[^']*'", "", str(command).removesuffix(_NEVER_FAILING))))


def _command_line(words: Sequence[str]) -> str:
    if os.name != "nt":
        return shlex.join(words)
    # Forward slashes and double quotes mean the same to cmd and to Git's bash.
    return " ".join(
        word if re.fullmatch(r"[\w./:=+-]+", word) else f'"{word}"'
        for word in (one.replace("\\", "/") for one in words)
    )

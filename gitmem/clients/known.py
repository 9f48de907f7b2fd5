"""The table of clients, which says where each keeps its servers and hooks."""

import json
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from gitmem.errors import BadInput


class Client(NamedTuple):
    """A client's files, by their paths within the home folder or a project. `places` makes the paths absolute."""

    servers: Path
    project_servers: Path | None = None  # None if it has no projects
    hooks: Path | None = None  # what goes into this file is in hooks/CLIENT.json
    key: str = "mcpServers"
    typed: bool = False  # a server's entry says "type": "stdio"
    is_application: bool = False  # the user's files are in the system's folder for settings, not the home folder
    moved_by: str = ""  # an environment variable that names another folder for the user's files
    after_restart: str = ""  # what else the user must do


CLIENTS = {
    "claude-code": Client(
        Path(".claude.json"), Path(".mcp.json"), Path(".claude/settings.json"), typed=True, moved_by="CLAUDE_CONFIG_DIR"
    ),
    "claude-desktop": Client(Path("Claude/claude_desktop_config.json"), is_application=True),
    "cursor": Client(Path(".cursor/mcp.json"), Path(".cursor/mcp.json"), Path(".cursor/hooks.json"), typed=True),
    "vscode": Client(
        Path("Code/User/mcp.json"), Path(".vscode/mcp.json"), key="servers", typed=True, is_application=True
    ),
    "codex": Client(
        Path(".codex/config.toml"),
        Path(".codex/config.toml"),
        Path(".codex/hooks.json"),
        key="mcp_servers",
        moved_by="CODEX_HOME",
        after_restart=", and trust the hooks with /hooks",
    ),
    "gemini": Client(Path(".gemini/settings.json"), Path(".gemini/settings.json"), Path(".gemini/settings.json")),
}


def places(name: str, project: Path | None) -> Client:
    """Return the client's record, with `servers` and `hooks` located in the project, or else for the user."""
    client = CLIENTS[name]
    if project:
        if client.project_servers is None:
            title = name.replace("-", " ").title()
            raise BadInput(f"{title} has no projects of its own.", "Leave out --project, and give it a --scope.")
        return client._replace(servers=project / client.project_servers, hooks=client.hooks and project / client.hooks)
    if moved := os.environ.get(client.moved_by):
        servers, hooks = Path(moved, client.servers.name), client.hooks and Path(moved, client.hooks.name)
        return client._replace(servers=servers, hooks=hooks)
    home = _applications() if client.is_application else Path.home()
    return client._replace(servers=home / client.servers, hooks=client.hooks and home / client.hooks)


def hook_definitions(client: str) -> dict[str, Any]:
    """Read the client's file in hooks/, which a wheel has inside the package and a checkout beside it."""
    package = Path(__file__).resolve().parent.parent
    folder = package / "hooks" if (package / "hooks").is_dir() else package.parent / "hooks"
    return dict(json.loads((folder / f"{client}.json").read_bytes()))


def _applications() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming")
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")

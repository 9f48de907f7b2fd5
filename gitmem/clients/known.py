"""The table of clients, which says where each keeps its servers and hooks, and what else its entry needs."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from gitmem.errors import BadInput


class Client(NamedTuple):
    """A client's files, by their paths within the home folder or a project. `places` makes the paths absolute."""

    servers: Path
    project_servers: Path | None = None  # None if it has no projects
    hooks: Path | None = None  # what goes into this file is in hooks/CLIENT.json, or .js for a plug-in
    project_hooks: Path | None = None  # where that differs in a project
    also_reads: str = ""  # another suffix that the file of servers may have
    key: str = "mcpServers"
    type: str = ""  # what a server's entry gives as its "type"
    has_args: bool = True  # otherwise "command" is a list of all the words
    needs: Mapping[str, Any] = {}  # further fields of the entry, where the user has not set them
    strips_variables: bool = False  # the server gets only the variables that the entry's "env_vars" names
    blocking_hooks: tuple[str, ...] = ()  # the events at which a missing program costs the prompt or a call's result
    kept_in: Literal["home", "applications", "xdg"] = "home"  # the folder that the user's files are within
    moved_by: str = ""  # an environment variable that names another folder for the user's files
    home_moved_by: str = ""  # one that names another folder in the place of the home folder
    root: Path = Path()  # the folder that `places` has put the paths within


CLIENTS = {
    "claude-code": Client(
        Path(".claude.json"),
        Path(".mcp.json"),
        Path(".claude/settings.json"),
        type="stdio",
        needs={"alwaysLoad": True},  # or the model gets only the tools' names
        moved_by="CLAUDE_CONFIG_DIR",
    ),
    "claude-desktop": Client(Path("Claude/claude_desktop_config.json"), kept_in="applications"),
    "cursor": Client(
        Path(".cursor/mcp.json"),
        Path(".cursor/mcp.json"),
        Path(".cursor/hooks.json"),
        type="stdio",
        needs={"env": {"CURSOR_PROJECT_DIR": "${workspaceFolder}"}},  # it may start the server in the home folder
    ),
    "vscode": Client(
        Path("Code/User/mcp.json"), Path(".vscode/mcp.json"), key="servers", type="stdio", kept_in="applications"
    ),
    "codex": Client(
        Path(".codex/config.toml"),
        Path(".codex/config.toml"),
        Path(".codex/hooks.json"),
        key="mcp_servers",
        needs={"startup_timeout_sec": 30},
        strips_variables=True,
        moved_by="CODEX_HOME",
    ),
    "gemini": Client(
        Path(".gemini/settings.json"),
        Path(".gemini/settings.json"),
        Path(".gemini/settings.json"),
        # It hides this from servers. No token is passed so, since `gemini mcp add` writes the values into the file.
        needs={"env": {"SSH_AUTH_SOCK": "$SSH_AUTH_SOCK"}},
        blocking_hooks=("BeforeAgent", "AfterTool"),
        home_moved_by="GEMINI_CLI_HOME",
    ),
    "opencode": Client(
        Path("opencode/opencode.json"),
        Path("opencode.json"),
        Path("opencode/plugins/gitmem.js"),
        Path(".opencode/plugins/gitmem.js"),
        also_reads=".jsonc",
        key="mcp",
        type="local",
        has_args=False,
        kept_in="xdg",
    ),
    "copilot": Client(
        Path(".copilot/mcp-config.json"),
        Path(".github/mcp.json"),
        Path(".copilot/hooks/gitmem.json"),
        Path(".github/hooks/gitmem.json"),
        type="local",
        needs={"tools": ["*"]},
        moved_by="COPILOT_HOME",
    ),
}


def places(name: str, project: Path | None) -> Client:
    """Return the client's record, with `servers` and `hooks` located in the project, or else for the user."""
    client = CLIENTS[name]
    servers, hooks = client.servers, client.hooks
    if project:
        if client.project_servers is None:
            title = name.replace("-", " ").title()
            raise BadInput(f"{title} has no projects of its own.", "Leave out --project, and give it a --scope.")
        root, servers, hooks = project, client.project_servers, client.project_hooks or hooks
    elif moved := os.environ.get(client.moved_by):
        root, servers, hooks = Path(moved), Path(servers.name), hooks and Path(*hooks.parts[1:])
    else:
        root = Path(os.environ.get(client.home_moved_by) or _user_folder(name, client.kept_in))
    return client._replace(root=root, servers=root / servers, hooks=hooks and root / hooks)


def hook_file(name: str) -> str:
    """Read a file of hooks/, which a wheel has inside the package and a checkout beside it."""
    package = Path(__file__).resolve().parent.parent
    folder = package / "hooks" if (package / "hooks").is_dir() else package.parent / "hooks"
    return (folder / name).read_text(encoding="utf-8")


def _user_folder(name: str, kind: str) -> Path:
    if kind == "home":
        return Path.home()
    if kind == "applications" and sys.platform == "win32":
        # Claude Desktop, when installed as a package, reads its private copy of that folder first.
        packages = Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local", "Packages")
        private = next(packages.glob("Claude_*/LocalCache/Roaming/Claude"), None)
        if private and name == "claude-desktop":
            return private.parent
        return Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming")
    if kind == "applications" and sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")

"""Where each client keeps its servers and hooks."""

import json
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from gitmem.errors import BadInput

CLIENTS = ("claude-code", "claude-desktop", "cursor", "vscode", "codex", "gemini")


class Places(NamedTuple):
    servers: Path
    hooks: Path | None = None
    key: str = "mcpServers"
    typed: bool = False  # an entry says "type": "stdio"


def places(client: str, project: Path | None) -> Places:
    base = project or Path.home()
    if client == "claude-code":
        moved = None if project else os.environ.get("CLAUDE_CONFIG_DIR")
        servers = project / ".mcp.json" if project else Path(moved or base, ".claude.json")
        return Places(servers, Path(moved or base / ".claude", "settings.json"), typed=True)
    if client == "claude-desktop":
        if project:
            raise BadInput("Claude Desktop has no projects of its own.", "Leave out --project, and give it a --scope.")
        return Places(_applications() / "Claude" / "claude_desktop_config.json")
    if client == "cursor":
        return Places(base / ".cursor/mcp.json", base / ".cursor/hooks.json", typed=True)
    if client == "vscode":
        return Places(
            (project / ".vscode" if project else _applications() / "Code/User") / "mcp.json", None, "servers", True
        )
    if client == "codex":
        folder = Path((not project and os.environ.get("CODEX_HOME")) or base / ".codex")
        return Places(folder / "config.toml", folder / "hooks.json", "mcp_servers")
    return Places(base / ".gemini/settings.json", base / ".gemini/settings.json")


def hook_definitions(client: str) -> dict[str, Any]:
    """From hooks/, which a wheel has inside the package and a checkout beside it."""
    package = Path(__file__).resolve().parent.parent
    folder = package / "hooks" if (package / "hooks").is_dir() else package.parent / "hooks"
    return dict(json.loads((folder / f"{client}.json").read_bytes()))


def _applications() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming")
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")

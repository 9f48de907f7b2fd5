"""Where clients keep a memory of their own, and which project each such folder belongs to."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gitmem.git.checkouts.discovery import small_text
from gitmem.memory.projects.folders import code_checkout

CLIENTS = {"claude-code": "Claude Code", "gemini": "Gemini CLI"}
MOVED_BY = "autoMemoryDirectory"  # Claude Code's setting
# Where tools keep memory within a project.
MEMORY_PLACES = (
    ".claude/memory",
    ".claude/rules",
    ".clinerules",
    ".cursor/rules",
    ".cursorrules",
    ".serena/memories",
    ".windsurf/rules",
    "memory-bank",
)
INSTRUCTIONS = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")

_OTHER_INSTRUCTIONS = (
    ".claude/CLAUDE.md",
    ".github/copilot-instructions.md",
    ".github/instructions",
    ".windsurfrules",
    "CLAUDE.local.md",
)
_MOST_TRANSCRIPTS = 5


def folder_for(client: str, project: Path) -> Path | None:
    """Return the folder of the client's memory of this project alone. It need not exist yet."""
    if client != "claude-code":
        return next((folder for folder, place in own_folders(client) if place == project), None)
    top = main_checkout(project)
    if moved := _moved_to(top / ".claude/settings.local.json") or _moved_to(top / ".claude/settings.json"):
        return moved
    return None if common_folder(client) else claude_home() / "projects" / dashed(top) / "memory"


def common_folder(client: str) -> Path | None:
    """Return the one folder in which the user has the client keep the memory of all projects, if there is one."""
    return _moved_to(claude_home() / "settings.json") if client == "claude-code" else None


def own_folders(client: str) -> Iterator[tuple[Path, Path | None]]:
    """Yield each folder in which the client has written memory, with its project if that can be told."""
    if client in CLIENTS:
        projects = claude_home() / "projects" if client == "claude-code" else _gemini_home() / "tmp"
        yield from ((folder, project_of(folder)) for folder in sorted(projects.glob("*/memory")) if has_notes(folder))


def client_of(folder: Path) -> str | None:
    if folder.match("projects/*-*/memory") and re.match("-|[A-Za-z]--", folder.parent.name):  # a path, with dashes
        return "claude-code"
    return "gemini" if folder.match(".gemini/tmp/*/memory") else None


def is_moved_memory(folder: Path, project: Path | None) -> bool:
    """Say whether Claude Code's settings, or this project's, have it keep its memory in this resolved folder."""
    moved = (project and folder_for("claude-code", project)) or common_folder("claude-code")
    return bool(moved and folder == moved.resolve())


def project_of(folder: Path) -> Path | None:
    """Return the project of a client's folder. There is none if it is gone, or if two paths give the folder's name."""
    places = places_with(folder)
    return next(filter(os.path.isdir, places), None) if len(places) == 1 else None


def places_with(folder: Path) -> set[Path]:
    """Return the paths for which the client has used this folder, as far as its own files tell."""
    if client_of(folder) == "gemini":
        return {Path(root)} if (root := small_text(folder.parent / ".project_root").strip()) else set()
    places = (top for place in _claude_places(folder.parent) for top in (place, main_checkout(place)))
    return {top for top in places if dashed(top) == folder.parent.name}


def folder_described_by(path: Path) -> Path | None:
    """Return the folder whose instructions or memory this is, by its name. A client's settings folder is none."""
    for place in map(Path, (*MEMORY_PLACES, *_OTHER_INSTRUCTIONS, *INSTRUCTIONS)):
        if found := next((one for one in (path, *path.parents) if one.match(str(place))), None):
            folder = found.parents[len(place.parts) - 1]
            is_settings = folder.name.startswith(".") or folder.parent.name == ".config" or folder == claude_home()
            return None if is_settings else folder
    return None


def has_notes(folder: Path) -> bool:
    return any(folder.glob("*.md"))


def claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def main_checkout(folder: Path) -> Path:
    """Return the main checkout, whose memory Claude Code uses in all subfolders and worktrees."""
    return checkout.main if (checkout := code_checkout(folder)) else folder


def dashed(folder: Path | str) -> str:
    """Return the name that Claude Code gives its folder for a project."""
    return re.sub("[^A-Za-z0-9]", "-", str(folder))


def _gemini_home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")


def _moved_to(settings: Path) -> Path | None:
    with suppress(ValueError, TypeError, LookupError, RecursionError):  # the setting is not there
        folder = Path(os.path.expanduser(json.loads(small_text(settings))[MOVED_BY]))
        return folder if folder.is_absolute() else None
    return None


def _claude_places(folder: Path) -> Iterator[Path]:
    """Yield the folders that may be the project of one of Claude Code's, whose name cannot be turned back."""
    with suppress(OSError):  # it is gone
        yield Path.cwd()
    for transcript in sorted(folder.glob("*.jsonl"))[:_MOST_TRANSCRIPTS]:
        with suppress(ValueError):  # it is damaged
            if found := re.search(r'"cwd": ?("(?:[^"\\]|\\.)*")', small_text(transcript)):
                yield Path(json.loads(found[1]))
    with suppress(OSError, ValueError, TypeError, LookupError, RecursionError):  # it lists no projects
        settings = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")
        yield from map(Path, json.loads(settings.read_bytes())["projects"])

"""Where clients keep a memory of their own, and which project each such folder belongs to."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from gitmem.memory.projects.project import code_checkout

_TRANSCRIPT_START = 256 * 1024  # bytes, within which a transcript names its folder
_MOST_TRANSCRIPTS = 5


def folder_for(client: str, project: Path) -> Path | None:
    """Return the folder of the client's memory of a project. It need not exist yet."""
    if client == "claude-code":
        return _claude_home() / "projects" / _dashed(_top(project)) / "memory"
    known = {place: folder for folder, place in own_folders(client)}
    return known.get(project)


def own_folders(client: str) -> Iterator[tuple[Path, Path | None]]:
    """Yield each folder in which the client has written memory, with its project if that can be told."""
    if client == "claude-code":
        for folder in _with_notes(_claude_home() / "projects"):
            tops = (top for place in _claude_places(folder.parent) for top in (place, _top(place)))
            yield folder, next((top for top in tops if _dashed(top) == folder.parent.name and top.is_dir()), None)
    elif client == "gemini":
        for folder in _with_notes(Path.home() / ".gemini/tmp"):
            project = _start_of(folder.parent / ".project_root").strip()
            yield folder, Path(project) if project and os.path.isdir(project) else None


def loaded_by_client(transcript: str, place: str) -> list[Path]:
    """List the folders and files that a hook's client reads by itself. Its transcript tells which client it is."""
    with suppress(OSError, ValueError, RuntimeError):  # the input names no path, or there is no home folder
        file, folder = Path(transcript), Path(place).resolve()
        if file.parent.name == "chats":
            return [file.parent.parent / "memory", *_instructions(folder, "GEMINI.md", file.parents[3:4])]
        if file.name.startswith("rollout-"):
            return _instructions(folder, "AGENTS.md", file.parents[4:5])
        is_other = any(map(os.environ.get, ("GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR")))  # they set Claude's too
        has_claudes_variable = bool(os.environ.get("CLAUDE_PROJECT_DIR")) and not is_other
        is_claude_code = file.parent.parent.name == "projects" if transcript else has_claudes_variable
        if is_claude_code:
            projects = file.parent.parent if transcript else _claude_home() / "projects"
            own = [
                projects / name / "memory" for name in dict.fromkeys((_dashed(_top(folder)), file.parent.name)) if name
            ]
            is_off = os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") == "1"
            return [*([] if is_off else own), *_instructions(folder, "CLAUDE.md", [projects.parent])]
    return []


def _instructions(folder: Path, name: str, homes: Sequence[Path]) -> list[Path]:
    """List where a client looks for its file of instructions: from the repository's top down to here, and at home."""
    top = checkout.top if (checkout := code_checkout(folder)) else folder
    return [one / name for one in (folder, *folder.parents, *homes) if one in homes or one.is_relative_to(top)]


def _with_notes(projects: Path) -> list[Path]:
    return [folder for folder in sorted(projects.glob("*/memory")) if any(folder.glob("*.md"))]


def _claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def _claude_places(folder: Path) -> Iterator[Path]:
    """Yield the folders that may be the project of one of Claude Code's, whose name cannot be turned back."""
    yield Path.cwd()
    for transcript in sorted(folder.glob("*.jsonl"))[:_MOST_TRANSCRIPTS]:
        with suppress(ValueError):  # it is damaged
            yield from map(Path, map(json.loads, re.findall(r'"cwd": ?("(?:[^"\\]|\\.)*")', _start_of(transcript))[:1]))
    with suppress(OSError, ValueError, TypeError, LookupError):  # it lists no projects
        settings = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")
        yield from map(Path, json.loads(settings.read_bytes())["projects"])


def _top(folder: Path) -> Path:
    """Return the main checkout, whose memory Claude Code uses in all subfolders and worktrees."""
    return checkout.main if (checkout := code_checkout(folder)) else folder


def _dashed(folder: Path) -> str:
    return re.sub("[^A-Za-z0-9]", "-", str(folder))


def _start_of(file: Path) -> str:
    with suppress(OSError), open(file, "rb") as opened:  # then it names nothing
        return opened.read(_TRANSCRIPT_START).decode(errors="replace")
    return ""

"""The files that a client reads by itself, which a hook need not hand it again."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from gitmem.git.checkouts.discovery import small_text
from gitmem.memory.projects.client_folders import claude_home, dashed, main_checkout
from gitmem.memory.projects.folders import code_checkout

_MEMORY_LINES = 200  # of its MEMORY.md, which Claude Code loads; it reads a topic's file only if it chooses to
_MEMORY_BYTES = 25_000
_CODEX_BYTES = 32 * 1024  # of all its AGENTS.md together
_MOST_RULES = 300  # files


def loaded_by_client(transcript: str, place: str, opened: Sequence[str] = ()) -> str:
    """Return the text that a hook's client has read by itself. Its transcript tells which client it is.

    `opened` are the files that it has just read with its own tool, for which Claude Code loads further rules.
    """
    with suppress(OSError, ValueError, RuntimeError):  # the input names no path, or there is no home folder
        file, folder = Path(transcript), Path(place).resolve()
        if file.parent.name == "chats":  # Gemini
            memory = file.parent.parent / "memory/MEMORY.md"
            return _read([memory, *_instructions(folder, "GEMINI.md", file.parents[3:4])])
        if file.name.startswith("rollout-"):  # Codex
            text = _read(_instructions(folder, "AGENTS.md", file.parents[4:5]))
            return text.encode()[:_CODEX_BYTES].decode(errors="ignore")
        if projects := _claudes_projects(transcript):
            return f"{_claudes_memory(projects, folder, file.parent.name)}\n{_claudes_rules(projects, folder, opened)}"
    return ""


def _claudes_projects(transcript: str) -> Path | None:
    """Return the folder where Claude Code keeps its projects, if that is the client."""
    if transcript:
        projects = Path(transcript).parent.parent
        return projects if projects.name == "projects" else None
    if any(map(os.environ.get, ("GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR", "COPILOT_CLI"))):
        return None  # these clients set Claude's variable too
    return claude_home() / "projects" if os.environ.get("CLAUDE_PROJECT_DIR") else None


def _claudes_memory(projects: Path, folder: Path, own_name: str) -> str:
    if os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") == "1":
        return ""
    names = filter(None, dict.fromkeys((dashed(main_checkout(folder)), own_name)))
    texts = (small_text(projects / name / "memory/MEMORY.md") for name in names)
    return "\n".join(line for text in texts for line in text[:_MEMORY_BYTES].split("\n")[:_MEMORY_LINES])


def _claudes_rules(projects: Path, folder: Path, opened: Sequence[str]) -> str:
    below = [one for path in opened for one in Path(path).resolve().parents if folder in one.parents]
    files = [*_instructions(folder, "CLAUDE.md", [projects.parent]), *(one / "CLAUDE.md" for one in below)]
    files += [folder / ".claude/CLAUDE.md", folder / "CLAUDE.local.md"]
    rules = map(small_text, islice((folder / ".claude/rules").rglob("*.md"), _MOST_RULES))
    return "\n".join([_read(files), *(text for text in rules if opened or "\npaths:" not in text)])


def _read(files: Sequence[Path]) -> str:
    return "\n".join(filter(None, map(small_text, files)))


def _instructions(folder: Path, name: str, homes: Sequence[Path]) -> list[Path]:
    """List where a client looks for its file of instructions: from the repository's top down to here, and at home."""
    top = checkout.top if (checkout := code_checkout(folder)) else folder
    return [one / name for one in (folder, *folder.parents, *homes) if one in homes or one.is_relative_to(top)]

"""The files that a client reads by itself, which a hook need not hand it again."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gitmem.memory.projects.folders import code_checkout
from gitmem.memory.transfer.client_folders import claude_home, dashed, main_checkout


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
            projects = file.parent.parent if transcript else claude_home() / "projects"
            names = dict.fromkeys((dashed(main_checkout(folder)), file.parent.name))
            own = [projects / name / "memory" for name in names if name]
            is_off = os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") == "1"
            return [*([] if is_off else own), *_instructions(folder, "CLAUDE.md", [projects.parent])]
    return []


def _instructions(folder: Path, name: str, homes: Sequence[Path]) -> list[Path]:
    """List where a client looks for its file of instructions: from the repository's top down to here, and at home."""
    top = checkout.top if (checkout := code_checkout(folder)) else folder
    return [one / name for one in (folder, *folder.parents, *homes) if one in homes or one.is_relative_to(top)]

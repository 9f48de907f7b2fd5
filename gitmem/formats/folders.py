"""Listing the files of a folder that is to be imported."""

import os
from collections.abc import Iterator
from pathlib import Path

from gitmem.model import limits

MARKDOWN = (".md", ".mdc", ".markdown")
RULE_FILES = (".cursorrules", ".clinerules", ".windsurfrules")  # Markdown too, and read if one is named

_NO_MEMORY = (".git", ".obsidian")  # nobody need be told that these are left out


def files_in(root: Path, skipped: list[str], prefix: str = "") -> Iterator[str]:
    """Yield the paths of a folder's files, and of the folders that cannot be entered. List what is `skipped`."""
    for entry in list(os.scandir(root / prefix)):
        is_folder = entry.is_dir(follow_symlinks=False)
        is_installed = entry.name == "node_modules" or (is_folder and os.path.exists(f"{entry.path}/pyvenv.cfg"))
        if entry.name.startswith(".") or is_installed:
            if entry.name not in _NO_MEMORY and (is_folder or entry.name.lower().endswith((*MARKDOWN, *RULE_FILES))):
                skipped.append(prefix + entry.name)
        elif is_folder and os.access(entry, os.R_OK | os.X_OK) and prefix.count("/") <= limits.FOLDER_DEPTH:
            yield from files_in(root, skipped, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name

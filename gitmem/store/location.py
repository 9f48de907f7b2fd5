"""Where the store is, unless a flag says. Every hook asks, so this loads nothing: platformdirs took 28 ms."""

import os
import sys


def store_folder(flag: str | None) -> str:
    return flag or os.environ.get("GITMEM_DIR") or default_folder()


def default_folder() -> str:
    """Return the user's data folder for gitmem, or on Windows ~/.gitmem unless the former holds a store.

    What the servers of a packaged app such as Claude Desktop create under AppData is hidden from all other programs.
    """
    if sys.platform == "win32":
        folder = os.path.join(os.environ.get("LOCALAPPDATA") or os.path.expanduser(r"~\AppData\Local"), "gitmem")
        return folder if os.path.isdir(os.path.join(folder, ".git")) else os.path.expanduser(r"~\.gitmem")
    if os.path.isabs(data := os.environ.get("XDG_DATA_HOME", "").strip()):
        return os.path.join(data, "gitmem")
    usual = "Library/Application Support" if sys.platform == "darwin" else ".local/share"
    return os.path.expanduser(f"~/{usual}/gitmem")

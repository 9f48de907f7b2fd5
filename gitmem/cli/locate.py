"""Finding the store and the scope that are meant. The server, the hooks and the shell all ask here."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from gitmem.errors import BadInput
from gitmem.model.text import encoding_of
from gitmem.store.store import DEFAULT_SCOPE, default_folder

PROJECT_FILE = ".gitmem.toml"

# Clients that start a program outside the project say here where that is.
_PROJECT_VARIABLES = ("CLAUDE_PROJECT_DIR", "CURSOR_PROJECT_DIR")


def given(*parameters: Mapping[str, Any]) -> tuple[str | None, str | None]:
    """Return the last --dir and the last --scope among the parameters of the program and of its command."""
    values = {key: value for some in parameters for key, value in some.items() if value is not None}
    return values.get("folder"), values.get("scope")


def store_folder(flag: str | None) -> str | Path:
    return flag or os.environ.get("GITMEM_DIR") or default_folder()


def scope_name(flag: str | None, places: Iterable[str] = (".",)) -> str:
    """Return the scope that the flag names, else the environment, else the project's file, else main."""
    if flag is not None:
        return flag
    found = map(project_scope, [*places, *filter(None, map(os.environ.get, _PROJECT_VARIABLES))])
    return os.environ.get("GITMEM_SCOPE") or next(filter(None, found), DEFAULT_SCOPE)


def project_scope(place: str) -> str | None:
    """Read the scope from the nearest project file. Nothing else is read, as it may come from anyone's repository."""
    try:
        start = Path(place).resolve()
    except (OSError, ValueError):
        return None
    file = next((path for folder in (start, *start.parents) if os.path.isfile(path := folder / PROJECT_FILE)), None)
    if file is None:
        return None
    import tomllib

    hint = 'It should hold one line, such as: scope = "project-a"'
    try:
        data = file.read_bytes()
        scope = tomllib.loads(data.decode(encoding_of(data)).replace("\r\n", "\n").replace("\r", "\n")).get("scope")
    except (OSError, ValueError) as error:
        raise BadInput(f"{file} cannot be read: {error}", hint) from None
    if not isinstance(scope, str) or not scope.strip():
        raise BadInput(f"{file} names no scope.", hint)
    return scope.strip()

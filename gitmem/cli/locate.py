"""Finding the store and the scope that are meant. The server, the hooks and the shell all ask here."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from gitmem.memory.projects.project import Project, find_project
from gitmem.store.settings import DEFAULT_SCOPE
from gitmem.store.store import Store, default_folder

# Clients that start a program outside the project say here where that is.
_PROJECT_VARIABLES = ("CLAUDE_PROJECT_DIR", "CURSOR_PROJECT_DIR")


class Choice(NamedTuple):
    """Says which scope applies, and what decided that."""

    scope: str
    by: Literal["flag", "variable", "file", "repository", "default"]
    project: Project | None = None  # unless the flag or the variable decided


def given(*parameters: Mapping[str, Any]) -> tuple[str | None, str | None]:
    """Return the last --dir and the last --scope among the parameters of the program and of its command."""
    values = {key: value for some in parameters for key, value in some.items() if value is not None}
    return values.get("folder"), values.get("scope")


def store_folder(flag: str | None) -> str | Path:
    return flag or os.environ.get("GITMEM_DIR") or default_folder()


def project_places(places: Iterable[str] = (".",)) -> tuple[str, ...]:
    """List the folders that may be in the project, likeliest first."""
    return (*places, *filter(None, map(os.environ.get, _PROJECT_VARIABLES)))


def choose_scope(store: Store, flag: str | None, places: Iterable[str] = (".",), claim: bool = True) -> Choice:
    """Take the scope from the flag, else the environment, the project's file, its repository, or else main.

    Without `claim`, the store does not record that the repository has that scope.
    """
    if flag is not None:
        return Choice(flag, "flag")
    if variable := os.environ.get("GITMEM_SCOPE"):
        return Choice(variable, "variable")
    per_project, projects = store.settings.is_on("scope.per_project"), []
    for place in project_places(places):
        projects.append(project := find_project(place, per_project))
        if per_project and project.checkout:
            from gitmem.memory.projects import claims

            if project.file is None:
                return Choice(claims.own_scope(store, project.checkout, claim=claim), "repository", project)
            if claim:
                claims.reserve(store, project.checkout, project.file.scope)
        if project.file:
            return Choice(project.file.scope, "file", project)
    return Choice(DEFAULT_SCOPE, "default", projects[0])

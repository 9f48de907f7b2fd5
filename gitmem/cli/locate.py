"""Finding the store and the scope that are meant. The server, the hooks and the shell all ask here."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple

from gitmem.store.settings import DEFAULT_SCOPE
from gitmem.store.store import Store

if TYPE_CHECKING:  # a prompt hook knows its session's scope, and need not load this
    from gitmem.memory.projects.project import Project, Reason

# Clients that start a program outside the project say here where that is.
_PROJECT_VARIABLES = ("CLAUDE_PROJECT_DIR", "CURSOR_PROJECT_DIR")


class Choice(NamedTuple):
    """Says which scope applies, and what decided that."""

    scope: str
    by: "Literal['flag', 'variable', 'session'] | Reason"
    project: "Project | None" = None  # if that decided


def project_places(places: Iterable[str] = (".",)) -> tuple[str, ...]:
    """List the folders that may be in the project, likeliest first."""
    return (*places, *filter(None, map(os.environ.get, _PROJECT_VARIABLES)))


def named_scope(flag: str | None) -> Choice | None:
    if flag is not None:
        return Choice(flag, "flag")
    return Choice(variable, "variable") if (variable := os.environ.get("GITMEM_SCOPE")) else None


def project_scope(
    store: Store, places: Iterable[str] = (".",), agents_folder: str | None = None, records: bool = True
) -> Choice:
    """Return the scope of the first of these places that is in a project, or else main.

    `agents_folder` is the one where a coding agent starts. `records` is as for `find_project`.
    """
    from gitmem.memory.projects.project import find_project

    first = None
    for place in project_places(places):
        project = find_project(store, place, starts=place == agents_folder, records=records)
        if project and project.by != "default":
            return Choice(project.scope, project.by, project)
        first = first or project
    return Choice(DEFAULT_SCOPE, "default", first)

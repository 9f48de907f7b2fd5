"""Who else would read what is imported into a scope."""

from pathlib import Path

from gitmem.git.remote.config import carriers
from gitmem.memory.projects.project import find_project
from gitmem.memory.team.arrivals import has_team_mark
from gitmem.store.store import Store


def is_shared(store: Store, scope: str, place: str | Path = "") -> bool:
    """Say whether a team has this scope, or a remote carries it in particular, as a backup of all scopes does not."""
    return any(scope in remote.scopes for remote in carriers(store.repo, scope)) or team_has(store, scope, place)


def team_has(store: Store, scope: str, place: str | Path) -> bool:
    """Say whether the scope has been shared or joined on any machine, as its mark or the project's file shows."""
    file = project.file if place and (project := find_project(store, place, records=False)) else None
    is_named = bool(file and file.remote and file.scope == scope)
    # Any remote may lead to another of the user's machines, which passes the scope on.
    remotes = carriers(store.repo, scope)
    return is_named or any(scope in remote.shared or has_team_mark(store.scope(scope)) for remote in remotes)

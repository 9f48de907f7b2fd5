"""The list of followed sources. One that belongs to a project is tied to that project, and not to its path."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gitmem.errors import NotFound, Refused
from gitmem.memory.projects import client_folders
from gitmem.memory.projects.project import Project, find_project, places_of
from gitmem.memory.transfer.audience import is_shared, team_has
from gitmem.model.text import quote
from gitmem.store.claims import read_claims, stamp_of
from gitmem.store.core import StoreCore
from gitmem.store.settings import DEFAULT_SCOPE
from gitmem.store.state import StateFile
from gitmem.store.store import Store

_AFRESH = "If it is still meant, follow it again with `gitmem import PATH --follow`. --unfollow forgets it."


class Followed(NamedTuple):
    path: str
    scope: str
    encoding: str | None = None
    as_lines: bool = False
    project: str | None = None  # the id of the one that it belongs to; empty for none, and None if it is not tied yet
    place: str = ""  # that project's folder
    has_projects_scope: bool = False  # so it goes along if the project gets another
    stamp: str = ""  # of its folder, if it belongs to no project
    into_one_scope: bool = False  # this, `agreed` and `may_write_synced` are its `Routing`
    agreed: Sequence[str] = ()
    is_for_team: bool = False  # a person followed it when a team had the scope already
    may_write_synced: bool = False  # 0.2 followed it, and did not record which scopes it wrote to

    @property
    def key(self) -> str:
        return short_hash(self.path, self.scope)


def list_followed(store: StoreCore) -> list[Followed]:
    return [Followed(*one["source"]) for one in StateFile(store.repo, "followed").read().values()]


def check_followable(store: Store, followed: Followed) -> None:
    """Refuse a source within the store, whose files gitmem writes itself."""
    if Path(followed.path).is_relative_to(store.root):
        raise Refused(f"{followed.path} is in the store itself.", "To take in another scope, use `gitmem scope merge`.")


def start_following(store: Store, followed: Followed, is_scope_named: bool, place: Path | None = None) -> Followed:
    """Remember a source, which need not exist yet. `place` is its project's folder, if that cannot be told from it."""
    tied = _tied(store, followed, place)
    tied = tied._replace(has_projects_scope=tied.has_projects_scope and not is_scope_named)
    tied = tied._replace(is_for_team=team_has(store, tied.scope, tied.place))
    _replace(store, followed, tied)
    return tied


def stop_following(store: Store, path: Path, scope: str | None = None) -> list[Followed]:
    """Forget a source, for one scope or for all. What it has brought stays."""
    known = list_followed(store)
    if not (chosen := [one for one in known if one.path == str(path.resolve()) and scope in (None, one.scope)]):
        paths = ", ".join(f"{one.path} (into {one.scope})" for one in known)
        raise NotFound(f"{path} is not followed.", f"These are: {paths}" if known else "Nothing is.")
    with store.edit_state("followed") as state:
        for one in chosen:
            state.pop(one.key, None)
    return chosen


def as_it_is_now(store: Store, followed: Followed) -> Followed:
    """Return the source with the place and the scope that its project has now. Refuse if another has that place."""
    now = followed if followed.project is not None else _tied_late(store, followed._replace(may_write_synced=True))
    project = _project_at(store, now)
    if now.project and (project is None or project.id != now.project):
        now = _moved(store, now)
    elif not now.project and project and project.checkout:
        if now.stamp != stamp_of(_nearest_folder(Path(now.path))):
            raise Refused(f"The repository {project.top} has taken its place.", _AFRESH)
        now = _tied(store, now)._replace(has_projects_scope=False)  # its own folder has been given git
    if now.has_projects_scope:
        now = now._replace(scope=_projects_scope(store, now))
    if now != followed:
        _replace(store, followed, now)
    return now


def is_clients_own(followed: Followed) -> bool:
    """Say whether the source is a client's own memory, which holds notes about the user."""
    path, project = Path(followed.path), Path(followed.place) if followed.place else None
    return bool(client_folders.client_of(path)) or client_folders.is_moved_memory(path, project)


def other_writers(store: Store, folder: Path, project_id: str, place: Path) -> list[str]:
    """List the other projects whose notes may be in a client's folder for this one. A client goes by paths alone."""
    others = (claim for claim in read_claims(store.repo) if claim.project_id != project_id)
    name = client_folders.dashed(place)
    found = {one.place for one in others if name in map(client_folders.dashed, (one.place, one.first_top))}
    return sorted(found | {str(one) for one in client_folders.places_with(folder) if one.resolve() != place.resolve()})


def short_hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _tied(store: Store, followed: Followed, place: Path | None = None) -> Followed:
    path = Path(followed.path)
    is_clients = bool(place or client_folders.client_of(path))
    folder = (place or client_folders.project_of(path)) if is_clients else _nearest_folder(path)
    project = folder and find_project(store, folder, starts=is_clients, per_project=True)
    if not project:
        return followed._replace(project="", place="", stamp=stamp_of(_nearest_folder(path)))
    has_its_scope = _scope_at(store, project.top) == followed.scope
    return followed._replace(project=project.id, place=str(project.top), has_projects_scope=has_its_scope)


def _tied_late(store: Store, followed: Followed) -> Followed:
    """Tie a source that was followed by its path alone.

    A project's notes went to main while projects had no scopes, and now go to the project's. Only what tools keep
    about a project counts, since a vault or a folder of dotfiles may be in main on purpose.
    """
    tied = _tied(store, followed)
    if followed.scope == DEFAULT_SCOPE and not tied.project and client_folders.client_of(Path(followed.path)):
        if client_folders.project_of(Path(followed.path)) is None:
            raise Refused("The project that it belongs to was not found.", _AFRESH)
    elif followed.scope == DEFAULT_SCOPE:
        usual = (Path(tied.place, place) for place in (*client_folders.MEMORY_PLACES, *client_folders.INSTRUCTIONS))
        is_projects = client_folders.client_of(Path(tied.path)) or any(map(Path(tied.path).is_relative_to, usual))
        return tied._replace(has_projects_scope=bool(tied.project and is_projects))
    elif tied.project and not tied.has_projects_scope and _is_anothers(store, tied):
        raise Refused(f"It is in another project than that of the scope {quote(followed.scope)}.", _AFRESH)
    return tied


def _is_anothers(store: Store, followed: Followed) -> bool:
    return any(one.scope == followed.scope and one.project_id != followed.project for one in read_claims(store.repo))


def _project_at(store: Store, followed: Followed) -> Project | None:
    path = Path(followed.path)
    if followed.place and not path.is_relative_to(followed.place):
        return find_project(store, followed.place, records=False, per_project=True)
    if not followed.place and client_folders.client_of(path):
        return None
    return find_project(store, _nearest_folder(path), records=False, per_project=True)


def _moved(store: Store, followed: Followed) -> Followed:
    """Find a source in the folder where its project is now."""
    path = Path(followed.path)
    if path.is_relative_to(followed.place):
        for place in places_of(store, followed.project or ""):
            moved = followed._replace(path=str(place / path.relative_to(followed.place)), place=str(place))
            if (project := _project_at(store, moved)) and project.id == followed.project:
                return moved
    outer = find_project(store, followed.place, records=False, per_project=True)
    if outer and outer.id == followed.project:
        raise Refused("It is now in a repository of its own.", _AFRESH)
    raise Refused(f"Its project is no longer at {followed.place}.", _AFRESH)


def _projects_scope(store: Store, followed: Followed) -> str:
    path, place = Path(followed.path), Path(followed.place)
    if client_folders.client_of(path) and (others := other_writers(store, path, followed.project or "", place)):
        raise Refused(f"The client keeps notes of another project there too: {', '.join(others)}", _AFRESH)
    scope = _scope_at(store, place)
    if scope != followed.scope and (is_shared(store, scope, place) or scope in store.settings.read_everywhere()):
        raise Refused(f"Its project now uses the scope {quote(scope)}, which others read.", _AFRESH)
    return scope


def _scope_at(store: Store, place: Path) -> str:
    project = find_project(store, place)
    return project.scope if project else DEFAULT_SCOPE


def _nearest_folder(path: Path) -> Path:
    return next(filter(os.path.isdir, (path, *path.parents)), path)


def _replace(store: Store, old: Followed, new: Followed) -> None:
    """Save a source in the place of its earlier form, and of any that its project's change of scope has stopped."""
    with store.edit_state("followed") as state:
        kept = state.pop(old.key, {})
        for key, other in [(key, Followed(*one["source"])) for key, one in state.items()]:
            is_stopped = other.project != new.project or (other.has_projects_scope and new.has_projects_scope)
            if other.path == new.path and other.project is not None and is_stopped:
                del state[key]
        state[new.key] = state.get(new.key, {}) | kept | {"source": new}

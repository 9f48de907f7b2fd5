"""Following a client's own memory of each project, where a person has agreed to it and the project is not shared."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gitmem.cache.view import View
from gitmem.memory.follow import followed
from gitmem.memory.follow.followed import Followed, short_hash
from gitmem.memory.projects import client_folders
from gitmem.memory.projects.project import Project
from gitmem.memory.transfer.audience import is_shared
from gitmem.store.scope import Scope
from gitmem.store.state import StateFile
from gitmem.store.store import Store

_STATE = "own-memory"


def set_agreed(store: Store, client: str, is_agreed: bool) -> None:
    """Record whether the client's memory of each later project is to be followed."""
    if is_agreed != (client in StateFile(store.repo, _STATE).read().get("clients", ())):
        with store.edit_state(_STATE) as state:
            state["clients"] = sorted({client} ^ set(state.get("clients", ())))


def leave_alone(store: Store, folder: Path) -> None:
    """Record that a person does not want this folder followed."""
    with store.edit_state(_STATE) as state:
        state["declined"] = sorted({short_hash(str(folder.resolve())), *state.get("declined", ())})


def not_followed(store: Store, project: Project) -> Iterator[tuple[str, Path]]:
    """Yield each client that has notes of this project, with their folder, unless that is followed or declined."""
    known = {short_hash(one.path) for one in followed.list_followed(store)}
    known.update(StateFile(store.repo, _STATE).read().get("declined", ()))
    for client in client_folders.CLIENTS:
        folder = client_folders.folder_for(client, project.claimant.top)
        if folder and client_folders.has_notes(folder) and short_hash(str(folder.resolve())) not in known:
            yield client, folder.resolve()


def how_to_follow(folder: Path) -> str:
    return f"gitmem import {shlex.quote(str(folder))} --follow"


def follow_if_agreed(store: Store, project: Project) -> None:
    """Follow the agreed clients' folders for this project, where that sends nobody's notes to anyone new.

    A folder that the project's own settings name could be any, so only the client's usual place counts.
    """
    agreed, place = StateFile(store.repo, _STATE).read().get("clients", ()), project.claimant.top
    if not agreed or is_shared(store, project.scope, place):
        return
    for client, folder in not_followed(store, project):
        is_usual = client_folders.client_of(folder) == client
        if client in agreed and is_usual and not followed.other_writers(store, folder, project.id, place):
            followed.start_following(store, Followed(str(folder), project.scope), is_scope_named=False, place=place)


def followed_into(store: Store, scope: str) -> list[Followed]:
    """List the clients' own folders that are followed into a scope."""
    return [one for one in followed.list_followed(store) if one.scope == scope and followed.is_clients_own(one)]


def notes_brought(scope: Scope, sources: list[Followed]) -> list[str]:
    """Name the notes that have ever come into a scope from these folders, or from any client's usual one."""
    from gitmem.memory.sync.consent import imports_of_own_memory
    from gitmem.memory.transfer.sources import called

    def query(view: View) -> list[str]:
        imports = imports_of_own_memory(view, [called(Path(one.path)) for one in sources])
        return sorted({name for entry in imports for name in view.history.touched(entry)})

    return scope.read(query)


@contextmanager
def unfollowing(store: Store, sources: list[Followed]) -> Iterator[None]:
    """Stop following these before the block, which may sync. If that fails, they are followed as before."""
    with store.edit_state("followed") as state:
        stopped = {one.key: state.pop(one.key) for one in sources if one.key in state}
    try:
        yield
    except BaseException:
        with store.edit_state("followed") as state:
            state.update(stopped)
        raise

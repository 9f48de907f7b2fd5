"""Opening a store from Python, and syncing it."""

import os
from dataclasses import replace
from typing import Self

from gitmem.api import values
from gitmem.api.scope import Scope
from gitmem.api.values import Synced
from gitmem.caller.caller import Caller
from gitmem.memory.projects.project import find_project
from gitmem.store import store
from gitmem.store.actor import Actor
from gitmem.store.location import store_folder
from gitmem.store.settings import DEFAULT_SCOPE


class Store:
    """A Store is a folder of scopes, which threads and other processes may use at the same time.

    `folder` defaults to GITMEM_DIR, else your data folder. Nothing is created until the first write.
    `client` names your program in history, and all that this object writes is one run.
    Facts cite, and are checked against, the code repository that the working directory is in.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None, *, client: str = "python") -> None:
        self._store = store.Store(store_folder(None) if folder is None else folder)
        self._caller = Caller(self._store, "python", Actor(client, places=(".",)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the store's files. Every write is on disk already."""
        self._store.close()

    def scopes(self) -> list[str]:
        """Return the names of the scopes that exist."""
        return self._caller.scopes()

    def scope(self, name: str | None = None) -> Scope:
        """Return the scope of this name, with its hand edits committed. One that does not exist yet reads as empty.

        With no name it is the one that the shell would use: GITMEM_SCOPE, else the project's, else main.
        """
        if name is None and not (name := os.environ.get("GITMEM_SCOPE")):
            project = find_project(self._store, ".", records=self._store.repo.is_store())  # a read creates no store
            name = project.scope if project else DEFAULT_SCOPE
        return Scope(self._caller, self._caller.for_reading(name, even_deleted=True))

    def sync(self, scope: str | None = None, *, token: str | None = None) -> list[Synced]:
        """Commit hand edits, then pull, merge and push with every remote. Failures are in the results.

        `token` is the password for HTTPS.
        """
        exchanged = replace(self._caller, tokens={"": token} if token else {}).sync(scope)
        return [values.of_synced(one) for _, results in exchanged for one in results]

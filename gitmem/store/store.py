"""A store: one bare repository, and a folder for each scope."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Self

from gitmem.disk import StrPath, sync_folder
from gitmem.errors import Refused, from_os_error
from gitmem.git.commits import Identity
from gitmem.git.pack import compaction
from gitmem.git.refs import SCOPES
from gitmem.git.repository import UNFINISHED_PREFIX, Repository
from gitmem.model.paths import check_ref_name
from gitmem.model.secrets import credentials, guard
from gitmem.model.text import nfc, quote_all
from gitmem.progress import Progress, silent
from gitmem.store.actor import Actor, Grant
from gitmem.store.lock import StoreLock
from gitmem.store.maintenance import Maintenance
from gitmem.store.purge_journal import PurgeJournal
from gitmem.store.scope import Scope
from gitmem.store.settings import Settings
from gitmem.store.state import StateFile

DEFAULT_SCOPE = "main"

# What an operating system leaves in a folder that its owner considers empty.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}


_viewer: ContextVar[Grant] = ContextVar("viewer")


@contextmanager
def seen_by(grant: Grant) -> Iterator[None]:
    """Within the block, on this thread, no message names a scope outside the grant."""
    before = _viewer.set(grant)
    try:
        yield
    finally:
        _viewer.reset(before)


def default_folder() -> Path:
    import platformdirs

    return platformdirs.user_data_path("gitmem", appauthor=False)


class Store:
    """Safe to share between threads and processes. Nothing is created until the first write."""

    def __init__(self, root: StrPath, progress: Progress = silent) -> None:
        self.root = Path(os.path.realpath(os.path.expanduser(root)))
        self.progress = progress
        self.repo = Repository(self.root / ".git")
        state = self.repo.git_dir / "gitmem" / "state"
        self.settings = Settings(StateFile(self.repo, "settings"))
        self.lock = StoreLock(state / "lock", lambda: float(self.settings.get("lock.timeout")))
        self.maintenance = Maintenance(self.repo, self.lock)
        self.purge_journal = PurgeJournal(self)
        self._scopes: dict[str, Scope] = {}
        self._swept = False
        try:
            self._refuse_foreign_folder()
        except OSError as error:
            raise from_os_error(error) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.maintenance.close()
        with self.lock.threads:
            for scope in self._scopes.values():
                scope.close()
            self.repo.close()

    def scopes(self) -> list[str]:
        """Deleted ones too."""
        with self.lock.threads:
            return self.repo.refs.names(SCOPES)

    def live_scopes(self) -> list[str]:
        """Those to tell of, in a list or an error: not deleted, and not hidden by `seen_by`."""
        return [name for name in self.scopes() if _viewer.get(Grant()).allows(name) and not self.scope(name).is_deleted]

    def scope(self, name: str = DEFAULT_SCOPE) -> Scope:
        name = nfc(name)
        with self.lock.threads:
            scope = self._scopes.get(name)
            if scope is None:
                check_ref_name(name, self.scopes())
                scope = self._scopes[name] = Scope(self, name)
                scope.recover()
            return scope

    def create(self) -> None:
        if not self.repo.git_dir.exists():
            self._refuse_foreign_folder()
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            sync_folder(self.root.parent)
            self.repo.create()

    @contextmanager
    def locked(self, wait: bool = True, purpose: str = "") -> Iterator[None]:
        """Creates the store if need be."""
        self.create()
        with self.lock.threads:
            outermost = not self.lock.is_held
            with self.lock.held(wait, purpose):
                if not self._swept:
                    self.repo.sweep()
                    self._swept = True
                if outermost:
                    self.purge_journal.finish_if_interrupted()
                yield

    def check_for_credentials(self, text: str, what: str) -> None:
        if any(credentials.find(text)) and self.is_guarded:
            guard.check_text(text, what)

    @property
    def is_guarded(self) -> bool:
        return self.settings.is_on("secrets.guard")

    def compact(self) -> None:
        """Into one pack."""
        with (
            self.maintenance.alone(float(self.settings.get("lock.timeout"))),
            closing(Repository(self.repo.git_dir)) as repo,
        ):
            compaction.tidy(repo)
            compaction.run(repo, compaction.everything(repo))

    def author(self, actor: Actor) -> Identity:
        if actor.grant.name:
            return Identity(actor.grant.name, "")
        name, email = self.settings.get("user.name"), self.settings.get("user.email")
        return Identity(name or self._git_user.name, email or self._git_user.email)

    @cached_property
    def _git_user(self) -> Identity:
        return self.repo.user()

    def _refuse_foreign_folder(self) -> None:
        hint = "Choose a new or empty folder with --dir or GITMEM_DIR."
        if self.root.is_file():
            raise Refused(f"{self.root} is a file, not a folder.", f"{hint} `gitmem import` reads a memory file.")
        # Listed first: another process may be creating the store at this moment.
        names = os.listdir(self.root) if self.root.exists() else []
        if self.repo.is_store():
            return
        if ".git" in names:
            raise Refused(f"{self.root} holds a git repository that is not a gitmem store.", hint)
        if others := sorted(name for name in names if name not in _LITTER and not name.startswith(UNFINISHED_PREFIX)):
            raise Refused(f"{self.root} is not a gitmem store and holds other files: {quote_all(others, 3)}", hint)

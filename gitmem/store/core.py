"""What all the scopes of a store share."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from gitmem.cache.database import OpenCaches
from gitmem.disk.files import StrPath
from gitmem.disk.syncing import sync_folder
from gitmem.errors import Refused, explained
from gitmem.git import compaction
from gitmem.git.commits import Identity
from gitmem.git.refs import SCOPES, branch
from gitmem.git.remote.config import carriers
from gitmem.git.repository import UNFINISHED_PREFIX, Repository
from gitmem.model import credentials
from gitmem.model.text import Json, quote_all
from gitmem.progress import Progress, silent
from gitmem.store.claims import checkout_for
from gitmem.store.grant import FULL_GRANT, Grant
from gitmem.store.lock import StoreLock
from gitmem.store.maintenance import Maintenance
from gitmem.store.settings import Settings
from gitmem.store.state import StateFile

if TYPE_CHECKING:
    from gitmem.store.actor import Actor

_HURRIED_SECONDS = 0.2  # to wait for the lock
# What an operating system leaves in a folder that its owner considers empty.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}


class StoreCore:
    """Holds a store's repository, locks, settings and background work. `Store` adds the scopes themselves."""

    def __init__(self, root: StrPath, progress: Progress = silent, is_hurried: bool = False) -> None:
        self.is_hurried = is_hurried  # it then reads what is ready, and hardly waits for a lock
        self.root = Path(os.path.realpath(os.path.expanduser(root)))
        self.progress = progress
        self.repo = Repository(self.root / ".git")
        self.settings = Settings(StateFile(self.repo, "settings"))
        self.lock = StoreLock(self.repo.state_folder / "lock", self._lock_timeout)
        self.maintenance = Maintenance(self.repo, self.lock)
        self.open_caches = OpenCaches()
        self._git_author = cache(self._read_git_author)
        self._swept = False
        with self.in_use():
            self._refuse_foreign_folder()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep this process's other threads away from the repository and the caches, and explain an OSError."""
        with self.lock.threads:
            try:
                yield
            except OSError as error:
                raise explained(error) from error

    @contextmanager
    def locked(self, seconds: float | None = None, purpose: str = "") -> Iterator[None]:
        """Exclude all other writers, waiting up to `seconds` for them. The store is created if need be."""
        with self.lock.threads:
            self.create()
            is_outermost = not self.lock.is_held
            with self.lock.held(seconds, purpose):
                if is_outermost:
                    self._finish_interrupted_work()
                yield

    @contextmanager
    def edit_state(self, name: str) -> Iterator[Json]:
        """Take the store's lock, and yield a state file's content for the block to change. It is then saved."""
        with self.locked():
            file = StateFile(self.repo, name)
            yield (content := file.read())
            file.write(content)

    def scopes(self) -> list[str]:
        """List the names of the scopes, deleted ones too."""
        with self.in_use():
            return self.repo.refs.names(SCOPES)

    def tips(self) -> dict[str, str | None]:
        with self.in_use():
            return {name: self.repo.refs.get(branch(name)) for name in self.scopes()}

    def live_scopes(self, grant: Grant = FULL_GRANT) -> list[str]:
        """List the scopes that a list or an error may name: those that the grant allows, unless they are deleted."""
        from gitmem.cache.snapshot import manifest_in

        with self.in_use():
            trees = {name: self.repo.tree_of(tip) for name, tip in self.tips().items() if grant.allows(name)}
            return [name for name, tree in trees.items() if manifest_in(self.repo, tree).deleted != name]

    def files_that_show_change(self, scope: str) -> list[Path]:
        """List files of which one changes whenever the scope does, or those that are read beside it."""
        branches = (branch(name) for name in (scope, *self.settings.scopes("scope.also")))
        return [*(self.repo.git_dir / ref for ref in ("packed-refs", *branches)), StateFile(self.repo, "settings").path]

    def create(self) -> None:
        """Create the store's folder and repository, unless they exist."""
        if not self.repo.git_dir.exists():
            with self.in_use():
                self._refuse_foreign_folder()
                self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
                sync_folder(self.root.parent)
                self.repo.create()

    def check_for_credentials(self, text: str, what: str) -> None:
        if any(credentials.find(text)) and self.is_guarded:
            from gitmem.model import guard

            guard.check_text(text, what)

    @property
    def is_guarded(self) -> bool:
        return self.settings.is_on("secrets.guard")

    def compact(self) -> None:
        """Pack all of history into one pack."""
        with self.maintenance.alone(self._lock_timeout()), closing(Repository(self.repo.git_dir)) as repo:
            compaction.tidy(repo)
            compaction.run(repo, compaction.everything(repo))

    def history_bytes(self) -> int:
        total = 0
        for path in (self.repo.git_dir / "objects").rglob("*"):
            with suppress(FileNotFoundError):  # writers come and go
                total += path.stat().st_size if path.is_file() else 0
        return total

    def author(self, actor: Actor, scope: str) -> Identity:
        if actor.grant.name:
            return Identity(actor.grant.name, "")
        git = self._git_author(scope, actor.places)
        return Identity(self.settings.get("user.name") or git.name, self.settings.get("user.email") or git.email)

    def _read_git_author(self, scope: str, places: tuple[str, ...]) -> Identity:
        """Return who git would name in the scope's project, or else in a store that had only the scope's remotes."""
        from gitmem.git.user_config import author

        urls = [remote.url for remote in carriers(self.repo, scope)]
        claim = None if scope in self.settings.read_everywhere() else checkout_for(self.repo, scope, places)
        if claim is None:
            return author(self.repo.git_dir, urls)
        return author(claim.git_dir) if claim.git_dir else author(Path(claim.place, ".git"), urls, own=[])

    def _lock_timeout(self) -> float:
        return _HURRIED_SECONDS if self.is_hurried else float(self.settings.get("lock.timeout"))

    def _finish_interrupted_work(self) -> None:
        if not self._swept:
            self.repo.sweep()
            self._swept = True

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

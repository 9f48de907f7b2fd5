"""A store: one bare repository, and a folder for each scope."""

from contextlib import AbstractContextManager
from pathlib import Path

from gitmem.disk.files import StrPath
from gitmem.git.repository import Repository
from gitmem.model.paths import check_ref_name
from gitmem.model.text import nfc
from gitmem.progress import Progress, silent
from gitmem.store.core import StoreCore
from gitmem.store.purge_journal import PurgeJournal
from gitmem.store.scope import Scope
from gitmem.store.settings import DEFAULT_SCOPE


def is_store(folder: Path) -> bool:
    return Repository(folder / ".git").is_store()


class Store(StoreCore, AbstractContextManager["Store"]):
    """Opens the scopes of a store, which threads and processes may share. Nothing is created until the first write."""

    def __init__(self, root: StrPath, progress: Progress = silent, is_hurried: bool = False) -> None:
        super().__init__(root, progress, is_hurried)
        self.purge_journal = PurgeJournal(self, self.scope)
        self._scopes: dict[str, Scope] = {}

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.maintenance.close()
        with self.lock.threads:
            for scope in self._scopes.values():
                scope.cache.close()
            self.repo.close()

    def scope(self, name: str = DEFAULT_SCOPE) -> Scope:
        """Open a scope, whether or not it exists."""
        name = nfc(name)
        with self.lock.threads:
            scope = self._scopes.get(name)
            if scope is None:
                check_ref_name(name, self.scopes())
                scope = self._scopes[name] = Scope(self, name)
                if self.purge_journal.is_unfinished or not self.is_hurried:
                    scope.recover(self.purge_journal.is_unfinished)
            return scope

    def _finish_interrupted_work(self) -> None:
        super()._finish_interrupted_work()
        self.purge_journal.finish_if_interrupted()

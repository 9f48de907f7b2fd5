"""Letting writes go ahead of the cache's tables, which takes one from 7.0 to 5.8 ms of CPU time.

Most writes only look entities up by name, and that needs only git and the files' claims.
"""

import sqlite3
from collections.abc import Mapping

from gitmem.cache.ancestry import Ancestry
from gitmem.cache.identities import Identities
from gitmem.cache.tables.history import History
from gitmem.cache.view import View
from gitmem.caching import cached_property
from gitmem.git.repository import Repository
from gitmem.model.markdown import entity_file
from gitmem.model.paths import is_entity_path

_MOST_BEHIND = 32  # files: this bounds the wait of whichever call needs the tables next


class TablesBehind(Exception):
    """The query needs the tables, and has to run again once they have caught up."""


class Backlog:
    """Holds this process's latest commits, which the tables have yet to take in."""

    def __init__(self, start: str) -> None:
        self.start = self.tip = start
        self.claims: dict[str, set[str]] = {}
        self._files = 0

    def add(self, commit: str, files: Mapping[str, bytes | None]) -> bool:
        """Add a child of `tip` that changed just these files. Return False if the tables must take it in now."""
        self._files += len(files)
        if self._files > _MOST_BEHIND or not all(map(is_entity_path, files)):
            return False
        for path, content in files.items():
            if content is not None and (entity := entity_file.parse_if_text(content, path)):
                self.claims.setdefault(entity.name, set()).add(path)
        self.tip = commit
        return True


class ViewAhead(View):
    """Shows the backlog's tip over tables that are at its start. All but snapshots raises `TablesBehind`."""

    def __init__(self, db: sqlite3.Connection, repo: Repository, scope: str, backlog: Backlog) -> None:
        super().__init__(db, repo, scope)
        self.tip = backlog.tip
        self._claims = backlog.claims

    @cached_property
    def identities(self) -> Identities:
        history = History(self.db, None)
        identities = Identities(self.db, self.repo, history, Ancestry(history, self.repo))
        identities.look_ahead(self.tip, self._claims)
        return identities

    def _tables(self) -> sqlite3.Connection:
        raise TablesBehind

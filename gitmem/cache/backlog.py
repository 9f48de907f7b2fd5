"""This process's latest commits, which the cache has yet to take in.

Most writes only look entities up by name. That needs git and the files' claims, so they can go ahead of the tables.
That takes a write from 7.0 to 5.8 ms of CPU time.
"""

import sqlite3
from collections.abc import Mapping

from gitmem.cache.view import View
from gitmem.git.repository import Repository
from gitmem.model.markdown import entity_file
from gitmem.model.paths import is_entity_path

MOST_FILES = 32  # this bounds the wait of whichever call needs the tables next


class TablesBehind(Exception):
    """The query needs the tables, and has to run again once they have caught up."""


class Backlog:
    def __init__(self, start: str) -> None:
        self.start = self.tip = start
        self.claims: dict[str, set[str]] = {}
        self._files = 0

    def add(self, commit: str, files: Mapping[str, bytes | None]) -> bool:
        """Add a child of `tip` that changed just these files. Return False if the tables must take it in now."""
        self._files += len(files)
        if self._files > MOST_FILES or not all(map(is_entity_path, files)):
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
        self._foreign_claims = backlog.claims

    def _tables(self) -> sqlite3.Connection:
        raise TablesBehind

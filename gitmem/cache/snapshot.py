"""The entities of one commit, read from git one at a time.

A file *claims* the name in its front matter or its file name. Of several that claim one name, the first
path has it and the others are named by their paths. The cache lists every path that ever claimed each
name, which finds an entity at any commit without a walk of the tree.
"""

import sqlite3
from collections.abc import Callable
from dataclasses import replace

from gitmem.git.repository import Repository
from gitmem.git.trees import Blob
from gitmem.model import manifest
from gitmem.model.entity import Entities, Entity, differing
from gitmem.model.markdown import entity_file
from gitmem.model.paths import is_entity_path, name_by_path, path_behind
from gitmem.model.text import is_unicode
from gitmem.progress import Progress, silent


def manifest_in(repo: Repository, tree: str | None) -> manifest.Manifest:
    if tree is None:
        return manifest.Manifest()
    blob = repo.trees.find(tree, manifest.PATH)
    return manifest.parse(repo.objects.read(blob.id) if blob and blob.is_file else b"")


class Snapshot:
    def __init__(
        self,
        db: sqlite3.Connection,
        repo: Repository,
        commit: str | None,
        foreign: dict[str, set[str]],
        identify: Callable[[Entity], Entity] | None,
    ) -> None:
        self.commit = commit
        self.tree = repo.tree_of(commit)
        self._db = db
        self._repo = repo
        self._foreign = foreign  # claims met in commits that the cache does not list
        self._identify = identify
        self._files: dict[str, Entity | None] = {}

    def get(self, name: str) -> Entity | None:
        """Return the entity or placeholder of this name."""
        if self.tree is None or not is_unicode(name):
            return None
        if holder := self._holder(name):
            return holder
        outnamed = self.at(path_behind(name)) if "/" in name else None
        return outnamed if outnamed and outnamed.name == name else None

    def at(self, path: str) -> Entity | None:
        entity = self._file(path)
        if entity is None or self._holder(entity.name) is entity:
            return entity
        return replace(entity, name=name_by_path(path, lambda name: self._holder(name) is not None))

    def claimants(self, name: str) -> list[Entity]:
        return [e for path in self._paths(name) if (e := self._file(path)) and e.name == name]

    def listing(self, folder: str) -> dict[str, bool]:
        return self._repo.trees.listing(self.tree, folder)

    def manifest(self) -> manifest.Manifest:
        return manifest_in(self._repo, self.tree)

    def changes_since(
        self, old: "Snapshot", progress: Progress = silent, record: bool = False
    ) -> tuple[Entities, Entities]:
        """Return the entities that differ, as they were and as they are. `record` saves a new commit's claims."""
        changed = [d for d in self._repo.trees.diff(old.tree, self.tree) if is_entity_path(d.path)]
        for path, was, now in progress(changed, "Reading"):
            old._files[path], self._files[path] = old._read(path, was), self._read(path, now)
        paths = {difference.path for difference in changed}
        if record:
            claims = ((entity.name, path) for path in paths if (entity := self._files[path]))
            self._db.executemany("INSERT OR IGNORE INTO claims VALUES (?, ?)", claims)
        else:
            for entity in filter(None, (side._files[path] for side in (old, self) for path in paths)):
                self._foreign.setdefault(entity.name, set()).add(entity.path)
        # A change to one file can give its name to another, or take it away.
        for name in {entity.name for side in (old, self) for path in paths if (entity := side._files[path])}:
            paths.update(self._paths(name))
            if "/" in name:
                paths.add(path_behind(name))
        return differing((old.at(path), self.at(path)) for path in sorted(paths))

    def _paths(self, name: str) -> list[str]:
        listed = {path for (path,) in self._db.execute("SELECT path FROM claims WHERE name = ?", [name])}
        return sorted(listed.union(self._foreign.get(name, ())))

    def _holder(self, name: str) -> Entity | None:
        return next(iter(self.claimants(name)), None)

    def _file(self, path: str) -> Entity | None:
        if path not in self._files:
            blob = self._repo.trees.find(self.tree, path) if is_entity_path(path) else None
            self._files[path] = self._read(path, blob)
        return self._files[path]

    def _read(self, path: str, blob: Blob | None) -> Entity | None:
        entity = entity_file.parse_if_text(self._repo.objects.read(blob.id), path) if blob and blob.is_file else None
        return self._identify(entity) if entity and self._identify else entity

"""Making new commits from old ones with something left out. Each keeps its author, times and place in history."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import NamedTuple

from gitmem.git import commits
from gitmem.git.objects import NewObjects
from gitmem.git.refs import CHECKPOINTS
from gitmem.git.repository import Repository
from gitmem.git.trees import Blob, Difference, Trees
from gitmem.memory.purge.erase import Eraser, Target, quotable_texts
from gitmem.memory.purge.versions import PurgedTexts, VersionEraser
from gitmem.model import manifest
from gitmem.model.entity import Entity, Fact
from gitmem.model.markdown import entity_file
from gitmem.model.paths import is_entity_path

_MOST_WAITING = 2000  # objects
_MOST_WAITING_BYTES = 32 << 20
_REVERTED = re.compile(r"(?m)(?<=^Gitmem-Reverts: )\w{40}$")


class _NewFile(NamedTuple):
    """Says what becomes of one version of one file."""

    path: str
    blob: Blob | None
    held_purged_entity: bool = False


class Rewriter:
    """Rewrites commits, and maps old to new in `replaced`. Without `save`, it only finds out what would change."""

    def __init__(self, repo: Repository, target: Target, save: Callable[[NewObjects], None] | None = None) -> None:
        self.target = deepcopy(target)
        self.eraser = Eraser(self.target)
        self._given = target
        self.replaced: dict[str, str] = {}
        self.kept: set[str] = set()
        self.altered: set[str] = set()  # the commits that themselves held something, not just a new parent
        self.paths: dict[str, str] = {}  # each file that held something, and where it goes
        self.purged_ids: set[str] = set()  # of entities, as far as their files state them
        self._repo = repo
        self._save = save
        # A tag's name cannot say that it was purged, so the commit under it is replaced, and says so instead.
        tags = {ref.rpartition("/")[2]: tag for ref, tag in repo.refs.all().items() if ref.startswith(CHECKPOINTS)}
        self._tagged = {repo.peeled(tag) for name, tag in tags.items() if self.eraser.message(name) != name}
        self._waiting, self._waiting_bytes = NewObjects(), 0
        self._trees = Trees(self._read)
        self._new_files: dict[tuple[str, Blob], _NewFile] = {}
        # By path.
        self._purged = defaultdict[str, PurgedTexts](PurgedTexts)
        self._erasers = defaultdict[str, VersionEraser](lambda: VersionEraser(self.eraser))

    def __contains__(self, commit: object) -> bool:
        return commit in self.replaced or commit in self.kept

    def aim_at(self, target: Target) -> None:
        """Purge another target from the commits that have yet to be rewritten."""
        if target is not self._given:
            renamed = self.eraser.renamed
            self._given, self.target = target, deepcopy(target)
            self.eraser = Eraser(self.target)
            self.eraser.renamed = renamed
            self._new_files.clear()
            self._erasers.clear()

    def rewrite(self, tip: str) -> str:
        for commit in commits.in_order([tip], self._repo.commit, self):
            self._rewrite(commit)
            if len(self._waiting) > _MOST_WAITING or self._waiting_bytes > _MOST_WAITING_BYTES:
                self._flush()
        self._flush()
        return self.replaced.get(tip, tip)

    def altered_entities(self) -> Iterator[tuple[Entity, bool]]:
        """Yield each version of an entity that has been found to hold something, and whether it goes whole."""
        for (path, blob), version in self._new_files.items():
            if entity := self._entity(path, blob):
                yield entity, version.blob is None

    def changes_at(self, tip: str) -> Iterator[tuple[str, Entity | None, Entity | None]]:
        """Yield each file that a commit would have otherwise, with its entity as it is and as it would be."""
        self._new_files.clear()  # their new contents have not been kept
        for path in sorted(self.paths):
            blob = self._repo.trees.find(self._repo.tree_of(tip), path)
            if blob and (version := self._new_file(path, blob, None))[:2] != (path, blob):
                yield path, self._entity(path, blob), self._entity(version.path, version.blob)

    def _rewrite(self, commit: commits.Commit) -> None:
        parents = [self.replaced.get(parent, parent) for parent in commit.parents]
        old_base = self._repo.tree_of(commit.first_parent)
        base = commits.decode(parents[0], self._read(parents[0])).tree if parents and self._save else old_base
        gone: dict[str, Blob | None] = {}
        come: dict[str, Blob | None] = {}
        purged: set[str] = set()  # paths
        differences = list(self._repo.trees.diff(old_base, commit.tree))
        if self.target.names:
            self._follow_doomed(differences)
        for path, was, now in differences:
            for blob in filter(None, (was, now)):
                version = self._new_file(path, blob, base if was is None else None)
                if blob == now:
                    come[version.path] = version.blob
                else:
                    gone[version.path] = None
                if version.held_purged_entity:
                    purged.add(path)
                if (version.path, version.blob) != (path, blob):
                    self.altered.add(commit.id)
        data = self._repo.objects.read(commit.id)
        erased = commits.with_texts(data, self.eraser.text, lambda said: self._message(said, differences, purged))
        if erased != data or commit.id in self._tagged:
            self.altered.add(commit.id)
        if commit.id not in self.altered and parents == list(commit.parents):
            self.kept.add(commit.id)
        elif self._save is None:
            self.replaced[commit.id] = ""
        else:
            tree = self._trees.update(base, gone | come, self._waiting)
            erased = commits.with_texts(erased, str, self._with_new_ids)
            kind = commits.TEXT if self.target.texts else commits.ENTITY
            new = commits.replacing(commit.id, kind, erased, tree, parents)
            self.replaced[commit.id] = self._waiting.add("commit", new)

    def _message(self, said: str, differences: list[Difference], purged: set[str]) -> str:
        quoted = [text for path in purged for text in self._purged[path].quoted_in(said)] if purged else None
        paths = [difference.path for difference in differences] if "Gitmem-Cites" in said else []
        files = (known[path] for known in (self._purged, self._erasers) for path in paths if path in known)
        return self.eraser.message(said, quoted, set[str]().union(*(file.fact_keys for file in files)))

    def _is_doomed(self, entity: Entity, blob: Blob) -> bool:
        target = self.target
        is_the_one = entity.name not in target.reused or (blob.id in target.doomed and blob.id not in target.spared)
        return entity.name in target.names and is_the_one

    def _follow_doomed(self, differences: list[Difference]) -> None:
        """Follow a purged entity through commits that the purge did not see, which may edit, rename or merge it."""
        olds = ((self._entity(path, was), was) for path, was, _ in differences)
        doomed = {old.name: old for old, was in olds if old and was and self._is_doomed(old, was)}
        if not doomed:
            return
        for path, was, now in differences:
            if not now or not (new := self._entity(path, now)):
                continue
            origins = [old for old in doomed.values() if _may_come_of(new, old)]
            host = self._entity(path, was)
            if host and host.name not in doomed:
                taken_in = {text for old in origins for text in quotable_texts(old)} - set(quotable_texts(host))
                self.eraser.absorbed.setdefault(new.name, set()).update(taken_in)
            elif origins:
                self.target.doomed.add(now.id)
                if new.name not in self.target.names:
                    self.target.names.add(new.name)
                    self.target.reused.add(new.name)

    def _with_new_ids(self, message: str) -> str:
        return _REVERTED.sub(lambda found: self.replaced.get(found[0], found[0]), message)

    def _new_file(self, path: str, blob: Blob, tree: str | None) -> _NewFile:
        """Work out what becomes of one version of a file. A new path is never one that `tree` has."""
        if (path, blob) in self._new_files:
            return self._new_files[path, blob]
        if not blob.kind or path == manifest.PATH:
            return _NewFile(path, blob)
        data, entity = self._read(blob.id), self._entity(path, blob)
        if entity and self._is_doomed(entity, blob):
            self.eraser.drop(self._purged[path].add(entity))
            self.purged_ids.update(entity.ids)
            version = _NewFile(self.paths.setdefault(path, path), None, True)
        elif erased := self._erasers[path].erase(entity) if entity else self.eraser.file(path, data, None):
            place, content = erased
            if (place, content) == (path, data) and self.paths.get(path, path) == path:
                return _NewFile(path, blob)
            if place != path and self.paths.get(path, path) == path:
                self.paths[path] = self._free(place, tree)
            taken_in = self.eraser.absorbed.get(entity.name) if entity else None
            if taken_in:
                self._purged[path].add(Entity("", facts=tuple(map(Fact, sorted(taken_in)))))
            new = Blob(self._waiting.add("blob", content), blob.mode)
            version = _NewFile(self.paths.setdefault(path, path), new, bool(taken_in))
            self._waiting_bytes += len(content)
        else:
            version = _NewFile(self.paths.setdefault(path, path), None)
        self._new_files[path, blob] = version
        return version

    def _free(self, wanted: str, tree: str | None) -> str:
        (stem, suffix), taken = posixpath.splitext(wanted), set(self.paths.values())
        path, number = wanted, 1
        while path in taken or self._trees.find(tree, path):
            number += 1
            path = f"{stem} {number}{suffix}"
        return path

    def _entity(self, path: str, blob: Blob | None) -> Entity | None:
        return entity_in(self._read, path, blob)

    def _read(self, name: str) -> bytes:
        return self._waiting[name][1] if name in self._waiting else self._repo.objects.read(name)

    def _flush(self) -> None:
        if self._save and self._waiting:
            self._save(self._waiting)
        self._waiting, self._waiting_bytes = NewObjects(), 0


def _may_come_of(new: Entity, old: Entity) -> bool:
    if old.ids and new.ids:
        return old.ids[0] in new.ids
    return old.name in new.names or old.stored == new.stored


def entity_in(read: Callable[[str], bytes], path: str, blob: Blob | None) -> Entity | None:
    return entity_file.parse_if_text(read(blob.id), path) if blob and blob.is_file and is_entity_path(path) else None


def written_by(repo: Repository, commit: commits.Commit) -> Iterator[tuple[str, Blob]]:
    """Yield the files that a commit has added or changed, against its first parent."""
    differences = repo.trees.diff(repo.tree_of(commit.first_parent), commit.tree)
    return ((path, blob) for path, _, blob in differences if blob)

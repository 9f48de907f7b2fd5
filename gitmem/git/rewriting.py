"""Making new commits from old ones with something left out. Each keeps its author, times and place in history."""

import posixpath
import re
from collections.abc import Callable, Container, Iterable
from typing import NamedTuple

from gitmem.git import commits
from gitmem.git.objects import NewObjects
from gitmem.git.repository import Repository
from gitmem.git.trees import Blob, Trees
from gitmem.model import erasure, manifest, markdown
from gitmem.model.entity import Entity
from gitmem.model.erasure import Eraser
from gitmem.model.facts import FACT_TYPE
from gitmem.model.paths import is_entity_path

_MOST_WAITING = 2000  # objects


class _Version(NamedTuple):
    """What becomes of one version of one file."""

    path: str
    blob: Blob | None
    is_purged_entity: bool = False


class Rewriter:
    """`replaced` maps old commits to new ones. Without `save`, it only finds out what would change."""

    def __init__(
        self,
        repo: Repository,
        eraser: Eraser,
        save: Callable[[NewObjects], None] | None = None,
        spared: Container[str] = (),
    ) -> None:
        self.eraser = eraser
        self.replaced: dict[str, str] = {}
        self.kept: set[str] = set()
        self.altered: set[str] = set()  # the commits that themselves held something, not just a new parent
        self.paths: dict[str, str] = {}  # each file that held something, and where it goes
        self._repo = repo
        self._save = save
        self._spared = spared  # blobs of other entities that have had a purged one's name
        self._waiting = NewObjects()
        self._trees = Trees(self._read)
        self._versions: dict[tuple[str, Blob], _Version] = {}

    def __contains__(self, commit: object) -> bool:
        return commit in self.replaced or commit in self.kept

    def rewrite(self, tip: str) -> str:
        for commit in commits.in_order([tip], self._repo.commit, self):
            self._rewrite(commit)
            if len(self._waiting) > _MOST_WAITING:
                self._flush()
        self._flush()
        return self.replaced.get(tip, tip)

    def learn(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Take on a purge from elsewhere. What it removed shows in how each new commit differs from the old."""
        repo, texts, names, renamed, said = self._repo, set[str](), set[str](), {}, set[str]()
        seen = set()
        for old, new in ((repo.commit(old), repo.commit(new)) for old, new in pairs):
            self.replaced[old.id] = new.id
            said.update(erasure.removed_from(old.message, new.message) or ())
            fresh = [one for one in repo.trees.diff(old.tree, new.tree) if one not in seen]
            seen.update(fresh)
            came = [entity for path, was, now in fresh if not was and (entity := self._entity(path, now))]
            for path, was, now in fresh:
                before, after = self._entity(path, was), self._entity(path, now)
                if before and not now and (after := _successor(before, came)):
                    came.remove(after)
                    self.paths[path], renamed[before.name] = after.path, after.name
                if before and after:
                    texts.update(erasure.texts_removed(before, after))
                elif before and path not in self.paths and not before.placeholder:
                    names.add(before.name)
                    texts.update(fact.text for fact in before.facts if before.type == FACT_TYPE)
                elif was and now and was.is_file and now.is_file:
                    contents = (self._read(blob.id).decode(errors="surrogateescape") for blob in (was, now))
                    texts.update(erasure.removed_from(*contents) or ())
        self.eraser = Eraser(
            {text for text in (texts if texts or names else said) if len(text) >= erasure.SHORTEST}, names
        )
        self.eraser.renamed.update((old, new) for old, new in renamed.items() if old != new)

    def _rewrite(self, commit: commits.Commit) -> None:
        parents = [self.replaced.get(parent, parent) for parent in commit.parents]
        old_base = self._repo.tree_of(next(iter(commit.parents), None))
        base = self._tree_of(parents[0]) if parents and self._save else old_base
        gone: dict[str, Blob | None] = {}
        come: dict[str, Blob | None] = {}
        purged: list[Entity] = []
        for path, was, now in self._repo.trees.diff(old_base, commit.tree):
            for blob, changes in ((was, gone), (now, come)):
                if blob:
                    version = self._version(path, blob, base if was is None else None)
                    changes[version.path] = version.blob if changes is come else None
                    purged += filter(None, [self._entity(path, blob)] if version.is_purged_entity else [])
                    if version[:2] != (path, blob):
                        self.altered.add(commit.id)
        data = self._repo.objects.read(commit.id)
        erased = commits.with_texts(data, self.eraser.text, lambda message: self.eraser.message(message, purged))
        if erased != data:
            self.altered.add(commit.id)
        if commit.id not in self.altered and parents == list(commit.parents):
            self.kept.add(commit.id)
        elif self._save is None:
            self.replaced[commit.id] = ""
        else:
            tree = self._trees.update(base, gone | come, self._waiting)
            erased = commits.with_texts(erased, str, self._with_new_ids)
            self.replaced[commit.id] = self._waiting.add("commit", commits.replacing(commit.id, erased, tree, parents))

    def _with_new_ids(self, message: str) -> str:
        return re.sub(
            r"(?m)(?<=^Gitmem-Reverts: )\w{40}$", lambda found: self.replaced.get(found[0], found[0]), message
        )

    def _version(self, path: str, blob: Blob, tree: str | None) -> _Version:
        """A file that gets a new path must not land on one that `tree` has."""
        if (path, blob) in self._versions:
            return self._versions[path, blob]
        if not blob.kind or path == manifest.PATH:
            return _Version(path, blob)
        data, entity = self._read(blob.id), self._entity(path, blob)
        if entity and entity.name in self.eraser.names and blob.id not in self._spared:
            version = _Version(self.paths.setdefault(path, path), None, True)
        elif erased := self.eraser.file(path, data, entity):
            place, content = erased
            if (place, content) == (path, data) and self.paths.get(path, path) == path:
                return _Version(path, blob)
            if place != path and self.paths.get(path, path) == path:
                self.paths[path] = self._free(place, tree)
            version = _Version(self.paths.setdefault(path, path), Blob(self._waiting.add("blob", content), blob.mode))
        else:
            version = _Version(self.paths.setdefault(path, path), None)
        self._versions[path, blob] = version
        return version

    def _free(self, wanted: str, tree: str | None) -> str:
        (stem, suffix), taken = posixpath.splitext(wanted), set(self.paths.values())
        path, number = wanted, 1
        while path in taken or self._trees.find(tree, path):
            path = f"{stem} {(number := number + 1)}{suffix}"
        return path

    def _entity(self, path: str, blob: Blob | None) -> Entity | None:
        return (
            markdown.parse_if_text(self._read(blob.id), path)
            if blob and blob.is_file and is_entity_path(path)
            else None
        )

    def _tree_of(self, commit: str) -> str:
        return commits.decode(commit, self._read(commit)).tree

    def _read(self, name: str) -> bytes:
        return self._waiting[name][1] if name in self._waiting else self._repo.objects.read(name)

    def _flush(self) -> None:
        if self._save and self._waiting:
            self._save(self._waiting)
        self._waiting = NewObjects()


def _successor(old: Entity, came: list[Entity]) -> Entity | None:
    def fits(one: str, other: str) -> bool:
        return one == other or erasure.removed_from(one, other) is not None

    if old.type == FACT_TYPE and old.facts:
        return next((new for new in came if new.facts and fits(old.facts[0].text, new.facts[0].text)), None)
    return next((new for new in came if fits(old.name, new.name)), None)

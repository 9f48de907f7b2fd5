"""A scope's folder: a view of the branch that people may edit.

Each file has a *base*, the blob last written there. A file that matches its base or the tip is not an
edit, and the base advances only once the file is durable, so a crash is never mistaken for a person.
"""

import json
import os
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from gitmem.disk import Batch, read_file, write_file
from gitmem.errors import Refused
from gitmem.git.objects import object_id
from gitmem.git.repository import Repository
from gitmem.git.trees import Blob
from gitmem.git.worktree import Worktree
from gitmem.model.paths import is_entity_path, is_inside, twin_key
from gitmem.progress import Progress

_NOT_A_FILE = "not a file"  # in place of a blob's id, for a link, a folder or anything behind a link


class Bases(NamedTuple):
    """Every file's base is its blob in `commit`, apart from those that an edit has held `behind`."""

    commit: str
    behind: dict[str, str | None]


class Edit(NamedTuple):
    """A file as gitmem last wrote it and as it is now. None where there was, or is, no file."""

    base: bytes | None
    content: bytes | None


def _id(blob: Blob | None) -> str | None:
    return blob.id if blob and blob.is_file else None


def content_id(content: bytes | None) -> str | None:
    return None if content is None else object_id("blob", content)


_EMPTY = content_id(b"")


class Folder:
    """Whatever changes the folder needs the store's lock."""

    def __init__(self, repo: Repository, scope: str, progress: Progress) -> None:
        self.worktree = Worktree(repo, scope)
        self.path = self.worktree.folder
        self._repo = repo
        self._progress = progress
        self._record = repo.git_dir / "gitmem" / "state" / "bases" / f"{scope}.json"

    def is_in_step(self, tip: str) -> bool:
        bases, git = self._bases(), self.worktree
        return bool(bases and bases.commit == tip and git.is_linked() and git.index_size() and not git.index_lags())

    def start_at(self, root: str) -> None:
        """Anything that is in a new scope's folder already counts as a hand edit."""
        self._save(Bases(root, {}))
        self.worktree.drop_index()

    def catch_up(self, tip: str) -> None:
        """Finish what a crash, a move of the store or stock git has left undone."""
        self.worktree.check_idle()
        if self.path.is_symlink():
            raise Refused(f"{self.path} is a symbolic link.", "Put the folder itself back, or delete the link.")
        bases = self._bases()
        if bases is None or (bases.commit != tip and bases.commit not in self._repo.objects):
            self._save(bases := Bases(tip, {}))
        if not self.worktree.is_linked():
            if self.worktree.has_vanished():
                self.restore_missing()
            self.worktree.link()
        if not self.worktree.index_size():
            self.worktree.hold_index(None)
        if bases.commit != tip:
            self._accept_stock_git(bases, tip)
            self.worktree.hold_index(bases.commit)
        if bases.commit != tip or bases.behind:
            self.advance(tip)

    def advance(self, tip: str, adopted: Mapping[str, Edit] | None = None) -> None:
        """Write the files that differ at `tip`, except those that hold an edit not yet `adopted`."""
        bases = self._known_bases()
        tree = self._repo.tree_of(tip)
        changed = list(self._repo.trees.diff(self._repo.tree_of(bases.commit), tree))
        held = bases.behind | {path: content_id(edit.content) for path, edit in (adopted or {}).items()}
        wanted = {path: new for path, _, new in changed} | {p: self._repo.trees.find(tree, p) for p in held}
        behind = self._write(wanted, {path: _id(old) for path, old, _ in changed} | held)
        if bases != (tip, behind):
            self._save(Bases(tip, behind))

    def settle_index(self) -> None:
        if self.worktree.index_lags() and (bases := self._bases()):
            self.worktree.settle_index(bases.commit)

    def restore_missing(self) -> None:
        bases = self._known_bases()
        files = self._repo.trees.diff(None, self._repo.tree_of(bases.commit))
        missing = {path: blob for path, _, blob in files if not os.path.lexists(self.path / path)}
        self._write(missing, dict.fromkeys(missing))
        self._save(Bases(bases.commit, {p: base for p, base in bases.behind.items() if p not in missing}))

    def edits(self, paths: Collection[str]) -> dict[str, Edit]:
        """The hand edits among these files. An emptied file is never one: that is what crashes leave."""
        bases = self._known_bases()
        tree = self._repo.tree_of(bases.commit)
        tracked = {path: _id(self._repo.trees.find(tree, path)) for path in paths if is_entity_path(path)}
        # Where case is ignored, a new path finds the file of the twin that it is about to replace.
        twins = {twin_key(path): blob for path, blob in tracked.items() if blob}
        edits = {}
        for path, current in tracked.items():
            if self._obstructed(path):
                raise Refused(
                    f"{self.path / path} is, or lies behind, a link or something else that is not a plain file.",
                    "Move it out of the way. Nothing was changed.",
                )
            base, content = bases.behind.get(path, current), read_file(os.path.join(self.path, path))
            found = content_id(content)
            if found not in (base, current, _EMPTY) and not (found and found == twins.get(twin_key(path))):
                edits[path] = Edit(self._repo.objects.read(base) if base else None, content)
        return edits

    def scan(self) -> dict[str, Edit]:
        """Every hand edit. Only files whose times or size git's index does not vouch for are read."""
        bases = self._known_bases()
        files = self._repo.trees.diff(None, self._repo.tree_of(bases.commit))
        tracked = {path: blob.id for path, _, blob in files if blob and blob.is_file and is_inside(path)}
        staging, found = self.worktree.index(), dict(self._walk(""))
        suspects = {path for path in tracked.keys() - found.keys() if not self._obstructed(path)}
        for path, status in found.items():
            if not (staging and path in tracked and staging.vouches_for(path, tracked[path], status)):
                suspects.add(path)
        return self.edits(suspects)

    def _walk(self, prefix: str) -> Iterator[tuple[str, os.stat_result]]:
        with suppress(FileNotFoundError), os.scandir(self.path / prefix) as entries:
            for entry in entries:
                path = prefix + entry.name
                if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                    yield from self._walk(f"{path}/")
                elif entry.is_file(follow_symlinks=False) and is_entity_path(path) and is_inside(path):
                    with suppress(FileNotFoundError):
                        yield path, entry.stat(follow_symlinks=False)

    def _write(self, wanted: Mapping[str, Blob | None], bases: Mapping[str, str | None]) -> dict[str, str | None]:
        """Returns the bases of the files that were left alone."""
        behind: dict[str, str | None] = {}
        paths = [path for path in wanted if is_inside(path)]

        def is_replaceable(path: str) -> bool:
            found = _NOT_A_FILE if self._obstructed(path) else content_id(read_file(os.path.join(self.path, path)))
            if found not in (_id(wanted[path]), bases[path], _EMPTY):
                behind[path] = bases[path]
            return found != _id(wanted[path]) and path not in behind

        with Batch(self._repo.scratch, len(paths)) as batch:
            staged = {
                path: batch.stage(self._repo.objects.read(blob.id), 0o777 if blob.mode & 0o100 else 0o666)
                for path in self._progress(paths, "Writing files")
                if (blob := wanted[path]) and blob.is_file
            }
            # Each file is looked at just before it is replaced. Removals come first, to free their names.
            for path in paths:
                if path not in staged and is_replaceable(path):
                    batch.remove(self.path / path)
                    with suppress(OSError):
                        for folder in (self.path / path).parents[: path.count("/")]:
                            folder.rmdir()
            for path, content in staged.items():
                if is_replaceable(path):
                    batch.place(content, os.path.join(self.path, path))
        return behind

    def _obstructed(self, path: str) -> bool:
        """Links are never followed, so nothing outside the folder is read or written."""
        *folders, file = path.split("/")
        place = str(self.path)
        try:
            for folder in folders:
                if not stat.S_ISDIR(os.lstat(place := os.path.join(place, folder)).st_mode):
                    return True
            return not stat.S_ISREG(os.lstat(os.path.join(place, file)).st_mode)
        except FileNotFoundError:
            return False

    def _accept_stock_git(self, bases: Bases, tip: str) -> None:
        """Where git's index already shows the new tip, git was run in this folder and set the file itself."""
        staging = None if self.worktree.index_lags() else self.worktree.index()
        if staging:
            changed = self._repo.trees.diff(self._repo.tree_of(bases.commit), self._repo.tree_of(tip))
            moved = {path: _id(new) for path, _, new in changed if staging.blob(path) == _id(new)}
            self._save(Bases(bases.commit, bases.behind | moved))

    def _bases(self) -> Bases | None:
        try:
            return Bases(**json.loads(read_file(self._record) or b""))
        except (ValueError, TypeError):
            return None

    def _known_bases(self) -> Bases:
        bases = self._bases()
        assert bases, "catch_up records the bases"
        return bases

    def _save(self, bases: Bases) -> None:
        write_file(self._record, json.dumps(bases._asdict()).encode(), self._repo.scratch)

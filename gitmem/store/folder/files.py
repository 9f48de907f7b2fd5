"""A scope's folder: a view of the branch that people may edit.

Each file has a *baseline*, the blob last written there. A file that matches its baseline or the tip is not an edit, and
the baseline advances only once the file is durable, so a crash is never mistaken for a person.
"""

import filecmp
import json
import os
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gitmem.disk.batch import Batch, aside_of, rewrite_file, write_file
from gitmem.disk.files import (
    is_held_by_writer,
    is_too_long,
    permissions,
    read_file,
    remove_file,
    wait_for_writers,
)
from gitmem.errors import Refused
from gitmem.git.checkouts.worktree import Worktree
from gitmem.git.objects import object_id
from gitmem.git.reflog import RefUpdate
from gitmem.git.refs import branch
from gitmem.git.repository import Repository
from gitmem.git.trees import Blob
from gitmem.model import manifest
from gitmem.model.entity import Entity
from gitmem.model.markdown import entity_file
from gitmem.model.paths import is_entity_path, is_inside
from gitmem.progress import Progress
from gitmem.store.folder.fingerprint import Fingerprint
from gitmem.store.folder.glance import baselines_file
from gitmem.store.folder.replaced import ReplacedFiles
from gitmem.store.folder.spellings import is_alias
from gitmem.store.folder.typed import TypedFiles

_SAVING_SECONDS = 2  # a file emptied more recently than this is being written by an editor


class FileBaselines(NamedTuple):
    """Gives each file's baseline: its blob in `commit`, unless an edit has held the file `behind`."""

    commit: str
    behind: dict[str, str | None]


class Edit(NamedTuple):
    """Holds a file as gitmem last wrote it and as it is now. Either is None where there was, or is, no file."""

    baseline: bytes | None
    content: bytes | None

    def entity_before(self, path: str) -> Entity | None:
        return None if self.baseline is None else entity_file.parse_if_text(self.baseline, path)


def blob_id(blob: Blob | None) -> str | None:
    return blob.id if blob and blob.is_file else None


def content_id(content: bytes | None) -> str | None:
    return None if content is None else object_id("blob", content)


EMPTY = content_id(b"")


class Folder:
    def __init__(self, repo: Repository, scope: str, progress: Progress) -> None:
        self.worktree = Worktree(repo, scope)
        self.path = self.worktree.folder
        self._repo = repo
        self._progress = progress
        self._record = baselines_file(repo, scope)
        self._branch = branch(scope)
        self.replaced = ReplacedFiles(repo.replaced_folder / scope)
        self.typed = TypedFiles(repo.replaced_folder / scope / "typed.json", repo.scratch)
        self.failures: dict[str, OSError] = {}  # of the files that the latest update had to leave behind
        self.fingerprint = Fingerprint(repo, self.worktree, self._record)

    def is_at(self, tip: str | None) -> bool:
        """Say whether gitmem last wrote the folder for this commit."""
        baselines = self.baselines()
        return bool(baselines and baselines.commit == tip)

    def is_in_step(self, tip: str) -> bool:
        """Say whether the folder is at `tip`, is linked to git, has an index, is no copy and lacks no late save."""
        git = self.worktree
        is_whole = self.is_at(tip) and git.is_linked() and bool(git.index_size()) and self.fingerprint.is_intact
        return is_whole and not self.replaced.needs_a_look()

    def start_at(self, root: str) -> None:
        """Record a new scope's first baselines. Anything that is in its folder already counts as a hand edit."""
        self._save(FileBaselines(root, {}))
        self.fingerprint.expect_new_folder()
        self.worktree.drop_index()

    def check_usable(self) -> None:
        self.worktree.check_idle()
        if self.path.is_symlink():
            raise Refused(f"{self.path} is a symbolic link.", "Put the folder itself back, or delete the link.")

    def moves_since_last_write(self, tip: str) -> list[RefUpdate]:
        """List the branch's moves since gitmem last wrote the folder, as far as the reflog tells."""
        baselines = self.baselines()
        if baselines is None or baselines.commit == tip:
            return []
        moves = self._repo.refs.log.moves(self._branch)
        starts = (n for n in reversed(range(len(moves))) if moves[n].old == baselines.commit != moves[n].new)
        return moves[next(starts, len(moves)) :]

    def catch_up(self, tip: str, fork_point: str | None = None) -> bool:
        """Finish what a crash, a move of the store or stock git has left undone. Say whether git's links were mended.

        After a reset, `fork_point` holds the baseline of each file that git has left as it was.
        """
        baselines = self.baselines()
        if baselines is None or (baselines.commit != tip and baselines.commit not in self._repo.objects):
            self._save(baselines := FileBaselines(tip, {}))
            self.fingerprint.doubt(unless_new=True)
        if was_unlinked := not self.worktree.is_linked():
            if self.worktree.has_vanished():
                self.restore_missing()
            self.worktree.link()
        self.fingerprint.take_first(lambda: self._index_shows(baselines.commit))
        if not self.worktree.index_size():
            self.worktree.hold_index(None)
        if baselines.commit != tip:
            self._accept_stock_git(self.known_baselines(), tip, fork_point)
            self.worktree.hold_index(baselines.commit)
        if baselines.commit != tip or baselines.behind:
            self.advance(tip)
        self._return_late_saves(tip)
        return was_unlinked

    def bring_up_to_date(self, tip: str, baselines: Mapping[str, str | None]) -> None:
        """Give these files other baselines, and rewrite those that then prove only to be old.

        The folder must be at `tip`. Files that are no entities are updated too, unless they hold what git never had.
        """
        others: dict[str, str | None] = {}
        for path, blob in self._files_at(tip):
            if not is_entity_path(path) and is_inside(path) and not self.is_obstructed(path):
                found = content_id(read_file(self.path / path))
                if found != blob.id and (found is None or path == manifest.PATH or found in self._repo.objects):
                    others[path] = found
        self.set_baselines(others | dict(baselines))
        self.advance(tip)

    def set_baselines(self, baselines: Mapping[str, str | None]) -> None:
        """Record which version each of these files comes from. No file is touched."""
        commit, behind = self.known_baselines()
        self._save(FileBaselines(commit, behind | dict(baselines)))

    def advance(self, tip: str, adopted: Mapping[str, Edit] | None = None, batch: Batch | None = None) -> None:
        """Write the files that differ at `tip`, except those that hold an edit not yet `adopted`."""
        baselines = self.known_baselines()
        tree = self._repo.tree_of(tip)
        changed = list(self._repo.trees.diff(self._repo.tree_of(baselines.commit), tree))
        held = baselines.behind | {path: content_id(edit.content) for path, edit in (adopted or {}).items()}
        wanted = {path: new for path, _, new in changed} | {p: self._repo.trees.find(tree, p) for p in held}
        behind = self._write(wanted, {path: blob_id(old) for path, old, _ in changed} | held, batch)
        if baselines != (tip, behind):
            self._save(FileBaselines(tip, behind))

    def finish_killed_write(self, tip: str) -> None:
        """Write the files of the commits that gitmem has made since it last wrote the folder."""
        moves = self.moves_since_last_write(tip)
        is_in_place = self.worktree.is_linked() and not self.path.is_symlink()
        if moves and is_in_place and all(move.is_by_gitmem for move in moves):
            self.advance(tip)

    def settle_index(self) -> None:
        if self.worktree.index_lags() and (baselines := self.baselines()):
            self.worktree.settle_index(baselines.commit)

    def restore_missing(self) -> None:
        baselines = self.known_baselines()
        missing = {
            path: blob for path, blob in self._files_at(baselines.commit) if not os.path.lexists(self.path / path)
        }
        self._write(missing, dict.fromkeys(missing))
        behind = {path: blob for path, blob in baselines.behind.items() if path not in missing}
        self._save(FileBaselines(baselines.commit, behind))

    def refill(self, path: str) -> None:
        """Write a file again that has been emptied."""
        blob = self._repo.trees.find(self._repo.tree_of(self.known_baselines().commit), path)
        if blob and not self.is_obstructed(path) and read_file(self.path / path) == b"":
            write_file(self.path / path, self._repo.objects.read(blob.id), self._repo.scratch)

    def remove(self) -> None:
        """Remove a deleted scope's folder. A file stays unless git has it exactly as it is."""
        if baselines := self.baselines():
            self.worktree.unlink()  # first, so that after a crash the missing files are not taken for an edit
            files = {path: blob.id for path, blob in self._files_at(baselines.commit)}
            self._write(dict.fromkeys(files), files | baselines.behind)
            with suppress(OSError):  # the folder stays if anything is left in it
                self.path.rmdir()
            self.fingerprint.expect_new_folder()
            remove_file(self._record)

    def add_untracked(self, path: str, source: Path) -> bool:
        """Copy a file into the folder. Return False if something different has its place."""
        target = self.path / path
        if self.is_obstructed(path):
            return False
        if target.exists():
            return filecmp.cmp(source, target, shallow=False)
        write_file(target, source.read_bytes(), self._repo.scratch)
        return True

    def _write(
        self, wanted: Mapping[str, Blob | None], baselines: Mapping[str, str | None], batch: Batch | None = None
    ) -> dict[str, str | None]:
        """Write or remove each file that still holds its baseline. Return the baselines of the files left alone."""
        behind: dict[str, str | None] = {}
        self.failures.clear()
        paths = [path for path in wanted if is_inside(path)]
        seen: dict[str, bytes | None] = {}  # what each file held at the last look

        @contextmanager
        def if_possible(path: str) -> Iterator[None]:
            """Leave alone a file that cannot be had, like one that holds an edit, so that it holds up no other."""
            try:
                yield
            except OSError as error:
                if not (isinstance(error, PermissionError | FileNotFoundError) or is_too_long(error)):
                    raise
                behind[path], self.failures[path] = baselines[path], error

        def is_replaceable(path: str) -> bool:
            file, content = os.path.join(self.path, path), None
            with if_possible(path):
                if self.is_obstructed(path):
                    raise PermissionError(0, "It is no plain file", file)  # so nothing outside the folder is touched
                is_held = is_held_by_writer(file)  # asked first: the writer may save and close just after the read
                content = read_file(file)
                being_saved = content == b"" and time.time() - os.stat(file).st_mtime < _SAVING_SECONDS
                if content is not None and not (wanted[path] and baselines[path]) and is_alias(self.path / path):
                    behind.update({path: None} if wanted[path] else {})  # that file is another path's
                    return False
                if content_id(content) == blob_id(wanted[path]):
                    return False
                is_left_out = content is None and baselines[path] is not None and self.worktree.leaves_out(path)
                if content_id(content) == baselines[path] or (content == b"" and not being_saved) or is_left_out:
                    if is_held:
                        raise PermissionError(0, "Another program has it open for writing", file)
                    seen[path] = content
                    return True
            behind[path] = baselines[path]
            return False

        with batch or Batch(self._repo.scratch, len(paths), durable=False) as batch:
            staged = {
                path: batch.stage(self._repo.objects.read(blob.id), 0o777 if blob.mode & 0o100 else 0o666)
                for path in self._progress(paths, "Writing files")
                if (blob := wanted[path]) and blob.is_file
            }
            for path in paths:
                if baselines[path] and not self.is_obstructed(path):
                    with if_possible(path):
                        self._recover_aside(path, baselines[path], wanted[path], batch)
            modes: list[int] = []
            # Each file is looked at just before each try to replace it. Removals come first, to free their names.
            for path in sorted(paths, key=staged.__contains__):
                file, is_still_wanted = os.path.join(self.path, path), partial(is_replaceable, path)
                if not is_replaceable(path):
                    batch.sync_later(os.path.dirname(file))  # a killed process may have left its name unsynced
                    continue
                with if_possible(path):
                    if path in staged:
                        # It may be a removed file under another name, so it is no more open to others than they were.
                        mode = min(modes, key=lambda mode: (mode & 0o077).bit_count(), default=None)
                        is_done = batch.place_if_unchanged(staged[path], file, seen[path], mode, is_still_wanted)
                    else:
                        modes = list({*modes, *filter(None, [permissions(file)])})
                        is_done = batch.remove_if_unchanged(file, seen[path], is_still_wanted)
                    if not is_done or self._settle_aside(path, seen[path], wanted[path], batch):
                        behind[path] = baselines[path]
                    elif path not in staged:
                        self._remove_empty_folders(path, batch)
        self.typed.note_replaced({path: content for path, content in seen.items() if content and path not in behind})
        return behind

    def _settle_aside(self, path: str, seen: bytes | None, written: Blob | None, batch: Batch) -> bool:
        """Drop the file that has stepped aside, or keep it among the `replaced` if it may still be open.

        Return True if an editor has saved to it, and it has gone back to its place instead.
        """
        if seen is None:
            return False
        aside = aside_of(file := os.path.join(self.path, path))
        if not wait_for_writers(aside, _SAVING_SECONDS) and os.path.exists(aside):
            self.replaced.keep(aside, path, seen)
            return False
        if is_saved := read_file(aside) not in (seen, b"", None):
            batch.bring_back(file, self._content_of(written))
        remove_file(aside)
        return is_saved

    def _return_late_saves(self, tip: str) -> None:
        """Put back what has been written to each replaced file, as an edit of the version that it was.

        One whose place holds another edit waits until that is committed.
        """
        self.replaced.drop_expired()
        for save in self.replaced.late_saves():
            file, committed = self.path / save.path, self._repo.trees.find(self._repo.tree_of(tip), save.path)
            if not self.is_obstructed(save.path) and content_id(read_file(file)) == blob_id(committed):
                self.set_baselines({save.path: save.baseline})
                with Batch(self._repo.scratch) as batch:
                    mode = permissions(save.label.with_suffix(""))
                    batch.place(batch.stage(save.content), aside_of(str(file)), mode)
                self.advance(tip)  # which finds it there, as it would after a crash
                self.replaced.mark_as_taken(save)

    def _recover_aside(self, path: str, baseline: str | None, written: Blob | None, batch: Batch) -> None:
        """Bring back a file that a crash left aside, if it holds a save or its place is free, and else drop it."""
        if (content := read_file(aside := aside_of(file := os.path.join(self.path, path)))) is None:
            return
        is_saved = content_id(content) not in (EMPTY, baseline, blob_id(written))
        is_back = batch.bring_back(file, self._content_of(written) if is_saved else None)
        if is_saved and not is_back and object_id("blob", content) not in self._repo.objects:
            os.replace(aside, f"{file}.saved")  # the file has been saved again, perhaps without this
        remove_file(aside)

    def _content_of(self, blob: Blob | None) -> bytes | None:
        return self._repo.objects.read(blob.id) if blob and blob.is_file else None

    def _remove_empty_folders(self, path: str, batch: Batch) -> None:
        with suppress(OSError):  # the first folder that is not empty stays, and so do those above it
            for folder in (self.path / path).parents[: path.count("/")]:
                batch.sync_later(folder.parent)
                folder.rmdir()

    def is_obstructed(self, path: str) -> bool:
        """Say whether the path is, or lies behind, something other than a plain file. Links are never followed."""
        *folders, file = path.split("/")
        place = str(self.path)
        try:
            for folder in folders:
                if not stat.S_ISDIR(os.lstat(place := f"{place}/{folder}").st_mode):
                    return True
            return not stat.S_ISREG(os.lstat(f"{place}/{file}").st_mode)
        except FileNotFoundError:
            return False

    def _files_at(self, commit: str) -> Iterator[tuple[str, Blob]]:
        return self._repo.trees.files(self._repo.tree_of(commit))

    def _index_shows(self, commit: str) -> bool:
        """Say whether git's index has seen this very folder hold all of the commit's files."""
        index, files = self.worktree.index(), self._files_at(commit)
        is_seen = index and self.worktree.vouches_for(manifest.PATH)
        return bool(index and is_seen and all(index.blob(path) == blob.id for path, blob in files))

    def _accept_stock_git(self, baselines: FileBaselines, tip: str, fork_point: str | None) -> None:
        """Move the baselines of the files that stock git wrote itself: those that its index saw hold the tip's blob."""
        trees, index = self._repo.trees, None if self.worktree.index_lags() else self.worktree.index()
        moved: dict[str, str | None] = {}
        for path, _, new in trees.diff(self._repo.tree_of(baselines.commit), self._repo.tree_of(tip)):
            staged = index.get(path) if index else None
            if staged and staged.changed_ns and staged.blob == blob_id(new):
                moved[path] = staged.blob
            elif fork_point and path not in baselines.behind:
                moved[path] = blob_id(trees.find(self._repo.tree_of(fork_point), path))
            elif index and not staged and not new:
                moved[path] = None
        if moved:
            self._save(FileBaselines(baselines.commit, baselines.behind | moved))

    def baselines(self) -> FileBaselines | None:
        """Return the recorded baselines, or None if the record is missing or damaged."""
        try:
            return FileBaselines(**json.loads(read_file(self._record) or b""))
        except (ValueError, TypeError):
            return None

    def known_baselines(self) -> FileBaselines:
        baselines = self.baselines()
        assert baselines, "catch_up records the baselines"
        return baselines

    def _save(self, baselines: FileBaselines) -> None:
        with self.fingerprint.kept():
            rewrite_file(self._record, json.dumps(baselines._asdict()).encode(), self._repo.scratch)

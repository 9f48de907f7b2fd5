"""Finding what people have changed in a scope's folder."""

import os
import stat
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

from gitmem.caching import cached_property
from gitmem.disk.files import read_file
from gitmem.errors import GitmemError, Refused, explained
from gitmem.git.repository import Repository
from gitmem.git.trees import decode_path, encode_path
from gitmem.model import guard, limits
from gitmem.model.markdown import conflict_markers, entity_file
from gitmem.model.paths import is_conflict_copy, is_dotted, is_entity_path, is_inside
from gitmem.model.text import Json, quote
from gitmem.store.folder.files import EMPTY, Edit, Folder, blob_id, content_id
from gitmem.store.folder.spellings import Spellings
from gitmem.store.state import PURGES, StateFile

EVERYTHING = ("",)

# An editor that saves by renaming leaves no file for a moment, and sometimes a backup beside the gap.
_GAP_SECONDS = 0.3
_BACKUP_SECONDS = 10


@dataclass
class Findings:
    edits: dict[str, Edit] = field(default_factory=dict)
    unreadable: dict[str, GitmemError] = field(default_factory=dict)
    emptied: list[str] = field(default_factory=list)  # never committed unasked: it is what crashes leave
    mid_save: list[str] = field(default_factory=list)

    @property
    def missing(self) -> list[str]:
        return [path for path, edit in self.edits.items() if edit.content is None]

    @property
    def problems(self) -> list[str]:
        """Say which files cannot be committed, and why."""
        refused = [f"{path} is left alone: {error.explanation}" for path, error in self.unreadable.items()]
        empty = [f"{path} is empty, which is not committed. Delete it, or `git restore` it." for path in self.emptied]
        return refused + empty


class Scan:
    """Compares a folder with its baselines. Without the store's lock, another's write may look like an edit."""

    def __init__(self, repo: Repository, folder: Folder, guarded: bool) -> None:
        self._guarded = guarded
        self._repo = repo
        self._folder = folder
        self._baselines = folder.known_baselines()
        self._tree = repo.tree_of(self._baselines.commit)
        self._spellings = Spellings(folder.path, lambda inner: repo.trees.listing(self._tree, inner))

    def under(self, places: Collection[str]) -> Findings:
        """Find the edits in these files and folders."""
        return self.of(self.suspects(places))

    def suspects(self, places: Collection[str], pause: Callable[[], None] = lambda: None) -> set[str]:
        """Find the files that may have been edited: all but those that git's index vouches for. No file is read."""
        found = set(places)
        load_index = cache(self._folder.worktree.index)

        def compare(folder: str, tree: str | None) -> None:
            pause()
            prefix = f"{folder}/" if folder else ""
            files, folders = self._repo.trees.contents(tree)
            index = load_index() if files else None
            start = encode_path(prefix)
            for entry in self._entries(folder):
                if entry.is_dir(follow_symlinks=False):
                    folders.setdefault(entry.name, None)
                    continue
                blob, encoded = files.pop(entry.name, None), start + entry.name
                try:
                    if blob and index and index.vouches_for(encoded, blob, entry.stat(follow_symlinks=False)):
                        continue
                except FileNotFoundError:  # the file has just gone, which makes it a suspect
                    pass
                found.add(prefix + decode_path(entry.name))
            found.update(prefix + decode_path(name) for name in files)
            for name, inner in folders.items():
                if not name.startswith(b".") and prefix.count("/") <= limits.FOLDER_DEPTH:
                    compare(prefix + decode_path(name), inner)

        for place in places:
            if not is_dotted(place):
                compare(place, self._repo.trees.folder(self._tree, place))
        return set(filter(is_entity_path, found))

    def of(self, paths: Collection[str]) -> Findings:
        """Read exactly these files, and find the edits among them."""
        tracked: dict[str, str | None] = {}
        renamed: set[str] = set()
        for path in filter(is_entity_path, paths):
            if not (blob := self._tracked(path)) and os.path.lexists(os.path.join(self._folder.path, path)):
                blob = self._tracked(path := self._spellings.in_history(path))
                renamed.update([] if blob else self._spellings.renamed_from(path))
            tracked[path] = blob
        findings = Findings()
        tracked |= {path: self._tracked(path) for path in renamed}
        for path in sorted(tracked):
            try:
                self._look_at(path, tracked[path], path in renamed, findings)
            except (GitmemError, OSError) as error:
                findings.unreadable[path] = explained(error)
        return findings

    def thoroughly(self, missing: Collection[str]) -> Findings:
        """Scan everything, as a missing file may only have moved, once an editor has had time to finish."""
        changed = [0.0]
        for folder in {os.path.dirname(path) for path in missing}:
            with suppress(OSError):  # no editor is saving in a folder that is gone
                changed.append((self._folder.path / folder).stat().st_mtime)
        time.sleep(min(max(max(changed) + _GAP_SECONDS - time.time(), 0), _GAP_SECONDS))
        return self.under(EVERYTHING)

    def shows_a_vanished_folder(self, findings: Findings) -> bool:
        """Say whether every entity's file is gone, along with its folder, and nothing has come in their place."""
        missing = findings.missing
        if len(missing) < max(2, len(findings.edits)):
            return False
        tracked = sum(is_entity_path(path) for path, _ in self._repo.trees.files(self._tree))
        folders = {os.path.dirname(path) for path in missing} - {""}
        return len(missing) == tracked and not any((self._folder.path / folder).exists() for folder in folders)

    @cached_property
    def _purges(self) -> Json:
        return StateFile(self._repo, PURGES).read()

    def _tracked(self, path: str) -> str | None:
        return blob_id(self._repo.trees.find(self._tree, path))

    def _look_at(self, path: str, current: str | None, is_renamed: bool, findings: Findings) -> None:
        file = os.path.join(self._folder.path, path)
        limits.check_tree(path)
        if not is_inside(path):
            raise Refused(f"{file} has a name that is not safe on every system.", "Rename it.")
        if self._folder.is_obstructed(path):
            raise Refused(
                f"{file} is, or lies behind, a link or something else that is not a plain file.", "Move it away."
            )
        with suppress(FileNotFoundError):  # a deletion is an edit too
            limits.check_file_size(path, os.stat(file).st_size)
        baseline, content = self._baselines.behind.get(path, current), None if is_renamed else read_file(file)
        found = content_id(content)
        if found in (baseline, current) or (content is None and self._folder.worktree.leaves_out(path)):
            return
        if content is not None and self._spellings.is_shadowed(path):
            return
        if self._folder.worktree.has_conflict_in(path):
            raise Refused(f"Stock git has a conflict in {quote(path)}.", "Settle it, and `git add` the file.")
        if baseline is None and is_conflict_copy(path):
            raise Refused(
                "It is a file sync program's conflict copy.", "Move what it adds into the original, and delete it."
            )
        if found == EMPTY:
            if current:
                findings.emptied.append(path)
        elif content is None and self._has_fresh_backup(file):
            findings.mid_save.append(path)
        else:
            if baseline and baseline != current and baseline not in self._repo.objects:
                # It was purged or pruned. Against the tip, all that has arrived since would count as removed.
                baseline = current if content is None else None
            edit = Edit(self._repo.objects.read(baseline) if baseline else None, content)
            if content is not None:
                entity, before = entity_file.parse(content, path), edit.entity_before(path)
                limits.check_entity(entity, before)
                if (line := entity_file.conflict_line(entity)) and not (before and entity_file.conflict_line(before)):
                    raise Refused(f"{quote(path)} has git's conflict markers at line {line}.", conflict_markers.ADVICE)
                if self._guarded:
                    guard.check_entities([entity], filter(None, [before]))
                if self._purges:
                    from gitmem.store.hand_edits.purged import refuse_purged_edit

                    refuse_purged_edit(self._repo, self._purges, self._folder.path.name, self._tree, entity, content)
            findings.edits[path] = edit

    def _has_fresh_backup(self, file: str) -> bool:
        for suffix in ("~", ".bak", ".tmp", ".old", "___jb_old___"):
            with suppress(OSError):  # there is no backup of that name
                if time.time() - os.lstat(file + suffix).st_ctime < _BACKUP_SECONDS:
                    return True
        return False

    def _entries(self, folder: str) -> list[os.DirEntry[bytes]]:
        """List a folder's entries. A link to a folder has none."""
        path = os.fsencode(os.path.join(self._folder.path, folder).rstrip("/" + os.sep))
        with suppress(OSError):  # the folder is gone or unreadable, so each of its tracked files is a suspect
            if stat.S_ISDIR(os.lstat(path).st_mode):
                return list(os.scandir(path))
        return []

"""Keeping from an agent what a person has just taken out of a file, until that edit is committed.

Only the files of what is about to be given are read, so the size of the scope does not matter.
"""

import os
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from typing import NamedTuple, TypeVar

from gitmem.cache.view import View
from gitmem.disk.files import read_file
from gitmem.errors import GitmemError
from gitmem.git.objects import object_id
from gitmem.model import limits
from gitmem.model.facts import SearchEntry
from gitmem.model.history import message
from gitmem.model.paths import path_behind
from gitmem.store.scope import Scope

T = TypeVar("T")

_NOTE = ("note",)  # stands for a whole note, as the rest of one may depend on any part


class _Edit(NamedTuple):
    taken_out: Container[object] = ()  # the texts of facts, relations and `_NOTE`
    is_refused: bool = False  # so no commit will come


class HandEdits:
    """Looks for uncommitted edits in these scopes. `commit` has them committed, and waits a moment for that."""

    def __init__(self, scopes: Iterable[Scope], commit: Callable[[], object]) -> None:
        self._scopes = {scope.name: scope for scope in scopes}
        self._commit = commit
        self._edits: dict[tuple[str, str], _Edit] = {}  # by scope and entity
        self._has_waited = False
        self._awaits_commit = False
        self.has_hidden = False  # anything from the latest choice

    def after_commit(self, choose: Callable[[], T]) -> T:
        """Run `choose`. If an edit has hidden anything from it, have that committed and run it again."""
        self.has_hidden = self._awaits_commit = False
        chosen = choose()
        if self._has_waited or not self._awaits_commit:
            return chosen
        self._commit()
        self._has_waited, self._edits = True, {}
        return self.after_commit(choose)

    def hides(self, view: View, entry: SearchEntry) -> bool:
        return self._hides(view, entry.entity, entry.text if entry.kind == "fact" else _NOTE)

    def hides_note(self, view: View, name: str) -> bool:
        return self._hides(view, name, _NOTE)

    def hides_relation(self, view: View, source: str, kind: str, target: str) -> bool:
        return self._hides(view, source, (kind, target))

    def _hides(self, view: View, name: str, part: object) -> bool:
        if (key := (view.scope, name)) not in self._edits:
            self._edits[key] = _Edit()
            with suppress(GitmemError, OSError):  # git is at work there, or the file cannot be read
                self._edits[key] = _edit_to(self._scopes[view.scope], view, name)
        if is_hidden := part in (edit := self._edits[key]).taken_out:
            self.has_hidden = True
            self._awaits_commit |= not edit.is_refused
        return is_hidden


def _edit_to(scope: Scope, view: View, name: str) -> _Edit:
    """Find how an entity's file has been edited since the view's commit."""
    repo, tree = view.repo, view.repo.tree_of(view.tip)
    for path in view.history.paths_of(name) or [path_behind(name)]:
        if blob := repo.trees.find(tree, path):
            content = _content(os.path.join(repo.git_dir.parent, scope.name, path))
            if content is None or object_id("blob", content) != blob.id:
                return _judged(scope, view, path, repo.objects.read(blob.id), content)
    return _Edit()


def _judged(scope: Scope, view: View, path: str, committed: bytes, saved: bytes | None) -> _Edit:
    """Count what a file lacks only if a person has taken it out. What git, a crash or a backup has done is no edit."""
    scope.check_idle()
    lacking, fingerprint = _lacking(path, committed, saved), scope.folder.fingerprint
    if not (fingerprint.is_intact or fingerprint.has_same_files):
        from gitmem.store.folder.files import Edit
        from gitmem.store.hand_edits.stale_files import likeliest_baselines

        # In a copied folder the file may be old, so only what its likeliest version had can have been taken out.
        baseline = likeliest_baselines(view, {path: Edit(committed, saved)})[path]
        return _Edit(lacking & _lacking(path, view.repo.objects.read(baseline), saved) if baseline else ())
    findings = scope.scan().of([path]) if scope.folder.is_at(scope.tip) else None
    if findings and path in findings.unreadable:
        return _Edit(lacking, is_refused=True)
    return _Edit(lacking if (findings and path in findings.edits) or _lags_behind_an_edit(scope, view) else ())


def _lags_behind_an_edit(scope: Scope, view: View) -> bool:
    """Say whether the latest commit is a hand edit, or one of stock git's, that the view does not show yet."""
    tip = scope.tip
    return bool(tip and tip != view.tip and message.parse(view.repo.commit(tip).message).op in ("edit", None))


def _content(file: str) -> bytes | None:
    if os.path.lexists(file) and not (os.path.isfile(file) and os.path.getsize(file) <= limits.FILE_BYTES):
        raise OSError(f"{file} is no entity's file")
    return read_file(file)


def _lacking(path: str, committed: bytes, saved: bytes | None) -> set[object]:
    """Return what the saved file no longer says, or says with another heading, tier or cue."""
    from gitmem.model.entity import Entity
    from gitmem.model.markdown import entity_file
    from gitmem.model.search.entries import parts

    old, new = entity_file.parse(committed, path), Entity("") if saved is None else entity_file.parse(saved, path)
    kept = {part.fact for part in parts(new, new.facts)}
    gone = [part for part in parts(old, old.facts) if part.kind in ("fact", "passage") and part.fact not in kept]
    return {
        *(part.fact.text if part.kind == "fact" else _NOTE for part in gone),
        *set(old.relations) - {*new.relations},
    }

"""Checking a store, and mending what can be mended. Whatever is replaced is first set aside, never deleted."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.disk.batch import write_file
from gitmem.disk.files import read_file
from gitmem.errors import GitmemError, explained
from gitmem.git import lockfiles
from gitmem.git.checkouts.worktree import Worktree
from gitmem.git.refs import branch
from gitmem.memory import remotes
from gitmem.memory.export import exports
from gitmem.memory.repair import salvage
from gitmem.memory.sync.run import scopes_at
from gitmem.model import guard
from gitmem.model.markdown import conflict_markers, entity_file
from gitmem.model.paths import is_conflict_copy, is_ref_name
from gitmem.model.text import count, quote, quote_all
from gitmem.store.hand_edits.scan import EVERYTHING
from gitmem.store.scope import Scope, reads
from gitmem.store.settings import DEFAULT_SCOPE
from gitmem.store.state import StateFile
from gitmem.store.store import Store

AREAS = ("state", "refs", "objects", "cache", "worktrees", "contents", "names", "relations", "secrets", "remotes")

_MOST_LISTED = 10
_BLOCKED = "Mend what is listed above first."


class Finding(NamedTuple):
    area: str
    problem: str
    advice: str = ""  # what a person can do
    fix: Callable[[], object] | None = None
    is_harmless: bool = False


class Checked(NamedTuple):
    finding: Finding
    fixed: bool


def check(store: Store, fix: bool, tokens: Mapping[str, str], offline: bool = False) -> Iterator[Checked]:
    """Check the store, and with `fix` mend it. The order matters: each check needs what those before it mended."""
    online = None if offline else tokens
    yield from _run("state", _state(store), fix)
    yield from _run("refs", _refs(store), fix)
    yield from _run("objects", _objects(store, online), fix)
    yield from _run("refs", _strays(store), fix)
    for name in store.scopes():
        for area, look in (("cache", _cache), ("worktrees", _folder), ("names", _contents)):
            found = list(_run(area, look(store.scope(name)), fix))
            yield from found
            if any(one.finding.advice == _BLOCKED for one in found):
                break
    yield from _run("remotes", _remotes(store, online), fix)


def _run(area: str, findings: Iterator[Finding], fix: bool) -> Iterator[Checked]:
    """Run one check, which is a generator, so each finding is fixed before the check looks further."""
    try:
        for finding in findings:
            yield _fixed(finding) if fix else Checked(finding, False)
    except (GitmemError, OSError) as error:
        yield Checked(Finding(area, f"This could not be checked. {explained(error).cause}", _BLOCKED), False)


def _fixed(finding: Finding) -> Checked:
    try:
        if finding.fix:
            finding.fix()
    except (GitmemError, OSError) as error:
        return Checked(finding._replace(advice=explained(error).explanation, fix=None), False)
    return Checked(finding, finding.fix is not None)


def _state(store: Store) -> Iterator[Finding]:
    for path in sorted(store.repo.state_folder.glob("*.json")):
        try:
            StateFile(store.repo, path.stem).read()
        except GitmemError as error:
            yield Finding("state", error.cause, fix=partial(salvage.set_aside, store, path))
    if store.purge_journal.is_unfinished:
        yield Finding("state", "A purge was interrupted.", fix=partial(_finish_purge, store))


def _finish_purge(store: Store) -> None:
    with store.locked():  # taking the lock finishes interrupted work
        pass


def _refs(store: Store) -> Iterator[Finding]:
    repo = store.repo
    if not re.match(rb"ref: refs/|[0-9a-f]{40}", read_file(head := repo.git_dir / "HEAD") or b""):
        yield Finding("refs", f"{head} is damaged, so stock git cannot open the store.", fix=partial(_mend_head, store))
    locks = [*repo.git_dir.glob("refs/**/*.lock"), *(Worktree(repo, name).foreign_lock() for name in store.scopes())]
    for lock in filter(lockfiles.is_stale, filter(None, locks)):
        yield Finding("refs", f"{lock} was left by a process that died.", fix=partial(salvage.set_aside, store, lock))
    folders = (path.name for path in repo.git_dir.glob("worktrees/*") if (store.root / path.name / ".gitmem").exists())
    for name in sorted({*store.scopes(), *filter(is_ref_name, folders)}):
        try:
            problem = None if repo.refs.get(branch(name)) else f"The branch of the scope {quote(name)} is gone."
        except GitmemError as error:
            problem = error.cause
        if problem:
            yield Finding("refs", problem, fix=partial(salvage.restore_branch, store, name))


def _mend_head(store: Store) -> None:
    with store.locked():
        salvage.set_aside(store, head := store.repo.git_dir / "HEAD")
        write_file(head, f"ref: {branch(DEFAULT_SCOPE)}\n".encode(), store.repo.scratch)


def _strays(store: Store) -> Iterator[Finding]:
    for ref in store.repo.refs.strays():
        yield Finding("refs", salvage.describe_stray(store, ref), fix=partial(salvage.mend_stray, store, ref))


def _objects(store: Store, tokens: Mapping[str, str] | None) -> Iterator[Finding]:
    for pack in salvage.badly_indexed(store):
        yield Finding("objects", f"{pack} has no sound index.", fix=partial(salvage.index_again, store, pack))
    if damaged := salvage.damaged_objects(store):
        places = quote_all(sorted({item.path or f"a {item.kind}" for item in damaged.values()}), _MOST_LISTED)
        problem = f"History needs {count(len(damaged), 'git object')} that cannot be read: {places}"
        yield Finding("objects", problem, fix=lambda: salvage.restore_objects(store, tokens))
    for pack in salvage.broken_packs(store):
        # While history still needs something in it, it is the best copy that there is.
        fix = None if salvage.damaged_objects(store) else partial(salvage.rebuild_damaged_pack, store, pack)
        yield Finding("objects", f"{pack} is damaged.", "" if fix else _BLOCKED, fix)
    for path in salvage.broken_files(store, damaged):
        problem = f"{path} is damaged, and nothing needs it."
        yield Finding("objects", problem, fix=partial(salvage.set_aside, store, path))
    if not (damaged and salvage.damaged_objects(store)):  # a missing commit may yet be found
        for name in store.scopes():
            if salvage.dangling_moves(store, name):
                problem = f"The reflog of {quote(name)} names a commit that is not here, as after a restore."
                yield Finding("objects", problem, fix=partial(salvage.mend_reflog, store, name))


def _cache(scope: Scope) -> Iterator[Finding]:
    if not scope.cache.agrees_with_git():
        yield Finding("cache", f"The cache of {quote(scope.name)} does not agree with git.", fix=scope.cache.remove)


def _folder(scope: Scope) -> Iterator[Finding]:
    try:
        scope.check_idle()
    except GitmemError as error:
        yield Finding("worktrees", error.cause, error.hint)
        return
    if scope.is_deleted:
        return
    folder, git = scope.folder, scope.folder.worktree
    if not folder.is_in_step(scope.tip or "") or git.index() is None:
        problem = f"The folder {scope.path}, or git's index of it, is out of step with its branch."
        yield Finding("worktrees", problem, fix=scope.rebuild_index)
        return
    found = scope.scan().under(EVERYTHING)
    for path, failure in found.unreadable.items():
        yield Finding("worktrees", f"{scope.path / path} cannot be committed. {failure.cause}", failure.hint)
    for path in found.emptied:
        yield Finding("worktrees", f"{scope.path / path} is empty.", fix=partial(_refill, scope, path))
    if found.edits:
        problem = f"{count(len(found.edits), 'file')} of {quote(scope.name)} changed or went, by hand."
        advice = "The next command commits that, unless stock git did it. `git status` there shows it."
        yield Finding("worktrees", problem, advice, is_harmless=True)


def _refill(scope: Scope, path: str) -> None:
    with scope.store.locked():
        scope.folder.refill(path)


@reads
def _names_and_relations(view: View) -> list[Finding]:
    where, found = quote(view.scope), []
    for name in view.history.claimed_twice():
        if len(paths := [entity.path for entity in view.present.claimants(name)]) > 1:
            problem = f"In {where}, {quote_all(paths)} all have the name {quote(name)}. The first keeps it."
            found.append(Finding("names", problem, "Rename the others, or join them.", is_harmless=True))
    if dangling := [
        " ".join(edge)
        for edge in view.graph.dangling()
        if not view.notes.resolve(edge.target) or not view.graph.named([edge.source])
    ]:
        problem = f"In {where}, one end is missing in {count(len(dangling), 'relation')}: "
        advice = "Create or `gitmem restore` the entity, or delete the relation."
        found.append(Finding("relations", problem + quote_all(dangling, _MOST_LISTED), advice, is_harmless=True))
    return found


def _contents(scope: Scope) -> Iterator[Finding]:
    yield from _names_and_relations(scope)
    is_guarded = scope.store.is_guarded
    for entity in exports.everything(scope):
        if line := entity_file.conflict_line(entity):
            problem = f"{scope.path / entity.path} was committed with git's conflict markers, at line {line}."
            yield Finding("contents", problem, conflict_markers.ADVICE)
        if is_conflict_copy(entity.path):
            problem = f"{scope.path / entity.path} is committed, and named like a file sync program's conflict copy."
            yield Finding("names", problem, "Move what it adds into the original, and delete it.", is_harmless=True)
        if is_guarded:
            for kind in dict.fromkeys(credential.kind for credential in guard.in_entity(entity)):
                problem = f"In {quote(scope.name)}, {quote(entity.name)} holds {kind}."
                yield Finding("secrets", problem, "Rotate it, then remove it with `gitmem purge --text - --all`.")


def _remotes(store: Store, tokens: Mapping[str, str] | None) -> Iterator[Finding]:
    for remote in remotes.list_remotes(store):
        if not remote.scopes:
            advice = f"`gitmem remote set {remote.name} --add SCOPE` gives it one."
            yield Finding("remotes", f"The remote {remote.name} carries no scope.", advice, is_harmless=True)
        try:
            if tokens is not None:
                scopes_at(store, remote, tokens)
        except GitmemError as error:
            yield Finding("remotes", f"{remote.name}: {error.cause}", error.hint)
            continue
        for name in filter(remote.carries, store.scopes()):
            for status in remotes.sync_status(store.scope(name)):
                if status.remote == remote.name and status.last_error:
                    problem = f"The last sync of {quote(name)} with {remote.name} failed."
                    yield Finding("remotes", problem, status.last_error, is_harmless=True)

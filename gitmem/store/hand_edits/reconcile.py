"""Bringing a scope's folder and its branch together again, after something other than gitmem has changed either.

A removal needs evidence that someone meant it. So what differs in the folder is committed as a hand edit only while
stock git is at rest, and only if the folder is no copy.
"""

import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

from gitmem.cache.snapshot import manifest_in
from gitmem.cache.view import View
from gitmem.disk.batch import Batch
from gitmem.errors import Refused
from gitmem.git import lockfiles
from gitmem.git.checkouts.worktree import Visit
from gitmem.git.objects import NewObjects
from gitmem.git.reflog import RefUpdate
from gitmem.git.remote.config import carriers
from gitmem.git.repository import Repository
from gitmem.git.trees import Blob
from gitmem.model import manifest
from gitmem.model.history.message import MIGRATE
from gitmem.model.merge.decisions import MergeDecision
from gitmem.model.text import count, quote, quote_all
from gitmem.store.actor import Actor
from gitmem.store.folder.files import Edit, blob_id, content_id
from gitmem.store.hand_edits import stale_files
from gitmem.store.hand_edits.adopt import adopt
from gitmem.store.hand_edits.carried_files import carried_by
from gitmem.store.hand_edits.crossed_saves import as_the_editor_saw, doubts_about
from gitmem.store.hand_edits.scan import EVERYTHING, Findings, Scan
from gitmem.store.state import StateFile
from gitmem.store.write.commit import Committer, describe
from gitmem.store.write.draft import Draft
from gitmem.store.write.migration import migrate

T = TypeVar("T")
ATTEMPTS = 20
# Git moves HEAD just after it has rewritten the files and the index. Until then, a checkout looks like an edit.
_HEAD_FOLLOWS_SECONDS = 1.0
_POLL_SECONDS = 0.02
_NOTICE_SECONDS = 24 * 3600
_MOST_NOTICES = 5
_RECOVERED = "a copied or restored folder had changes to it that history lacked; they were taken in"


class Adopted(NamedTuple):
    commit: str | None
    findings: Findings


def recent_notices(repo: Repository, scope: str) -> list[tuple[float, str]]:
    """List what gitmem has put right by itself in the last day, and when, so that `status` can tell of it."""
    kept = StateFile(repo, "notices").read().get(scope, ())
    return [(when, text) for when, text in kept if time.time() - when < _NOTICE_SECONDS]


class Reconciler:
    def __init__(self, committer: Committer) -> None:
        self._committer = committer
        self._repo = committer.repo
        self._folder = committer.folder
        self._git = committer.folder.worktree

    def scan(self) -> Scan:
        return Scan(self._repo, self._folder, self._committer.store.is_guarded)

    def catch_up(self) -> tuple[str | None, object]:
        """Bring the folder up to the branch, leaving hand edits as they are.

        Return the tip, and the version of git's side of the folder, which a commit must then find unchanged.
        """
        assert self._committer.store.lock.is_held, "every change to the branch or the folder starts here"
        for _ in range(ATTEMPTS):
            self._wait_for_git()
            version, tip = self._git.version(), self._committer.tip
            if tip is None:
                return None, version
            if self._committer.is_deleted_at(tip):
                self._folder.remove()
                return tip, self._git.version()
            self._folder.check_usable()
            moves = self._folder.moves_since_last_write(tip)
            if self._undo_accident(tip, moves, version):
                continue
            if self._folder.catch_up(tip, self._fork_point(tip, moves)):
                version = self._git.version()
            if visits := self._git.unseen_visits():
                self._update_carried_files(visits, tip, version)
                continue
            if self._folder.fingerprint.is_intact:
                return tip, version
            self._recover(tip, version)
        raise self._kept_changing()

    def findings_at_rest(self, tip: str, places: Collection[str]) -> Findings | None:
        """Look at these places without the store's lock. Return None if there is anything to commit or to mend."""
        if not self._folder.is_in_step(tip):
            return None
        visits = self._git.unseen_visits() if "" in places else []
        findings = self.scan().under(places)
        if findings.edits or self._folder.known_baselines().behind:
            return None
        if visits:  # they have carried nothing back
            with suppress(OSError):  # the store may be read-only
                self._git.mark_as_seen(visits[0])
        return findings

    def commit_edits(self, places: Collection[str]) -> Adopted:
        for _ in range(ATTEMPTS):
            tip, version = self.catch_up()
            if tip is None or self._committer.is_deleted_at(tip):
                return Adopted(None, Findings())
            if adopted := self.commit_findings(self.scan().under(places), tip, version):
                return adopted
        raise self._kept_changing()

    def commit_findings(self, findings: Findings, tip: str, version: object) -> Adopted | None:
        """Commit these edits. Return None if the folder has to be looked at again."""
        if findings.edits and self._git.index_lags():
            self._folder.settle_index()  # only then does the index tell what git knows of those files
            return None
        if findings.missing or self.staged(findings.edits):
            scan = self.scan()
            findings = scan.thoroughly(findings.missing)
            if self._git.has_vanished() or scan.shows_a_vanished_folder(findings):
                self._folder.restore_missing()
                return None
        edits = findings.edits
        if not edits:
            return Adopted(None, findings)
        if not self._stays_at_rest(tip, version, edits):
            return None
        if self._read(lambda view: stale_files.has_signs_of_a_restore(view, self._folder, edits)):
            self._folder.fingerprint.doubt()
            return None
        self._refuse_another_commits_files(tip, edits)
        if (
            self.is_in_old_format(tip)
            and not self._committer.draft(Actor("editor"), partial(adopt, edits=edits))[1].is_empty
        ):
            self.migrate(tip, version)
            return None
        edits = self._read(partial(as_the_editor_saw, folder=self._folder, edits=edits))
        commit = self._commit_and_advance(edits, "edit", tip, version)
        return Adopted(commit if commit != tip else None, findings) if commit else None

    def is_in_old_format(self, tip: str) -> bool:
        return manifest_in(self._repo, self._repo.tree_of(tip)).format < manifest.FORMAT

    def migrate(self, tip: str, version: object) -> list[str]:
        """Take the scope to the newest format, in a commit of its own. Return a warning if others share it."""
        scope = self._committer.scope
        if not (self._commit(migrate, MIGRATE, tip, version) and carriers(self._repo, scope)):
            return []
        self._notice(
            warning := f"The scope {quote(scope)} is in format {manifest.FORMAT} from now on. "
            "Whoever syncs it with an earlier gitmem will be asked to upgrade."
        )
        return [warning]

    def staged(self, edits: Mapping[str, Edit]) -> list[str]:
        """List the edits that git's index has too, which stock git may therefore have made."""
        index = self._git.index() if edits and not self._git.index_lags() else None
        return [path for path, edit in edits.items() if index and index.blob(path) == content_id(edit.content)]

    def take_in(self, commit: str, tip: str, version: object) -> bool:
        """Merge in a commit of this scope's that has fallen off its branch. Return False if the branch has moved."""
        from gitmem.store.merge.commits import merge_commit  # which a hook has no time to load

        def change(draft: Draft) -> None:
            merge_commit(draft, commit, replica=True)
            draft.subject = f"Bring back {commit[:8]}"

        return self._commit(change, "recover", tip, version) is not None

    def _wait_for_git(self) -> None:
        """Wait for stock git's lock to go. One that stays is taken over, unless git was rewriting the files."""
        give_up = time.monotonic() + 2 * lockfiles.STALE_SECONDS
        while (lock := self._git.foreign_lock()) and not lockfiles.is_stale(lock):
            if time.monotonic() > give_up:
                raise self._kept_changing()
            time.sleep(_POLL_SECONDS)
        if lock and self._folder.baselines() and (not self._folder.fingerprint.is_intact or self._is_half_rewritten()):
            self._folder.fingerprint.doubt()
            raise Refused(
                f"Stock git is rewriting the files in {self._folder.path}, or died while it did.",
                f"If no git is running there, `gitmem doctor --fix` removes {lock.name} and mends the folder.",
            )

    def _is_half_rewritten(self) -> bool:
        edits = self.scan().under(EVERYTHING).edits
        return self._read(lambda view: stale_files.has_missing_or_old_file(view, edits))

    def _update_carried_files(self, visits: list[Visit], tip: str, version: object) -> None:
        """Bring up to date any old files that these visits have left staged. What is staged later is a person's."""
        if carried := self._read(lambda view: carried_by(view, self._folder, visits)):
            self._git.hold_index(tip)
        if self._stays_at_rest(tip, version, {}):
            if carried:
                self._notice_lagging(sorted(carried), "a `git switch`")
                self._folder.set_baselines(carried)  # first, since after a crash the index would no longer tell
                self._git.unstage(carried, tip)
                self._folder.advance(tip)
            self._git.mark_as_seen(visits[0])
        self._folder.settle_index()

    def _stays_at_rest(self, tip: str, version: object, edits: Mapping[str, Edit]) -> bool:
        """Say whether stock git has done nothing since `version`, and is not about to move HEAD."""

        def is_unchanged() -> bool:
            lock = self._git.foreign_lock()
            is_git_running = lock and not lockfiles.is_stale(lock)
            return not is_git_running and (self._committer.tip, self._git.version()) == (tip, version)

        wait = _HEAD_FOLLOWS_SECONDS - max(self._git.index_age(), 0) if self.staged(edits) else 0
        give_up = time.monotonic() + wait
        while is_unchanged():
            if time.monotonic() >= give_up:
                return True
            time.sleep(_POLL_SECONDS)
        return False

    def _refuse_another_commits_files(self, tip: str, edits: Mapping[str, Edit]) -> None:
        """Refuse to commit the removals of a checkout, however slow it is and whatever has been written since."""
        staged = {path: edits[path] for path in self.staged(edits)}
        if staged and (self._are_checked_out(staged) or self._delete_as_another_commit(tip, staged)):
            raise Refused(
                f"Stock git has put the files of another commit in {self._folder.path}, without committing them.",
                "`git commit` there keeps what is staged, and `git reset --merge` drops it.",
            )

    def _are_checked_out(self, staged: Mapping[str, Edit]) -> bool:
        """Say whether git has checked out a whole tree, and any of these files is missing, old or another branch's."""
        tree = self._git.checked_out_tree()
        if tree is None or tree not in self._repo.objects:
            return False
        find = self._repo.trees.find
        theirs = {path: edit for path, edit in staged.items() if blob_id(find(tree, path)) == content_id(edit.content)}
        if self._read(lambda view: stale_files.has_missing_or_old_file(view, theirs)):
            return True
        return bool(theirs) and self._read(lambda view: stale_files.is_on_a_side_branch(view, tree))

    def _delete_as_another_commit(self, tip: str, staged: Mapping[str, Edit]) -> bool:
        """Say whether these edits delete several files, and leave just those of another commit."""
        index = self._git.index()
        if not index or sum(edit.content is None for edit in staged.values()) < 2:
            return False
        blobs = {path: Blob(blob) if (blob := index.blob(path)) else None for path in (*staged, manifest.PATH)}
        commits = {tip, self._read(lambda view: stale_files.last_commit_to(view, staged)) or tip}
        trees = (self._repo.trees.update(self._repo.tree_of(one), blobs, NewObjects()) for one in commits)
        return any(tree in self._repo.objects for tree in trees)

    def _undo_accident(self, tip: str, moves: list[RefUpdate], version: object) -> bool:
        """Bring back a commit that stock git dropped by accident. Return False if there is none."""
        dropped: list[str] = []
        for move in moves:
            if move.is_accident:
                dropped.append(move.old)
            elif move.is_reset and move.old != move.new:
                dropped.clear()
        commit = next(filter(self._is_off_the_branch, dropped), None)
        if commit:
            self._folder.fingerprint.doubt()
            if self.take_in(commit, tip, version):
                self._notice("A `git stash` or `git reset` dropped what was written while it ran. That is back.")
        return commit is not None

    def _is_off_the_branch(self, commit: str) -> bool:
        return commit in self._repo.objects and self._read(lambda view: commit not in view.history)

    def _fork_point(self, tip: str, moves: list[RefUpdate]) -> str | None:
        """After a reset, return the last commit that the folder's files and the branch have in common."""
        if not any(move.is_reset and move.old != move.new for move in moves) or moves[0].old not in self._repo.objects:
            return None
        return next(iter(self._read(lambda view: view.ancestry.bases([moves[0].old], [tip]))), None)

    def _recover(self, tip: str, version: object) -> None:
        """Bring the old files of a folder in doubt up to date, and commit what history has never had."""
        edits = self.scan().under(EVERYTHING).edits
        if not self._stays_at_rest(tip, version, edits):
            return
        if self._folder.fingerprint.has_same_files and not self._git.index_lags():  # the index can show a restore
            self._folder.fingerprint.renew()
            return
        self._git.hold_index(tip)
        if self._git.version() != version:
            self._folder.settle_index()
            return
        self._git.distrust_index()
        baselines = self._read(lambda view: stale_files.likeliest_baselines(view, edits))
        if old := sorted(path for path, edit in edits.items() if baselines[path] != content_id(edit.baseline)):
            self._notice_lagging(old, "a restore")
        self._folder.bring_up_to_date(tip, baselines)
        edits = self.scan().of(edits).edits
        if not edits or self._commit_and_advance(edits, "recover", tip, version):
            self._folder.settle_index()
            self._folder.fingerprint.renew()

    def _commit_and_advance(self, edits: Mapping[str, Edit], op: str, tip: str, version: object) -> str | None:
        """Commit the edits and update the folder. Return the new tip, or None if stock git got there first."""

        def change(draft: Draft) -> None:
            adopt(draft, edits)
            if op == "recover":
                draft.subject = "Take in changes from a copied or restored folder"
                before, after = draft.differences()
                draft.decisions += [MergeDecision(name, _RECOVERED) for name in sorted({*before, *after})]
            else:
                draft.decisions += doubts_about(draft.view, edits)

        if commit := self._commit(change, op, tip, version):
            # What was saved is the file's baseline now, if the person saves again before it is rewritten.
            saved, tree = NewObjects(), self._repo.tree_of(commit)
            for path, edit in edits.items():
                committed = self._repo.trees.find(tree, path)
                if edit.content is not None and not (committed and committed.id == content_id(edit.content)):
                    saved.add("blob", edit.content)
            self._repo.objects.write(saved)
            self._folder.typed.note_saves([path for path, edit in edits.items() if edit.content])
            self._folder.advance(commit, edits)
        return commit

    def _commit(self, change: Callable[[Draft], None], op: str, tip: str, version: object) -> str | None:
        actor = Actor("gitmem" if op == MIGRATE else "editor")  # so that undoing the agent's run does not undo it
        draft, plan, _ = self._committer.draft(actor, change)
        if draft.view.tip != tip:
            return None
        if plan.is_empty:
            return tip
        with Batch(self._repo.scratch) as batch:
            return self._committer.commit(tip, version, plan, describe(op, actor, "", draft, plan), actor, batch)

    def _read(self, query: Callable[[View], T]) -> T:
        return self._committer.cache.read(query, ahead=True)

    def _notice_lagging(self, paths: list[str], cause: str) -> None:
        self._notice(
            f"{count(len(paths), 'file')} lagged behind history, as after {cause}, and caught up: "
            f"{quote_all(paths, 5)}. If you meant that, remove it again, or use `gitmem restore`."
        )

    def _notice(self, text: str) -> None:
        with self._committer.store.edit_state("notices") as state:
            others = [notice for notice in recent_notices(self._repo, self._committer.scope) if notice[1] != text]
            state[self._committer.scope] = [*others, (time.time(), text)][-_MOST_NOTICES:]

    def _kept_changing(self) -> Refused:
        return Refused(
            f"The folder {self._folder.path} kept changing while gitmem looked at it.",
            "Stop whatever else is writing there, then try again.",
        )

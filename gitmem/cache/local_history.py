"""A scope's history as this machine lived through it, from git's reflog.

Parent links alone cannot tell that. After a sync, the line of first parents may be another machine's.
"""

from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from gitmem.cache.ancestry import Ancestry
from gitmem.cache.tables.history import History
from gitmem.git.objects import Damaged
from gitmem.git.reflog import RefUpdate
from gitmem.git.refs import branch
from gitmem.git.repository import Repository
from gitmem.model.history import message
from gitmem.model.history.changes import Change
from gitmem.model.history.log_entry import LogEntry


class OwnCommit(NamedTuple):
    """A commit that was made on this machine."""

    move: RefUpdate
    now: str | None  # its id in history, which a rebase changes; None if it is no longer there
    is_untraceable: bool = False  # a rebase took it away, and may have kept its change in some other commit

    @property
    def made_as(self) -> str:
        return self.move.new


@dataclass
class LocalHistory:
    """Answers questions about a scope's history that depend on how this machine's branch moved."""

    repo: Repository
    scope: str
    history: History
    ancestry: Ancestry
    changes: Callable[[str, str], list[Change]]  # between two commits

    @property
    def _moves(self) -> list[RefUpdate]:
        return self.repo.refs.log.moves(branch(self.scope))

    def as_of(self, seconds: float) -> LogEntry | None:
        """Return the newest commit on the line of first parents that is no later than `seconds`, or else the root.

        If that commit lacks anything that this machine had at the time, return the one that this machine had.
        """
        shared = self.history.as_of(seconds)
        had = self._tip_at(seconds)
        if shared is None or had in (None, shared.commit) or not (own := self.history.by_prefix(had or "")):
            return shared
        if self.ancestry.descends(shared.commit, own[0].commit):
            is_ours = any(move.is_commit and move.new == shared.commit for move in self._moves)
            if is_ours or not any(change.takes_away for change in self.changes(own[0].commit, shared.commit)):
                return shared
        return own[0]

    def _tip_at(self, seconds: float) -> str | None:
        return next((move.new for move in reversed(self._moves) if move.time <= seconds), None)

    def seen_from_here(self, entry: LogEntry) -> LogEntry:
        """Give a sync's merge the parent that this machine was on, so that its change is what the sync brought."""
        parents = self.ancestry.parents(entry.commit)
        if len(parents) > 1 and entry.message.op != "merge" and (before := self._tip_before(entry)):
            ours = (parent for parent in parents if self.ancestry.descends(parent, before))
            return entry._replace(parent=next(ours, entry.parent))
        return entry

    def own_commits(self) -> list[OwnCommit]:
        """List the commits that were made on this machine, newest first."""
        found, was_rebased = [], False
        for move in reversed(self._moves):
            if move.is_commit:
                now = move.new if move.new in self.history else self._rebased(move.new)
                found.append(OwnCommit(move, now, now is None and was_rebased))
            if move.is_rebase or move.is_reset or move.is_amendment:
                was_rebased = move.is_rebase
        return found

    def _tip_before(self, entry: LogEntry) -> str | None:
        """Return the last commit that this machine's branch was at before it had `entry`."""
        moves, depth = self._moves, self.history.depth
        first = bisect_left(moves, entry.depth, key=lambda move: depth(move.new))
        before = moves[first - 1].new if first else None
        for move in moves[first:]:
            if depth(move.new) and self.ancestry.descends(move.new, entry.commit):
                break
            before = move.new
        return before if depth(before) else None

    def _rebased(self, commit: str) -> str | None:
        """Find the copy that a rebase made of a commit. It has the same author, time, message and change."""
        with suppress(Damaged):  # it has been pruned
            old = self.repo.commit(commit)
            said = message.parse(old.message)
            for twin in self.history.made_at(old.time, said.run):
                if (twin.author, twin.message) == (old.author, said) and self._gist(twin.commit) == self._gist(commit):
                    return twin.commit
        return None

    def _gist(self, commit: str) -> list[Change]:
        """Return what a commit changes, without the state that it starts from."""
        changes = self.changes(self.repo.commit(commit).parents[0], commit)
        return [replace(change, before=None, after=None) for change in changes]

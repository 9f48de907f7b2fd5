"""How commits descend from each other, from parent links alone. dulwich's answers depend on clocks."""

import heapq
from collections.abc import Iterable, Iterator, Mapping

from gitmem.cache.tables.history import History
from gitmem.git.commits import Commit, in_order
from gitmem.git.repository import Repository

_LEFT, _RIGHT, _BOTH, _BELOW_BASE = 1, 2, 3, 4


class Ancestry:
    """Answers questions of descent, at a cost that follows the distance between the commits."""

    def __init__(self, history: History, repo: Repository, copies: Mapping[str, str] = {}) -> None:
        """Read commits outside `history` from git. One in `copies` counts as a child of the commit that it copies."""
        self._copies = copies
        self._history = history
        self._repo = repo
        self._links: dict[str, tuple[int, list[str]]] = {}
        # For each commit: the ancestors that are known so far, and those whose parents have yet to be looked at.
        self._ancestors: dict[str, tuple[set[str], list[tuple[int, str]]]] = {}

    def __contains__(self, commit: object) -> bool:
        return commit in self._links or (not self._copies and commit in self._history)

    def bases(self, left: Iterable[str], right: Iterable[str]) -> tuple[str, ...]:
        """Return the common ancestors that are no ancestor of another, in order of id."""
        return tuple(sorted(commit for commit, mark in self._paint(left, right) if mark == _BOTH))

    def only_in(self, left: Iterable[str], right: Iterable[str] = ()) -> list[str]:
        """List the commits that `left` has and `right` lacks, each before its parents."""
        return [commit for commit, mark in self._paint(left, right) if mark == _LEFT]

    def parents(self, commit: str) -> list[str]:
        return self._link(commit)[1]

    def descends(self, commit: str, ancestor: str) -> bool:
        """Say whether `commit` is `ancestor` or comes from it. Later calls for one commit resume its walk."""
        seen, queue = self._ancestors.setdefault(commit, ({commit}, [(-self._link(commit)[0], commit)]))
        while ancestor not in seen and queue and -queue[0][0] > self._link(ancestor)[0]:
            for parent in set(self.parents(heapq.heappop(queue)[1])) - seen:
                seen.add(parent)
                heapq.heappush(queue, (-self._link(parent)[0], parent))
        return ancestor in seen

    def _paint(self, left: Iterable[str], right: Iterable[str]) -> Iterator[tuple[str, int]]:
        """Yield each commit with the sides that reach it, deepest first, so that its marks are complete by then."""
        marks: dict[str, int] = {}
        queue: list[tuple[int, str]] = []
        undecided: set[str] = set()

        def reach(commit: str, mark: int) -> None:
            if commit not in marks:
                heapq.heappush(queue, (-self._link(commit)[0], commit))
                undecided.add(commit)
            marks[commit] = marks.get(commit, 0) | mark
            if marks[commit] & _BELOW_BASE:
                undecided.discard(commit)

        for side, mark in ((left, _LEFT), (right, _RIGHT)):
            for commit in side:
                reach(commit, mark)
        while undecided:
            commit = heapq.heappop(queue)[1]
            undecided.discard(commit)
            yield commit, (mark := marks[commit])
            for parent in self._link(commit)[1]:
                reach(parent, mark | _BELOW_BASE if mark == _BOTH else mark)

    def _link(self, commit: str) -> tuple[int, list[str]]:
        if commit not in self._links:
            if not self._copies and (recorded := self._history.links(commit)):
                self._links[commit] = recorded
            for new in in_order([commit], self._load, self):
                depth = 1 + max((self._link(parent)[0] for parent in new.parents), default=0)
                self._links[new.id] = depth, list(new.parents)
        return self._links[commit]

    def _load(self, name: str) -> Commit:
        commit = self._repo.commit(name)
        return commit._replace(parents=(*commit.parents, self._copies[name])) if name in self._copies else commit

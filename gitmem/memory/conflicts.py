"""What merges had to decide, until a person has dealt with it."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.memory.history.log import reverted
from gitmem.model import times
from gitmem.model.diff import hunks, note_lines
from gitmem.model.facts import fact_id
from gitmem.model.history import items
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.markdown.links import blanked
from gitmem.model.merge.entities import MergeDecision
from gitmem.model.text import Json, quote
from gitmem.store.core import StoreCore
from gitmem.store.scope import Scope, reads
from gitmem.store.state import StateFile


class OpenDecision(NamedTuple):
    merge: LogEntry
    decision: MergeDecision
    is_rivalry: bool = False  # of two facts, which `tidy` finds too

    @property
    def key(self) -> str:
        """Return a hash with no text or commit id in it, so a purge neither leaves a trace in it nor outdates it."""
        return hashlib.sha256(f"{self.merge.time} {self.decision.encode()}".encode()).hexdigest()[:16]

    def as_json(self) -> Json:
        return self.decision._asdict() | {"commit": self.merge.commit, "time": times.iso(self.merge.time)}


def waiting(scope: Scope) -> list[OpenDecision]:
    """List the open decisions, newest first. A decision that two replicas both made counts once."""
    return list({one.decision: one for one in reversed(_open(scope))}.values())[::-1]


def dismiss_decisions(scope: Scope, entity: str | None = None) -> int:
    """Dismiss the open decisions, or one entity's, on this machine only. Return how many there were."""
    chosen = [one for one in _open(scope) if entity in (None, one.decision.entity)]
    set_dismissed(scope, [one.key for one in chosen], True)
    return len({one.decision for one in chosen})


def set_dismissed(scope: Scope, keys: Sequence[str], dismissed: bool) -> None:
    if keys:
        with scope.store.edit_state("dismissed") as state:
            state[scope.name] = [key for key in state.get(scope.name, []) if key not in keys] + [*keys] * dismissed


def count_dismissed(store: StoreCore) -> int:
    return sum(map(len, StateFile(store.repo, "dismissed").read().values()))


def keys_like(scope: Scope, decisions: Collection[MergeDecision]) -> list[str]:
    """List the keys of these open decisions, as each replica that made one has its own."""
    return [one.key for one in _open(scope) if one.decision in decisions]


@reads
def _open(view: View) -> list[OpenDecision]:
    dismissed = set(StateFile(view.repo, "dismissed").read().get(view.scope, ()))
    made = (OpenDecision(*pair) for pair in view.history.decisions())
    rivals = [one for one in rival_replacements(view) if one.key not in dismissed]
    standing = [one for one in made if one.key not in dismissed and _stands(view, one)]
    return sorted([*rivals, *standing], key=lambda one: -one.merge.depth)


def rival_replacements(view: View) -> Iterator[OpenDecision]:
    """Yield a decision for each fact that replaced the same one as a newer fact, with the merge that joined them."""
    if not (forks := view.provenance.forks()):
        return
    from gitmem.memory.doubt.reasons import Doubts

    doubts = Doubts(view)
    for old in (entry for known in sorted(forks) for entry in view.search.by_id(fact_id(*known))):
        if not old.retracted and (doubt := doubts.by_replacement(old)) and (new := doubt.rival):
            said = f"{quote(old.text)} and {quote(new.text)} replaced the same fact; both stay, the first in doubt"
            saves = [view.history.first_change(one.entity, items.fact_key(one.text)) for one in (old, new)]
            yield OpenDecision(_joining(view, list(filter(None, saves))), MergeDecision(old.entity, said), True)


def _joining(view: View, entries: list[LogEntry]) -> LogEntry:
    """Return the first commit that comes of all these."""
    later = reversed(list(view.history.select(below=max(entry.depth for entry in entries) - 1)))
    return next(one for one in later if all(view.ancestry.descends(one.commit, entry.commit) for entry in entries))


def _stands(view: View, one: OpenDecision) -> bool:
    """Say whether a decision still needs a look: while a note has both versions, or else until its entity is edited."""
    clashes = _clashing_lines(view, one) if one.decision.is_about_note else []
    if not clashes:
        return not _is_edited(view, one)
    present = set(_lines_of_note(view, view.tip, view.name_now(one.decision.entity, one.merge)))
    return any(clash <= present for clash in clashes)


def _clashing_lines(view: View, one: OpenDecision) -> list[set[str]]:
    """List the places where the merge kept the lines of both its parents."""
    commits = [one.merge.commit, *view.ancestry.parents(one.merge.commit)]
    if len(commits) != 3:
        return []
    merged, ours, theirs = (_lines_of_note(view, commit, one.decision.entity) for commit in commits)
    sides = ((set(ours[hunk.start : hunk.end]), set(hunk.lines)) for hunk in hunks(ours, theirs))
    kept = set(merged) - {""}
    return [(mine | other) & kept for mine, other in sides if (mine - other) & kept and (other - mine) & kept]


def _lines_of_note(view: View, commit: str | None, name: str) -> list[str]:
    entity = view.snapshot(commit).get(name)
    return note_lines(blanked(entity.note)) if entity else []


def _is_edited(view: View, one: OpenDecision) -> bool:
    """Say whether someone who could see the merge has changed its entity. Merges and undone edits do not count."""
    merge = one.merge
    later = {entry.commit: entry for entry in view.history.log(one.decision.entity) if entry.depth > merge.depth}
    undoing = {commit for commit, entry in later.items() if later.keys() & entry.message.reverts}
    undone = reverted(view) if undoing else {}
    edits = [c for c, entry in later.items() if entry.message.op != "pull" and c not in undoing and c not in undone]
    return bool(edits) and not view.ancestry.only_in([merge.commit], edits)

"""What merges had to decide, until a person has dealt with it."""

import hashlib
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.model import times
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.merge.entities import MergeDecision
from gitmem.model.text import Json
from gitmem.store.scope import Scope, reads
from gitmem.store.state import StateFile


class OpenDecision(NamedTuple):
    merge: LogEntry
    decision: MergeDecision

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
    if chosen:
        with scope.store.edit_state("dismissed") as state:
            state.setdefault(scope.name, []).extend(one.key for one in chosen)
    return len({one.decision for one in chosen})


@reads
def _open(view: View) -> list[OpenDecision]:
    dismissed = set(StateFile(view.repo, "dismissed").read().get(view.scope, ()))
    found = (OpenDecision(*pair) for pair in view.history.decisions())
    return [one for one in found if one.key not in dismissed and not _is_edited(view, one)]


def _is_edited(view: View, one: OpenDecision) -> bool:
    """Say whether someone who could see the merge has changed its entity. Later merges do not count."""
    merge = one.merge
    later = (entry for entry in view.history.log(one.decision.entity) if entry.depth > merge.depth)
    edits = [entry.commit for entry in later if entry.message.op != "pull"]
    return bool(edits) and not view.ancestry.only_in([merge.commit], edits)

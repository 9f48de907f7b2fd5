"""What merges had to decide, until a person has dealt with it."""

import hashlib
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.model import times
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.merge.entities import MergeDecision
from gitmem.model.text import Json
from gitmem.store.scope import Scope
from gitmem.store.state import StateFile


class OpenDecision(NamedTuple):
    merge: LogEntry
    report: MergeDecision

    @property
    def key(self) -> str:
        """It holds no text and no commit id, so a purge neither leaves anything in it nor outdates it."""
        return hashlib.sha256(f"{self.merge.time} {self.report.encode()}".encode()).hexdigest()[:16]

    def as_json(self) -> Json:
        return self.report._asdict() | {"commit": self.merge.commit, "time": times.iso(self.merge.time)}


def waiting(scope: Scope) -> list[OpenDecision]:
    """Newest first. Two replicas that made the same decision count once."""
    return list({conflict.report: conflict for conflict in reversed(_open(scope))}.values())[::-1]


def dismiss_decisions(scope: Scope, entity: str | None = None) -> int:
    """On this machine only. Returns how many that were."""
    chosen = [conflict for conflict in _open(scope) if entity in (None, conflict.report.entity)]
    if chosen:
        with scope.store.edit_state("dismissed") as state:
            state.setdefault(scope.name, []).extend(conflict.key for conflict in chosen)
    return len({conflict.report for conflict in chosen})


def _open(scope: Scope) -> list[OpenDecision]:
    dismissed = set(StateFile(scope.store.repo, "dismissed").read().get(scope.name, ()))

    def query(view: View) -> list[OpenDecision]:
        found = (OpenDecision(*decision) for decision in view.history.decisions())
        return [conflict for conflict in found if conflict.key not in dismissed and not _is_edited(view, conflict)]

    return scope.read(query)


def _is_edited(view: View, conflict: OpenDecision) -> bool:
    """By someone who could see the merge: neither a later merge nor a concurrent write counts."""
    merge = conflict.merge
    later = (entry for entry in view.history.log(conflict.report.entity) if entry.depth > merge.depth)
    edits = [entry.commit for entry in later if entry.message.op != "pull"]
    return bool(edits) and not view.ancestry.only_in([merge.commit], edits)

"""What a write is told, and what it answers."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from gitmem.model.history.changes import Change
from gitmem.model.merge.entities import MergeDecision
from gitmem.store.actor import Actor

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class WriteOptions:
    """Says who writes, why, and whether the write is only a preview."""

    actor: Actor
    reason: str = ""
    dry_run: bool = False


@dataclass(slots=True)
class Outcome(Generic[T]):
    """Holds what a write returned and changed."""

    value: T
    changes: list[Change]
    decisions: list[MergeDecision]
    commit: str | None = None  # None if nothing changed, and after a dry run
    created_scope: bool = False
    warnings: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # advice for the writer, which a program has no use for

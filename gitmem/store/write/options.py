"""What a write is told, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from gitmem.errors import Outdated
from gitmem.model.history.changes import Change, digest
from gitmem.model.merge.decisions import MergeDecision
from gitmem.store.actor import Actor

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class WriteOptions:
    """Says who writes, why, and whether the write is only a preview."""

    actor: Actor
    reason: str = ""
    dry_run: bool = False
    previewed: str | None = None  # the `digest` of the changes that a person saw; any others are refused
    check: Callable[[str, list[Change]], None] | None = None  # is given the scope's name and the changes, and may raise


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
    other_files: dict[str, bool] = field(default_factory=dict)  # that are no entities; False for one that is removed


def check_previewed(options: WriteOptions, changes: list[Change]) -> None:
    if options.previewed is not None and options.previewed != digest(changes):
        raise Outdated("The memory has changed since the preview, so nothing was done.", "Look at it again.")

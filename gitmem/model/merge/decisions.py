"""What a merge had to decide, and what steers it."""

import json
from collections.abc import Callable, Collection
from typing import NamedTuple

from gitmem.model.entity import Entity
from gitmem.model.text import is_unicode, quote, to_json

BASE, OURS, THEIRS = 0, 1, 2  # their places among a merge's three sides
# Commits hold these wordings, and a decision's kind is told by them, so they must not change.
NOTE = "part of its note"
NOTE_CLASH = f"{NOTE} was changed on both sides; both versions stay"
RIVALS = "each side kept one of two rivals and took out the other; both stay"
UNSEEN = "the editor may not have reloaded the file; the save holds"


def other_side(side: int) -> int:
    return THEIRS if side == OURS else OURS


def quote_both(one: str, other: str) -> str:
    """Quote two texts in an order that does not depend on which side has which."""
    return " and ".join(sorted((quote(one), quote(other))))


def kept_apart(name: str) -> str:
    return f"another entity has the name {quote(name)}, so the two are kept apart"


class MergeDecision(NamedTuple):
    """Something that the merge had to decide."""

    entity: str
    decision: str

    def __str__(self) -> str:
        return f"{quote(self.entity)}: {self.decision}"

    @property
    def is_about_note(self) -> bool:
        return self.decision.startswith(NOTE)

    @property
    def keeps_both(self) -> bool:
        return self.decision.startswith((NOTE_CLASH, RIVALS))

    def encode(self) -> str:
        """Return the decision with the entity's name in full, for a commit message."""
        return f"{to_json(self.entity)}: {self.decision}"

    @staticmethod
    def decode(text: str) -> "MergeDecision | None":
        try:
            name, end = json.JSONDecoder().raw_decode(text) if text.startswith('"') else ("", 0)
        except ValueError:
            return None
        return MergeDecision(name, text[end + 2 :]) if end and is_unicode(name) else None


class Rules(NamedTuple):
    """Holds what history knows beyond the three sides, and who is to win where they disagree."""

    prefer_ours: bool = False  # as in a revert: anything that both sides changed stays as ours has it
    forced: tuple[MergeDecision, int] | None = None  # one decision, and the side that is to win it
    is_old: Callable[[Entity], bool] = lambda entity: False  # it existed before the sides parted, if not in the base
    decided: Callable[[Entity], Collection[str]] = lambda entity: ()  # what earlier merges have decided about it
    rivals: Callable[[Entity, str], Collection[str]] = lambda entity, text: ()  # facts that replaced the same one
    earlier: Callable[[Entity, str], Collection[str]] = lambda entity, text: ()  # the texts that a fact has had

    def winner(self, entity: str, decision: str) -> int | None:
        if self.forced and self.forced[0].entity == entity and decision.startswith(self.forced[0].decision):
            return self.forced[1]
        return None

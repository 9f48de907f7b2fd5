"""Facts as the fact tools see them: their ids, their states, and the entries that recall searches."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

from gitmem.model.paths import safe_name
from gitmem.model.tiers import Tier

if TYPE_CHECKING:
    from gitmem.model.entity import Entity

# A fact saved without an entity gets one of its own, of this type.
FACT_TYPE = "fact"
ID_LENGTH = 12
SHORT_ID = 8  # digits, as the hooks give it
_NAME_CHARACTERS = 60

EntryKind = Literal["fact", "passage", "relation", "name"]
FactState = Tier | Literal["retracted"]
TRUSTED: tuple[FactState, ...] = ("confirmed", "working")
LIVE: tuple[FactState, ...] = ("tentative", *TRUSTED)


def fact_id(entity: str, text: str) -> str:
    """Return a fact's id, which is the same on every replica."""
    return hashlib.sha256(f"{len(entity)}:{entity}{text}".encode()).hexdigest()[:ID_LENGTH]


def passage_id(entity: str, text: str, kind: EntryKind = "passage") -> str:
    """Return the id of what recall can find besides facts."""
    return fact_id(entity, f"\0{kind}\0{text}")


def looks_like_id(text: str) -> bool:
    """Say whether the text could be a fact's id, or enough of the start of one."""
    return bool(re.fullmatch("[0-9a-f]{4,}", text.strip().lower()))


def is_hidden(entity: Entity) -> bool:
    """Say whether the entity's name alone would show the graph tools a tentative or retracted fact."""
    return entity.type == FACT_TYPE and bool(entity.facts) and not entity.observations and not entity.note


def name_for(text: str, taken: Callable[[str], bool]) -> str:
    """Return the fact's opening words, as a free name that a file and a link can carry."""
    words = " ".join(re.sub(r'[\x00-\x1f\[\]#^|*?"<>\\]|:(?=\s)', " ", text).split())
    if len(words) > _NAME_CHARACTERS:
        cut = words[: _NAME_CHARACTERS + 1]
        words = cut.rpartition(" ")[0] if " " in cut[20:] else cut[:-1]
    name = safe_name(words.rstrip(".,;:!。、") or FACT_TYPE, max_bytes=100)
    attempt = name
    while taken(attempt):
        attempt = f"{name} ({fact_id(attempt, text)[:4]})"
    return attempt


class SearchEntry(NamedTuple):
    """What recall can find: a fact, a passage of a note, a relation, or (for search only) an entity's name and type."""

    id: str
    entity: str
    kind: EntryKind
    text: str
    tier: Tier
    retracted: bool
    source: str
    replaces: str
    time: float
    order: str  # sorts entries as they were saved, the same however the cache was built
    terms: str
    name_terms: str  # empty where the entity's name was made from the fact
    target: str  # of a relation
    until: str
    when: str
    files: str  # its own, or else its note's, one a line
    priority: int  # in a briefing

    @property
    def standing(self) -> FactState:
        return "retracted" if self.retracted else self.tier

    @property
    def patterns(self) -> list[str]:
        return self.files.split("\n") if self.files else []

    @property
    def about(self) -> str:
        """Return the entity, or nothing for a fact that stands on its own."""
        return self.entity if self.name_terms else ""

    def is_later_than(self, other: SearchEntry) -> bool:
        """Compare when two entries were saved. Of those that one commit saved with one time, none is later."""
        return self.order.split("-")[:2] > other.order.split("-")[:2]

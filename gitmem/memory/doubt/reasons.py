"""The three reasons to doubt a fact: its date has passed, a newer fact rivals it, or its code is gone."""

import math
import time
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from gitmem.cache.view import View
from gitmem.model import times
from gitmem.model.cues import globs
from gitmem.model.cues.priority import FIRM, firmness
from gitmem.model.facts import SHORT_ID, TRUSTED, FactState, SearchEntry, fact_id
from gitmem.model.text import quote

if TYPE_CHECKING:  # most facts cite no code and have no newer fact like them, so a hook seldom loads the rest
    from gitmem.memory.doubt.code import Code, Missing

_MOST_COMPARED = 30  # newer facts, with one that is read
_HURRIED_SECONDS = 0.3  # for reading the code's history
_PAGE = 100


class Doubt(NamedTuple):
    kind: Literal["date", "rival", "code"]
    reason: str
    rival: SearchEntry | None = None
    missing: "Missing | None" = None
    is_certain: bool = False  # only then do the hooks leave the fact out
    is_stale: bool = True  # else the reason is only a label, and nobody need act on it

    @property
    def label(self) -> str:
        """Return what a hook says beside the fact. A rival is given with it, so its id is enough."""
        reason = f"the newer {self.rival.id[:SHORT_ID]} may replace it" if self.rival else self.reason
        return f"stale: {reason}" if self.is_stale else reason


class Doubts:
    """Judges the facts of one view. `places` are the folders where the reader's code may be."""

    def __init__(self, view: View, places: Sequence[str] = (), is_hurried: bool = False) -> None:
        self._seconds = _HURRIED_SECONDS if is_hurried else math.inf
        self._view = view
        self._places = places
        self._now = time.time()
        self._code: Code | None = None

    def of(self, entry: SearchEntry) -> Doubt | None:
        """Judge one entry, at a cost that does not follow the scope's size."""
        if entry.kind != "fact" or entry.retracted:
            return None
        return _gravest(self._by_date(entry), self.by_rival(entry), self._by_code(entry))

    def with_rivals(self, entry: SearchEntry, states: Collection[FactState]) -> list[tuple[SearchEntry, Doubt | None]]:
        """Judge an entry and the ever newer facts that rival it. The newest comes first."""
        chain = [(entry, doubt := self.of(entry))]
        while doubt and (rival := doubt.rival) and rival.standing in states and len(chain) < _MOST_COMPARED:
            chain.append((rival, doubt := self.of(rival)))
        return chain[::-1]

    def of_many(self, entries: Sequence[SearchEntry]) -> dict[str, Doubt]:
        """Judge a page of entries one by one, or more than that against all of the scope's facts at once."""
        if len(entries) <= _PAGE:
            return {entry.id: doubt for entry in entries if (doubt := self.of(entry))}
        return self.among([entry for entry in entries if not entry.retracted], self._view.search.facts(TRUSTED))

    def among(self, facts: Sequence[SearchEntry], others: Sequence[SearchEntry]) -> dict[str, Doubt]:
        """Judge live facts, by id, looking for their rivals among `others`. The cost is linear in their number."""
        rivals, doubts = self._rivals(facts, others), {}
        for entry in facts:
            by_rival = self.by_replacement(entry) or self._rivalled(entry, rivals.get(entry.id))
            if doubt := _gravest(self._by_date(entry), by_rival, self._by_code(entry)):
                doubts[entry.id] = doubt
        return doubts

    def by_rival(self, entry: SearchEntry) -> Doubt | None:
        terms = set(entry.terms.split()).difference(entry.name_terms.split())
        later = self._view.search.later_alike(entry, [term for term in terms if not term[0].isdigit()], _MOST_COMPARED)
        rival = self._rivals([entry], later).get(entry.id) if later else None
        return self.by_replacement(entry) or self._rivalled(entry, rival)

    def by_replacement(self, entry: SearchEntry) -> Doubt | None:
        """Doubt the older of two facts that replaced the same one, as two machines may have before they synced."""
        known = self._view.provenance.other_replacements(entry.entity, entry.text)
        others = (other for one in known for other in self._view.search.by_id(fact_id(*one)))
        later = [other for other in self._holding(others) if other.order > entry.order]
        rival = max(later, key=lambda other: other.order, default=None)
        return self._rivalled(entry, rival, "a newer fact replaced the same one")

    def _rivals(self, facts: Sequence[SearchEntry], others: Sequence[SearchEntry]) -> dict[str, SearchEntry]:
        from gitmem.model.doubt.rivals import rivals

        return rivals(facts, self._holding(others))

    def _holding(self, facts: Iterable[SearchEntry]) -> list[SearchEntry]:
        """Keep the facts that can put another in doubt. A guess cannot, and nor can one whose date has passed."""
        return [fact for fact in facts if fact.standing in TRUSTED and not self._by_date(fact)]

    def _rivalled(self, entry: SearchEntry, rival: SearchEntry | None, how: str = "") -> Doubt | None:
        if not rival or not globs.may_overlap(entry.patterns, rival.patterns):
            return None
        from gitmem.model.doubt.verdicts import verdict_key

        if self._view.graph.has_verdict(verdict_key(entry.text, rival.text), entry.entity, rival.entity):
            return None
        return Doubt("rival", f"{how or 'a newer fact rivals it'}: {rival.id} {quote(rival.text)}", rival)

    def _by_date(self, entry: SearchEntry) -> Doubt | None:
        if not entry.until:
            return None
        if (end := times.end_of(entry.until)) is None:
            return Doubt("date", f"its until, {quote(entry.until)}, is not a date such as 2030-01-31")
        return Doubt("date", f"it held until {entry.until}", is_certain=True) if end < self._now else None

    def _by_code(self, entry: SearchEntry) -> Doubt | None:
        citation = self._view.provenance.citation(entry.entity, entry.text) if self._places else None
        if not citation or not citation.files:
            return None
        from gitmem.memory.doubt.code import Code

        self._code = self._code or Code(self._places, self._seconds)
        if not (missing := self._code.missing(citation, entry.text, entry.patterns)):
            return None
        # A fact that only lists a moved file among its `files` is as true as before.
        is_stale = not missing.branch and not (missing.moved_to and not missing.is_named_in(entry.text))
        is_certain = missing.is_lost and firmness(entry.text) < FIRM  # "never commit x" holds best when x is gone
        return Doubt("code", str(missing), missing=missing, is_certain=is_certain, is_stale=is_stale)


def _gravest(*doubts: Doubt | None) -> Doubt | None:
    return max(filter(None, doubts), key=lambda doubt: (doubt.is_certain, doubt.is_stale), default=None)

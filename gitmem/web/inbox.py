"""One list of all that waits for a person: others' changes, conflicts, forks, what `tidy` finds, and guesses.

An item's key is a hash of what it says, so a choice is made only on an item that still is as it was shown.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from gitmem.caching import cached_property
from gitmem.memory import conflicts, fact_lists, facts, review, scopes
from gitmem.memory.conflicts import OpenDecision
from gitmem.memory.upkeep import sides, tidy, undoing
from gitmem.memory.upkeep.fixes import Fix
from gitmem.memory.upkeep.forks import Fork, waiting_forks
from gitmem.memory.upkeep.tidy import Finding
from gitmem.model.facts import SearchEntry
from gitmem.model.text import Json, count
from gitmem.model.tiers import Tier
from gitmem.web import cards
from gitmem.web.request import PageRequest
from gitmem.web.serialize import of_entry, of_outcome, of_outcomes, shown_lines
from gitmem.web.wording import for_page

_PATIENCE_SECONDS = 0.5
_MOST_LINES = 40  # of one change
# For a finding about two things, the inbox's key for each key of `tidy` that keeps only the first, or the second.
_KEEPING = {"stale": {"o": "1", "y": "2"}, "duplicate": {"y": "1", "o": "2"}, "twins": {"y": "1", "o": "2"}}
_VERDICTS: dict[str, tuple[str, Tier | None]] = {
    "c": ("Confirm", "confirmed"),
    "w": ("Pin", "working"),
    "r": ("Retract", None),
}


class Choice(NamedTuple):
    """A Choice is either made at once, or is another action, which the page opens with a `preview`."""

    label: str
    make: Callable[[], Json] | None = None
    preview: Json | None = None


@dataclass
class Item:
    kind: str
    id: str  # by which it is found again
    title: str
    says: str = ""
    entity: str | None = None
    sides: list[Json] = field(default_factory=list)
    choices: dict[str, Choice] = field(default_factory=dict)  # by key; "1" and "2" keep that side

    @property
    def key(self) -> str:
        said = [(side["lines"], side.get("marks"), side.get("warnings")) for side in self.sides]
        labels = [one.label for one in self.choices.values()]
        return f"{self.kind}:{self.id}:{_hash((said, labels))}"

    def as_json(self) -> Json:
        shown: Json = {key: getattr(self, key) for key in ("key", "kind", "title", "says", "entity", "sides")}
        choices = {key: {"label": one.label, "preview": one.preview} for key, one in self.choices.items()}
        return shown | {"choices": choices}


class Inbox:
    def __init__(self, request: PageRequest, is_patient: bool = False) -> None:
        self._request = request
        self._scope = request.scope
        self._is_patient = is_patient

    @property
    def is_looking(self) -> bool:
        return not self._tidied[1]

    def counts(self) -> dict[str, int]:
        return {
            "change": review.count_waiting(self._scope),
            "conflict": len(self._conflicts),
            "fork": len(self._forks),
            "tidy": len(self._findings),
            "guess": self._scope.read(lambda view: view.search.tentative()),
        }

    def items(self, kind: str | None, start: int, end: int) -> Iterator[Item]:
        """Yield a part of the list. Only that part is worked out in full."""
        for one, total in self.counts().items():
            if kind in (None, one):
                yield from self._of_kind(one, slice(max(start, 0), max(end, 0)))
                start, end = start - total, end - total

    def conflicts_in(self, name: str) -> list[Item]:
        return [self._conflict(one) for one in self._conflicts.values() if self._name_now(one) == name]

    def find(self, key: str) -> Item | None:
        """Return the item, if it still waits and says the same."""
        kind, found, _ = (*key.split(":"), "", "")[:3]
        items: list[Item] = []
        if kind == "change" and found in self._changes:
            items = [self._change(found)]
        elif kind == "conflict" and found in self._conflicts:
            items = [self._conflict(self._conflicts[found])]
        elif kind == "tidy" and found in self._findings and tidy.still_stands(self._scope, self._findings[found]):
            items = [self._finding(found)]
        elif kind == "guess":
            entries = self._scope.read(lambda view: view.search.by_id(found))
            items = [self._guess(one) for one in entries if one.standing == "tentative"]
        elif kind == "fork":
            items = list(map(self._fork, self._forks))
        return next((item for item in items if item.key == key), None)

    def _of_kind(self, kind: str, part: slice) -> Iterator[Item]:
        if kind == "change":
            yield from map(self._change, list(self._changes)[part])
        elif kind == "conflict":
            yield from map(self._conflict, list(self._conflicts.values())[part])
        elif kind == "fork":
            yield from map(self._fork, self._forks[part])
        elif kind == "tidy":
            found = list(self._findings)[part]
            yield from (self._finding(one) for one in found if tidy.still_stands(self._scope, self._findings[one]))
        elif part.stop:
            yield from map(self._guess, fact_lists.list_facts(self._scope, "tentative", limit=part.stop).entries[part])

    @cached_property
    def _changes(self) -> dict[str, review.Kind]:
        return dict(review.waiting(self._scope))

    @cached_property
    def _conflicts(self) -> dict[str, OpenDecision]:
        return {one.id: one for one in conflicts.waiting(self._scope) if not one.rivals}

    @cached_property
    def _forks(self) -> list[Fork]:
        return waiting_forks(self._request.caller.store, self._scope)

    @cached_property
    def _tidied(self) -> tuple[list[Finding], bool]:
        request, patience = self._request, _PATIENCE_SECONDS * self._is_patient
        return request.tidier.latest(self._scope, request.caller.store, request.places, patience)

    @cached_property
    def _findings(self) -> dict[str, Finding]:
        found = (one for one in self._tidied[0] if not _is_about_one_guess(one))
        return {_hash([one.reason, [fact.id for fact in one.facts], one.entities]): one for one in found}

    @cached_property
    def _remarks_on_guesses(self) -> dict[str, str]:
        return {one.facts[0].id: one.reason for one in self._tidied[0] if _is_about_one_guess(one)}

    def _name_now(self, one: OpenDecision) -> str:
        return self._scope.read(lambda view: view.name_now(one.decision.entity, one.merge))

    def _change(self, commit: str) -> Item:
        scope, (entry, changes) = self._scope, review.describe(self._scope, commit)

        def accept() -> Json:
            review.accept(scope, [commit])
            return {"subject": "Accepted", "undo": None}

        def reject() -> Json:
            return of_outcomes(undoing.reject(self._request.caller.store, scope, self._request.options, entry))

        lines = []
        for change in changes:
            lines += [("#", f"{change.name}, {change.status}"), *shown_lines(change)]
        choices = {"a": Choice("Accept", accept), "r": Choice("Revert", reject)}
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [("#", f"and {count(len(lines) - _MOST_LINES, 'more line')}")]
            preview = _preview("Revert this change?", "Revert", "revert", commit=commit)
            choices["r"] = Choice("See it all, and revert", preview=preview)
        shown = [{"lines": [], "changed": lines, "by": of_entry(entry)}]
        return Item("change", commit, self._changes[commit].capitalize(), f"by {entry.author}", None, shown, choices)

    def _conflict(self, one: OpenDecision) -> Item:
        scope, decision = self._scope, one.decision
        both = scope.read(lambda view: sides.sides_of(view, decision).both)

        def keep(number: int | None) -> Json:
            if number is None:
                return of_outcome(scope, conflicts.dismiss(scope, self._request.options, [decision]))
            return of_outcome(scope, sides.keep_side(scope, self._request.options, decision, number))

        shown = cards.of_conflict(scope, both)
        choices = {str(number + 1): Choice("Keep this", partial(keep, number)) for number in range(len(both))}
        choices["b"] = Choice("Keep both" if decision.keeps_both else "Leave as merged", partial(keep, None))
        return Item("conflict", one.id, "Conflict", decision.decision, self._name_now(one), shown, choices)

    def _finding(self, found: str) -> Item:
        finding = self._findings[found]
        shown = cards.of_facts(self._scope, finding.facts)
        if finding.kind == "twins":
            shown = cards.of_twins(self._scope, finding.entities)

        def make(fix: Fix) -> Json:
            return of_outcome(self._scope, tidy.apply(self._scope, self._request.options, fix))

        choices: dict[str, Choice] = {}
        keeping = _KEEPING.get(finding.kind, {}) if len(shown) == 2 else {}
        for key, fix in finding.fixes.items():
            if key not in keeping:
                choices[key] = Choice(_label(finding, key, fix.says), partial(make, fix))
            elif finding.kind == "twins":
                into, name = finding.entities if keeping[key] == "1" else finding.entities[::-1]
                preview = _preview(f"Merge {name} into {into}?", "Merge", "rename", name=name, into=into)
                choices[keeping[key]] = Choice("Merge into this", preview=preview)
            else:
                choices[keeping[key]] = Choice("Keep this", partial(make, fix))
        entity = finding.entities[0] if len(finding.entities) == 1 else None
        return Item("tidy", found, finding.title, for_page(finding.reason), entity, shown, choices)

    def _fork(self, fork: Fork) -> Item:
        def delete() -> Json:
            scopes.set_deleted(self._request.caller.for_writing(fork.name), self._request.options, True)
            return {"subject": f"Delete scope {fork.name}", "undo": {"action": "restore_scope", "scope": fork.name}}

        title = f"Merge {fork.name} into {self._scope.name}?"
        if fork.unmerged_by:
            says, label = f"The merge of {fork.name} was undone.", "Look, and merge again"
            merge = _preview(title, "Merge", "revert", commit=fork.unmerged_by)
        else:
            says, label = f"{fork.name} has changes that this scope lacks.", "Look, and merge"
            merge = _preview(title, "Merge", "merge", source=fork.name) | {"isWorthDoingIfEmpty": True}
        choices = {"m": Choice(label, preview=merge | {"linksTo": fork.name}), "d": Choice("Delete the fork", delete)}
        shown = [{"lines": [], "by": of_entry(fork.last_change)}]
        return Item("fork", _hash(fork.name), "Fork", says, None, shown, choices)

    def _guess(self, entry: SearchEntry) -> Item:
        def judge(tier: Tier | None) -> Json:
            options = self._request.options
            return of_outcome(self._scope, facts.update(self._scope, options, entry.id, tier, retracted=tier is None))

        shown = cards.of_facts(self._scope, [entry])
        choices = {key: Choice(label, partial(judge, tier)) for key, (label, tier) in _VERDICTS.items()}
        return Item("guess", entry.id, "Guess", self._remarks_on_guesses.get(entry.id, ""), None, shown, choices)


def _preview(title: str, verb: str, action: str, **params: str) -> Json:
    return {"title": title, "verb": verb, "action": action, "params": params}


def _is_about_one_guess(finding: Finding) -> bool:
    """Say whether the guess's own item offers all that the finding does."""
    return finding.kind in ("old_guess", "repeated_guess") and len(finding.facts) == 1


def _label(finding: Finding, key: str, says: str) -> str:
    """Return what a fix does, without the ids that the shell shows."""
    words: Sequence[str] = ("the first", "the second") if len(finding.facts) == 2 else ("it",)
    for fact, word in zip(finding.facts, words, strict=False):
        says = says.replace(fact.id, word)
    return "Keep both" if key == "b" and len(finding.facts) == 2 else says[0].upper() + says[1:]


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]

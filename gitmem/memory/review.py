"""The queue of what others have changed. The shell and the page both go through it, and sync never waits for it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from gitmem.cache.view import View
from gitmem.memory.history.revert import Reverted, revert_commit
from gitmem.memory.team.trust import KEY_DIGITS, REVIEWED, Trust
from gitmem.model.facts import TRUSTED, SearchEntry
from gitmem.model.history import effects
from gitmem.model.history.changes import Change, compare, losses_first
from gitmem.model.history.log_entry import LogEntry
from gitmem.store.scope import Scope
from gitmem.store.write.options import WriteOptions

Kind = Literal["pin", "retraction", "deletion", "correction", "change", "addition"]

_ORDER: tuple[Kind, ...] = ("pin", "retraction", "deletion", "correction", "change", "addition")
_MOST_CORE_NOTES = 1000


class Waiting(NamedTuple):
    commit: str
    kind: Kind


class Pins(NamedTuple):
    """Holds what others have pinned, each with who wrote it."""

    facts: list[tuple[SearchEntry, str]]
    core_notes: list[tuple[str, str]]  # by name and text


def waiting(scope: Scope) -> list[Waiting]:
    """List the changes that the user has yet to look at: pins, retractions and deletions first, and then the oldest."""
    found = scope.read(lambda view: Trust(scope.store, view).waiting())
    return sorted((Waiting(commit, _kind(effect)) for commit, effect in found), key=lambda one: _ORDER.index(one.kind))


def describe(scope: Scope, commit: str) -> tuple[LogEntry, list[Change]]:
    """Return a commit and its changes, which are what its revert would take back."""

    def query(view: View) -> tuple[LogEntry, list[Change]]:
        entry = view.resolve(commit)
        return entry, losses_first(compare(*view.changes(entry.parent, entry.commit)))

    return scope.read(query)


def accept(scope: Scope, commits: Iterable[str]) -> None:
    """Take these changes off the queue. Their pins then hold for the user."""
    _note(scope, commits, True)


def reject(scope: Scope, options: WriteOptions, commit: str) -> Reverted:
    """Revert a change. If later work leaves nothing to revert, it only goes off the queue, and its pins never hold."""
    outcome = revert_commit(scope, options, commit)
    if not outcome.commit:
        _note(scope, [commit], False)
    return outcome


def accept_pins(scope: Scope, keys: Iterable[str]) -> None:
    """Accept the pins of these facts, as the user does by pinning one that someone else has pinned already."""

    def query(view: View) -> list[str]:
        trust = Trust(scope.store, view)
        entries = (entry for key in keys for entry in view.search.by_id(key))
        waiting = (entry for entry in entries if entry.standing == "working" and not trust.is_pinned(entry))
        return [key for entry in waiting for key in trust.keys_to_accept(entry)]

    if pins := scope.read(query):
        with scope.store.edit_state(REVIEWED) as verdicts:
            verdicts |= dict.fromkeys(pins, True)


def waiting_pins(scope: Scope) -> Pins:
    """List the pinned facts and the core notes that do not hold for the user yet."""

    def query(view: View) -> Pins:
        trust = Trust(scope.store, view)
        facts = [one for one in view.search.facts(TRUSTED, "working") if not trust.is_pinned(one)]
        notes = (
            view.present.get(name) for name in view.notes.core(_MOST_CORE_NOTES) if not trust.accepts_pins_in(name)
        )
        return Pins([(one, trust.author_of(one)) for one in facts], [(one.name, one.note) for one in notes if one])

    return scope.read(query)


def _note(scope: Scope, commits: Iterable[str], is_accepted: bool) -> None:
    if answers := {commit[:KEY_DIGITS]: is_accepted for commit in commits}:
        with scope.store.edit_state(REVIEWED) as verdicts:
            verdicts |= answers


def _kind(effect: int) -> Kind:
    if effect & effects.PINNED:
        return "pin"
    if effect & effects.RETRACTED:
        return "retraction"
    if effect & effects.REMOVED:
        return "correction" if effect & effects.ADDED else "deletion"
    return "pin" if effect & effects.UNPINNED else "change" if effect & effects.CHANGED else "addition"

"""The queue of what others have changed. The shell and the page both go through it, and sync never waits for it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from gitmem.cache.view import View
from gitmem.errors import Refused
from gitmem.memory.history.revert import Reverted, revert_commit
from gitmem.memory.team.pins import KEY_DIGITS, REVIEWED
from gitmem.memory.team.trust import Trust
from gitmem.model.facts import TRUSTED, SearchEntry
from gitmem.model.history import effects
from gitmem.model.history.changes import Change, compare, losses_first
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.text import quote_all
from gitmem.store.scope import Scope, reads
from gitmem.store.write.draft import Draft
from gitmem.store.write.options import WriteOptions

Kind = Literal["pin", "unpin", "retraction", "deletion", "correction", "change", "addition"]

_ORDER: tuple[Kind, ...] = get_args(Kind)


class Waiting(NamedTuple):
    commit: str
    kind: Kind


class WaitingPins(NamedTuple):
    """Holds what others have pinned, each with who wrote it."""

    facts: list[tuple[SearchEntry, str]]
    core_notes: list[tuple[str, str]]  # by name and text


def has_other_authors(scope: Scope) -> bool:
    return scope.read(lambda view: bool((trust := Trust(scope.store, view)).others or trust.waiting()))


def count_waiting(scope: Scope) -> int:
    return len(scope.read(lambda view: Trust(scope.store, view).waiting()))


def waiting(scope: Scope) -> list[Waiting]:
    """List the changes that the user has yet to look at: pins, retractions and deletions first, and then the newest.

    A change comes before any earlier one to the same thing, so that reverting them in turn takes them all back.
    """

    def query(view: View) -> list[Waiting]:
        found = [Waiting(commit, _kind(effect)) for commit, effect in Trust(scope.store, view).waiting()]
        rank = {one.commit: _ORDER.index(one.kind) for one in found}
        last: dict[tuple[str, int], str] = {}
        if len(rank) > 1:
            for commit, entity, item in view.authorship.items_changed_by(rank):
                rank[commit] = min(rank[commit], rank[last.get((entity, item), commit)])
                last[entity, item] = commit
        found.reverse()
        return sorted(found, key=lambda one: rank[one.commit])

    return scope.read(query)


@reads
def describe(view: View, commit: str) -> tuple[LogEntry, list[Change]]:
    """Return a commit and its changes, which are what its revert would take back."""
    entry = view.resolve(commit)
    return entry, losses_first(compare(*view.changes(entry.parent, entry.commit)))


def accept(scope: Scope, commits: Iterable[str]) -> None:
    """Take these changes off the queue. Their pins then hold for the user."""
    _record(scope, [commit[:KEY_DIGITS] for commit in commits], is_accepted=True)


def reject(scope: Scope, options: WriteOptions, commit: str) -> Reverted:
    """Revert a change. If later work leaves nothing to revert, it only goes off the queue, and its pins never hold.

    It stays on the queue while that later work waits there too.
    """

    def waits_for_nothing_later(view: View) -> bool:
        commits = dict(Trust(scope.store, view).waiting())
        changed = view.authorship.items_changed_by(commits)
        last = {(entity, item): one for one, entity, item in changed}
        return commit in commits and all(last[entity, item] == one for one, entity, item in changed if one == commit)

    outcome = revert_commit(scope, options, commit)
    if not options.dry_run and scope.read(waits_for_nothing_later):
        _record(scope, [commit[:KEY_DIGITS]], is_accepted=False)
    return outcome


def accept_pins(scope: Scope, keys: Iterable[str]) -> None:
    """Accept the pins of these facts, as the user does by pinning one that someone else has pinned already."""

    def query(view: View) -> list[str]:
        pins, entries = Trust(scope.store, view).pins, (entry for key in keys for entry in view.search.by_id(key))
        return [key for entry in entries if entry.standing == "working" for key in pins.keys_to_accept(entry)]

    _record(scope, scope.read(query), is_accepted=True)


def waiting_pins(scope: Scope) -> WaitingPins:
    """List the pinned facts and the core notes that do not hold for the user."""

    def query(view: View) -> WaitingPins:
        if (trust := Trust(scope.store, view)).pins.all_hold:
            return WaitingPins([], [])
        facts = [one for one in view.search.facts(TRUSTED, "working") if not trust.pins.holds(one)]
        notes = filter(None, (view.present.get(name) for name in view.notes.core() if not trust.pins.holds_core(name)))
        return WaitingPins([(one, trust.author_of(one)) for one in facts], [(one.name, one.note) for one in notes])

    return scope.read(query)


def refuse_to_copy(pins: WaitingPins, draft: Draft) -> None:
    """Refuse a draft that copies one of these pins from their scope, since the copy would count as the user's own."""
    texts, notes = {entry.text for entry, _ in pins.facts}, {text for _, text in pins.core_notes}
    if not (texts or notes):
        return
    for change in compare(*draft.differences()):
        new = [*change.facts_added, *(now for _, now in change.facts_changed)]
        copied = [fact.text for fact in new if fact.tier == "working" and fact.text in texts]
        is_new_note = change.lines_added or change.lines_removed
        if change.after and is_new_note and any(one in change.after.note for one in notes):
            copied.append(change.name)
        if copied:
            raise Refused(
                f"Someone else has pinned {quote_all(copied, 3)}, and you have not accepted that.",
                "First accept or revert it with `gitmem review`, or pin or unpin it with `gitmem confirm`.",
            )


def _record(scope: Scope, keys: list[str], is_accepted: bool) -> None:
    if keys:
        with scope.store.edit_state(REVIEWED) as verdicts:
            verdicts |= dict.fromkeys(keys, is_accepted)


def _kind(effect: int) -> Kind:
    if effect & effects.PINNED:
        return "pin"
    if effect & effects.RETRACTED:
        return "retraction"
    if effect & effects.REMOVED:
        return "correction" if effect & effects.ADDED else "deletion"
    return "unpin" if effect & effects.UNPINNED else "change" if effect & effects.CHANGED else "addition"

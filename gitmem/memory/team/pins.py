"""Which pins hold for the user. One does only if history shows that they have made it, or have accepted it."""

from collections.abc import Collection, Iterator

from gitmem.cache.tables.authorship import ItemChange
from gitmem.cache.view import View
from gitmem.caching import cached_property
from gitmem.git.commits import Identity
from gitmem.model.facts import TRUSTED, SearchEntry
from gitmem.model.history import effects
from gitmem.store.state import StateFile

# The state file with the user's answers. A key is the start of a commit's id, and for one pin alone a short hash more.
# A commit that has come from a shared remote under the user's own name is there too, with None until they answer.
REVIEWED = "reviewed"
KEY_DIGITS = 16

_MOST_STEPS = 50  # from a wording to the one before


class Pins:
    def __init__(self, view: View, others: Collection[Identity]) -> None:
        self._view = view
        self._others = others

    @cached_property
    def all_hold(self) -> bool:
        """Say whether every pin is known to hold, with no look at history."""
        return not (
            self._others or self._view.authorship.has_any([key for key, yes in self._verdicts.items() if not yes])
        )

    def holds(self, entry: SearchEntry) -> bool:
        """Say whether a fact is pinned for the user."""
        return entry.standing == "working" and not self.keys_to_accept(entry)

    def holds_core(self, name: str) -> bool:
        """Say whether a core note is the user's: nobody else has changed it, but for what they accepted or reverted."""
        return self.all_hold or not self._holding_up_core(name)

    def held_up_under_own_name(self) -> set[str]:
        """Return the starts of the commits that have arrived under the user's name, and that a pin now waits for."""
        if not (arrived := {key for key, verdict in self._verdicts.items() if verdict is None}):
            return set()
        keys = [key for entry in self._view.search.facts(TRUSTED, "working") for key in self.keys_to_accept(entry)]
        keys += [key for name in self._view.notes.core() for key in self._holding_up_core(name)]
        return arrived & {key[:KEY_DIGITS] for key in keys}

    def keys_to_accept(self, entry: SearchEntry) -> list[str]:
        """List the answers that a pinned fact still needs. Another's rename of its entity may change what it says."""
        if self.all_hold:
            return []
        from gitmem.model.history.items import NAME, fact_key

        item, renames = fact_key(entry.text), self._unaccepted(entry.entity, NAME) if entry.about else []
        if renames:  # but not one that came before the user made or accepted the pin
            pins = (one for one in self._in_force(entry.entity, item) if one.effect & effects.PINNED)
            seen = [one.commit for one in pins if self._is_vouched_for(one) and not one.is_only_passed_on]
            renames = [one for one in renames if not any(self._view.ancestry.descends(pin, one.commit) for pin in seen)]
        return [*self._lacking(entry.entity, item), *map(_key, renames)]

    def verdict_on(self, commit: str) -> bool | None:
        """Say whether the user has accepted a commit, or return None if they have not answered."""
        return self._verdicts.get(commit[:KEY_DIGITS])

    @cached_property
    def _verdicts(self) -> dict[str, bool | None]:
        """Return the user's answers. One holds for what a purge has made of its commit."""
        if not (given := StateFile(self._view.repo, REVIEWED).read()):
            return {}
        now = {old[:KEY_DIGITS]: new[:KEY_DIGITS] for old, new in self._view.authorship.former_ids()}
        moved = {now[key[:KEY_DIGITS]] + key[KEY_DIGITS:]: given[key] for key in given if key[:KEY_DIGITS] in now}
        return moved | given

    def _holding_up_core(self, name: str) -> list[str]:
        from gitmem.model.history.items import CORE

        return [_key(one) for one in self._unaccepted(name, CORE) if one.effect & effects.PINNED]

    def _lacking(self, name: str, item: int, before: int | None = None, steps: int = 0) -> list[str]:
        """Follow a pin back, through corrections and undos, to whoever made it. Return the answers that it lacks."""
        changes = [one for one in self._in_force(name, item) if before is None or one.depth < before]
        returned = None  # another's undo, which may bring back only what others had unpinned
        for change in changes:
            is_users, is_pin = self._is_users(change), change.effect & effects.PINNED
            lacks = [] if self._is_vouched_for(change) else [_key(change)]
            if is_pin and not change.effect & effects.PIN_KEPT:
                return lacks
            if is_pin and not (is_users or lacks) and (change.former is None or change.effect & effects.ADDED):
                return []  # the user has seen and accepted this very wording
            if change.former is not None and steps < _MOST_STEPS:
                # A merge may have given a correction the pin that its earlier wording got later.
                return lacks + self._lacking(name, change.former, change.depth if is_pin else None, steps + 1)
            if is_pin and not is_users:
                returned = returned or change
            elif change.effect & effects.UNPINNED and change.author not in self._others and returned:
                return [_key(returned)]
        return [_key(change) for change in changes[:1] if not self._verdicts.get(_key(change))]

    def _unaccepted(self, name: str, item: int) -> list[ItemChange]:
        return [one for one in self._in_force(name, item) if not self._is_vouched_for(one)]

    def _in_force(self, name: str, item: int) -> Iterator[ItemChange]:
        """Yield what was done to an item, newest first, but for what the user has reverted in that very item."""
        undone = set[str]()
        for change in self._view.authorship.of_item(name, item):
            if change.commit not in undone:
                undone.update(change.reverts if self._is_users(change) else ())
                yield change

    def _is_vouched_for(self, change: ItemChange) -> bool:
        """Say whether the user has done it, or has accepted it."""
        keys = change.commit[:KEY_DIGITS], _key(change)
        return self._is_users(change) or any(map(self._verdicts.get, keys))

    def _is_users(self, change: ItemChange) -> bool:
        """Say whether the user has done it. Their name is not enough on what has come from a shared remote."""
        return change.author not in self._others and bool(self._verdicts.get(change.commit[:KEY_DIGITS], True))


def _key(change: ItemChange) -> str:
    """Return the key of an answer about one item. It has too little of the item's hash to give a purged text away."""
    return f"{change.commit[:KEY_DIGITS]}{change.item & 0xFFFFFF:06x}"

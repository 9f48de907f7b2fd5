"""Who said a fact, and what others have changed that the user has yet to look at."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from gitmem.cache.tables.authorship import ItemChange
from gitmem.cache.view import View
from gitmem.caching import cached_property
from gitmem.errors import GitmemError
from gitmem.git.commits import Identity
from gitmem.git.refs import branch
from gitmem.model.facts import SearchEntry
from gitmem.model.history import effects
from gitmem.model.text import one_line, shorten
from gitmem.store.core import StoreCore
from gitmem.store.state import StateFile

if TYPE_CHECKING:
    from gitmem.memory.team.pins import Pins

_NAME_CHARACTERS = 40
_MOST_NAMES = 3


class Trust:
    """Judges one view for this machine's user or, on a team server, for the holder of the `token`.

    Where nobody else has written, every answer is known at once.
    """

    def __init__(self, store: StoreCore, view: View, token: str | None = None) -> None:
        self._view = view
        self.others = other_authors(store, view, token) if view.tip else set()

    @cached_property
    def pins(self) -> "Pins":
        from gitmem.memory.team.pins import Pins  # which most hooks have no use for

        return Pins(self._view, self.others)

    def author_of(self, entry: SearchEntry) -> str:
        """Name whoever else wrote an entry. For the user's own, return nothing."""
        if not self.others:
            return ""
        if entry.kind == "fact":
            return self._writer(self._changes_to(entry))
        if entry.kind == "relation":
            return self.author_of_relation(entry.entity, entry.target)
        return self.author_of_text(entry.entity, entry.text)

    def author_of_relation(self, source: str, target: str) -> str:
        return self._writer(self._view.authorship.of_relations_to(source, target)) if self.others else ""

    def author_of_text(self, entity: str, text: str) -> str:
        """Name the others who wrote any of this part of a note."""
        changes = self._view.authorship.of_text(entity, text) if self.others else []
        return self._names([change for change in changes if not change.is_only_passed_on] or changes)

    def last_changed_by(self, entry: SearchEntry) -> str:
        return self._names(self._changes_to(entry)[:1]) if self.others else ""

    def maker_of(self, commit: str) -> str:
        return self._named(self._view.authorship.authors_of([commit])) if self.others else ""

    def _names(self, changes: list[ItemChange]) -> str:
        return self._named(change.author for change in changes)

    def _named(self, authors: Iterable[Identity]) -> str:
        """Name the others among these authors, in a form that cannot close the brackets of a hook's line."""
        found = list(dict.fromkeys(author.name for author in authors if author in self.others))
        plain = (shorten(one_line(name), _NAME_CHARACTERS).replace("[", "(").replace("]", ")") for name in found)
        return " and ".join([name or "unknown" for name in plain][:_MOST_NAMES])

    def waiting(self) -> list[tuple[str, int]]:
        """List the commits of others that the user has yet to look at, oldest first, each with its effect.

        Only the user's own revert takes one off, as another's could hide it. One that holds up a core note stays.
        What has arrived under the user's own name is listed only while it holds up a pin.
        """
        if self.pins.all_hold:
            return []
        view = self._view
        own = ((old, new) for old, new, author in view.authorship.whole_reverts() if author not in self.others)
        reverted = {old for old, new in own if not view.provenance.is_undone(new)}

        def is_answered(commit: str, effect: int) -> bool:
            verdict = self.pins.verdict_on(commit)
            return commit in reverted or bool(verdict) or (verdict is False and not effect & effects.IN_CORE)

        rows = [row for one in self.others for row in view.authorship.commits_by(one) if not is_answered(*row[1:])]
        for start in self.pins.held_up_under_own_name():
            arrived = (one for one in view.history.by_prefix(start) if not self.maker_of(one.commit))
            rows += [(one.depth, one.commit, effects.PINNED) for one in arrived]
        return [(commit, effect) for _, commit, effect in sorted(rows)]

    def _changes_to(self, entry: SearchEntry) -> list[ItemChange]:
        """List what was done to a fact, newest first, also before a rename mended its links."""
        from gitmem.model.history.items import fact_key

        changes, items = list[ItemChange](), [fact_key(entry.text)]
        for item in items:
            changes += (found := self._view.authorship.of_item(entry.entity, item))
            carried = {one.former for one in found if one.former is not None and not one.effect & effects.ADDED}
            items += sorted(carried.difference(items))
        return changes

    def _writer(self, changes: list[ItemChange]) -> str:
        """Name who wrote an item, unless the user did too. What an undo has brought back is its first author's."""
        additions = [change for change in changes if change.effect & (effects.ADDED | effects.GUESSED)]
        additions = [change for change in additions if not change.is_only_passed_on] or additions
        return self._names(additions[:1]) if all(change.author in self.others for change in additions) else ""


def other_authors(
    store: StoreCore, view: View, token: str | None = None, arriving: Iterable[Identity] = ()
) -> set[Identity]:
    """Return the authors who are not the user, or on a team server not the holder of the `token`.

    The user is whoever has committed on this machine, and whoever would now. The answers are kept, under a hash of each
    name and address, since git forgets in time which commits were made here. `arriving` has further authors to judge.
    """
    authors = [*view.authorship.authors(), *arriving]
    if token is not None:
        return set(authors) - {Identity(token, "").as_written}
    file = StateFile(view.repo, "authors")
    known = file.read()
    is_user = {one: known.get(_key(one)) for one in authors}
    if unknown := [one for one in authors if is_user[one] is None]:
        local = _local_authors(view)
        is_user |= {one: one in local for one in unknown}
    if not all(is_user.values()) and (unknown or not store.is_hurried):  # git's settings are slow to read
        from gitmem.store.actor import Actor

        is_user[store.author(Actor(""), view.scope).as_written] = True
    if (now := known | {_key(one): answer for one, answer in is_user.items()}) != known:
        with suppress(GitmemError, OSError):  # the next call works it out again
            file.write(now)
    return {one for one in authors if not is_user[one]}


def _local_authors(view: View) -> set[Identity]:
    """Return who has committed to the scope on this machine. That leaves out tokens, which have no address."""
    from gitmem.git.remote.config import carriers

    moves = view.repo.refs.log.moves(branch(view.scope))
    if carriers(view.repo, view.scope) or not all(move.is_commit for move in moves):
        authors = view.authorship.authors_of([move.new for move in moves if move.is_commit])
    else:  # nothing has come from elsewhere
        authors = set(view.authorship.authors())
    return {one for one in authors if one.email}


def _key(author: Identity) -> str:
    return hashlib.sha256(ascii([author.name, author.email.lower()]).encode()).hexdigest()[:24]

"""Who said a fact, and whether the user stands behind its pin."""

from collections.abc import Iterable
from functools import cached_property

from gitmem.cache.tables.authorship import Deed
from gitmem.cache.view import View
from gitmem.git.commits import Identity
from gitmem.memory.team.authors import other_authors
from gitmem.model.facts import SearchEntry
from gitmem.model.history import effects
from gitmem.model.text import one_line, shorten
from gitmem.store.core import StoreCore
from gitmem.store.state import StateFile

REVIEWED = "reviewed"  # the state file that says of each commit which the user has looked at whether they accepted it
KEY_DIGITS = 16  # of a commit's id, in that file

_NAME_CHARACTERS = 40
_MOST_NAMES = 3


class Trust:
    """Judges one view for this machine's user or, on a team server, for the holder of the `token`.

    Where nobody else has written, every answer is known at once.
    """

    def __init__(self, store: StoreCore, view: View, token: str | None = None) -> None:
        self._view = view
        self.others = other_authors(store, view, token) if view.tip else set()

    def author_of(self, entry: SearchEntry) -> str:
        """Name whoever else wrote an entry. For the user's own, return nothing."""
        if not self.others:
            return ""
        if entry.kind == "fact":
            return self._names(_writing(self._deeds_of(entry)))
        if entry.kind == "relation":
            return self.author_of_relation(entry.entity, entry.target)
        return self.author_of_text(entry.entity, entry.text)

    def author_of_relation(self, source: str, target: str) -> str:
        return self._names(_writing(self._view.authorship.of_relations_to(source, target))) if self.others else ""

    def author_of_text(self, entity: str, text: str) -> str:
        """Name the others who wrote any of this part of a note."""
        deeds = self._view.authorship.of_text(entity, text) if self.others else []
        return self._names([deed for deed in deeds if not deed.is_only_passed_on] or deeds)

    def last_changed_by(self, entry: SearchEntry) -> str:
        return self._names(self._deeds_of(entry)[:1]) if self.others else ""

    def maker_of(self, commit: str) -> str:
        return self._named(self._view.authorship.authors_of([commit])) if self.others else ""

    def _names(self, deeds: list[Deed]) -> str:
        return self._named(deed.author for deed in deeds)

    def _named(self, authors: Iterable[Identity]) -> str:
        """Name the others among these authors, in a form that cannot close the brackets of a hook's line."""
        found = list(dict.fromkeys(author.name for author in authors if author in self.others))
        plain = (shorten(one_line(name), _NAME_CHARACTERS).replace("[", "(").replace("]", ")") for name in found)
        return " and ".join([name or "unknown" for name in plain][:_MOST_NAMES])

    def is_pinned(self, entry: SearchEntry) -> bool:
        """Say whether a fact is pinned for the user: they have pinned it, or have accepted someone else's pin."""
        if entry.standing != "working" or not self.others:
            return entry.standing == "working"
        for pin in (deed for deed in self._deeds_of(entry) if deed.effect & effects.PINNED):
            if pin.author not in self.others:
                if not pin.effect & effects.PIN_KEPT:
                    return True
            elif pin.commit not in self._reverted:
                return self._is_accepted(pin)
        return self.accepts_pins_in(entry.entity)  # it has its pin from an earlier wording

    def accepts_pins_in(self, entity: str) -> bool:
        """Say whether the user has accepted all that others have pinned in an entity, or written into its core note."""
        return all(map(self._is_accepted, self._others_pins_in(entity)))

    def keys_to_accept(self, entry: SearchEntry) -> list[str]:
        """List the keys under which the user accepts a fact's pin, without the rest of the commit that has made it."""
        pins, items = self._others_pins_in(entry.entity), {deed.item for deed in self._deeds_of(entry)}
        return list(map(_key, [pin for pin in pins if pin.item in items] or pins))

    def _others_pins_in(self, entity: str) -> list[Deed]:
        pins = self._view.authorship.pins_in(entity) if self.others else []
        return [pin for pin in pins if pin.author in self.others and pin.commit not in self._reverted]

    def _is_accepted(self, pin: Deed) -> bool:
        return bool(self.verdicts.get(pin.commit[:KEY_DIGITS]) or self.verdicts.get(_key(pin)))

    def waiting(self) -> list[tuple[str, int]]:
        """List the commits of others that the user has yet to look at, oldest first, each with its effect."""
        theirs = sorted(row for one in self.others for row in self._view.authorship.commits_by(one))
        return [
            (commit, effect)
            for _, commit, effect in theirs
            if commit[:KEY_DIGITS] not in self.verdicts and commit not in self._reverted
        ]

    @cached_property
    def verdicts(self) -> dict[str, bool]:
        """Return the user's answers. One holds for what a purge has made of its commit."""
        given = StateFile(self._view.repo, REVIEWED).read()
        now = {old[:KEY_DIGITS]: new[:KEY_DIGITS] for old, new in self._view.authorship.former_ids()}
        moved = {
            now[key[:KEY_DIGITS]] + key[KEY_DIGITS:]: given[key] for key in given if now and key[:KEY_DIGITS] in now
        }
        return moved | given

    @cached_property
    def _reverted(self) -> set[str]:
        """Return the commits that the user has reverted. Another's revert does not count, as it could hide a change."""
        reverts = self._view.authorship.reverts()
        own = ((reverted, commit) for reverted, commit, author in reverts if author not in self.others)
        return {reverted for reverted, commit in own if not self._view.provenance.is_undone(commit)}

    def _deeds_of(self, entry: SearchEntry) -> list[Deed]:
        """List what was done to a fact, newest first, also before a rename mended its links."""
        from gitmem.model.history.items import fact_key

        deeds, items = list[Deed](), [fact_key(entry.text)]
        for item in items:
            deeds += (found := self._view.authorship.of_item(entry.entity, item))
            items += sorted({deed.carried for deed in found if deed.carried is not None}.difference(items))
        return deeds


def _key(pin: Deed) -> str:
    return f"{pin.commit[:KEY_DIGITS]}{pin.item & 0xFFFFFF:06x}"  # too little of the hash to give a purged text away


def _writing(deeds: list[Deed]) -> list[Deed]:
    """Pick the deed that wrote an item, if one is known. What an undo has brought back is its first author's."""
    additions = [deed for deed in deeds if deed.effect & (effects.ADDED | effects.GUESSED)]
    return ([deed for deed in additions if not deed.is_only_passed_on] or additions)[:1]

"""Making each side of a merge follow the renames that it had not seen."""

from dataclasses import replace
from functools import cache

from gitmem.model.entity import Entity
from gitmem.model.identity.ids import SHORT_ID, names_apart_in
from gitmem.model.merge.decisions import BASE, OURS, THEIRS
from gitmem.model.merge.matching import Counterparts, Versions
from gitmem.model.merge.redirection import Redirection, resolver
from gitmem.model.paths import beside


def named(entity: Entity, name: str) -> Entity:
    return entity if entity.name == name else replace(entity, name=name, path=entity.path and beside(entity.path, name))


class Follower:
    """Redirects the links and relations of matches whose names are settled."""

    def __init__(self, matches: list[Counterparts]) -> None:
        # For the base, ours and theirs: each entity, and the version of it whose name the result takes.
        self._moves: list[dict[str, tuple[Entity, Entity]]] = [{}, {}, {}]
        for found in matches:
            final = min(filter(None, found.versions), key=lambda one: (one.name != found.name, one.path))
            for moves, members in zip(self._moves, found.members, strict=True):
                moves.update((member.name, (member, named(final, found.name))) for member in members)
        self._follow_names_apart()
        self._redirection = cache(self._missed_renames)

    def _follow_names_apart(self) -> None:
        """Have links follow an entity by its id, where an earlier merge has kept them from leading to its namesake."""
        finals = {one[:SHORT_ID]: final for side in self._moves for old, final in side.values() for one in old.ids}
        for moves in self._moves:
            for name, short_id in [found for member, _ in moves.values() for found in names_apart_in(member)]:
                if short_id in finals:
                    moves.setdefault(name, (Entity(name), finals[short_id]))

    def versions(self, found: Counterparts) -> Versions:
        base, ours, theirs = found.versions
        if ours == theirs:
            return base, ours, theirs
        if base == ours:
            return base, ours, self._followed(theirs, THEIRS, with_base=False)
        if base == theirs:
            return base, self._followed(ours, OURS, with_base=False), theirs
        return self.match(found).versions

    def match(self, found: Counterparts) -> Counterparts:
        """Redirect every side. A fact of the base stays one fact, wherever its links have come to lead on each side."""
        texts = [
            {fact.text: self._text(fact.text, member.path, side) for member in members for fact in member.facts}
            for side, members in enumerate(found.members)
        ]
        kept: dict[str, str] = {}
        for text, in_base in texts[BASE].items():
            own = ((texts[side], reworded.get(text, text)) for side, reworded in found.reworded.items())
            left = {side[there] for side, there in own if there in side and in_base not in side.values()}
            if left:
                kept |= dict.fromkeys({in_base, *left}, min(left))
        base, ours, theirs = (
            [_reworded(self._followed(member, side, with_base=True) or member, kept) for member in members]
            for side, members in enumerate(found.members)
        )
        return found._replace(members=(base, ours, theirs))

    def _missed_renames(self, side: int, with_base: bool) -> Redirection | None:
        """Return the renames that a side missed, if any. `with_base` gives names that it lacks the base's meaning."""
        known = (self._moves[BASE] if with_base else {}) | self._moves[side]
        moves = [(old, new) for old, new in known.values() if old.name != new.name]
        return Redirection(moves, resolver(old for old, _ in known.values())) if moves else None

    def _text(self, text: str, path: str, side: int) -> str:
        redirection = self._redirection(side, with_base=True)
        return redirection.text(text, path) if redirection else text

    def _followed(self, entity: Entity | None, side: int, with_base: bool) -> Entity | None:
        redirection = self._redirection(side, with_base=with_base)
        return redirection.entity(entity) if entity and redirection else entity


def _reworded(entity: Entity, texts: dict[str, str]) -> Entity:
    facts = (fact._replace(text=texts.get(fact.text, fact.text)) for fact in entity.facts)
    return replace(entity, facts=()).with_facts(facts) if texts else entity

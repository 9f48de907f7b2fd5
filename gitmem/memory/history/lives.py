"""Finding the entity that a name means in history, where several may have had it.

A name means the entity that has it, or else the one that had it last. `Alex@c41f9a` means the Alex with that id.
"""

from collections.abc import Iterator
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.memory.graph import missing
from gitmem.model.entity import Entity, real
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.identity.ids import SHORT_ID
from gitmem.model.text import is_unicode


class Life(NamedTuple):
    entity: Entity  # as it is, or as it last was
    commit: str  # that has this version
    deletion: LogEntry | None = None
    host: Entity | None = None  # that it has been merged into

    @property
    def ids(self) -> tuple[str, ...]:
        return self.entity.identity

    @property
    def label(self) -> str:
        """Return what means this entity, whoever has its name."""
        return f"{self.entity.name}@{self.ids[0][:SHORT_ID]}"

    @property
    def namesake_host(self) -> Entity | None:
        """Return the host, if the two were created under one name and became one. It has the history of both."""
        return self.host if self.host and self.host.name == self.entity.name else None

    def is_called(self, typed: str) -> bool:
        """Say whether this is its last name, with or without an id, rather than a former one."""
        return self.entity.name in (typed, typed.rpartition("@")[0])


def find_life(view: View, typed: str) -> Life:
    if found := next(_lives_called(view, typed), None):
        return found
    raise missing(view, typed, otherwise="No commit of this scope has touched it.")


def deleted_namesakes(view: View, life: Life) -> list[Life]:
    """List the other entities that were deleted under this one's name."""
    others = (life_of(view, one) for one in view.history.lives.holders(life.entity.name) if one not in life.ids)
    found = {one.ids: one for one in others if one and one.deletion and real(one.entity) and one.ids != life.ids}
    return [one for one in found.values() if one.entity.name == life.entity.name]


def label_of(view: View, life: Life) -> str:
    """Return what to call an entity: its name, and its id too if the name alone means another."""
    meant = next(_lives_called(view, life.entity.name), None)
    return life.entity.name if meant and meant.ids == life.ids else life.label


def life_by_id(view: View, own: str) -> Life | None:
    """Find the entity that an id means. Of two that were created under one name and became one, that is the host."""
    life = life_of(view, own)
    return life_of(view, life.namesake_host.ids[0]) if life and life.namesake_host else life


def life_of(view: View, own: str) -> Life | None:
    """Find the last version of the entity with this id."""
    lives, ids = view.history.lives, view.history.lives.with_aliases([own])
    host = view.identities.holder(view.present, ids)
    if view.tip and host and host.identity[0] in ids:
        return Life(host, view.tip)
    for commit, name in lives.steps(ids, are_deletions=False):
        if (last := view.snapshot(commit).get(name)) and last.identity[0] not in ids:
            host = host or last
        elif last and host:
            return Life(last, commit, host=host)
        elif last:
            for deletion, _ in lives.steps(ids, are_deletions=True)[:1]:
                for parent in view.ancestry.parents(deletion):
                    if entity := view.identities.holder(view.snapshot(parent), ids):
                        return Life(entity, parent, view.resolve(deletion))
            return Life(last, commit, view.resolve(commit))  # a merge has left it out
    return None


def _lives_called(view: View, typed: str) -> Iterator[Life]:
    if view.tip and (present := real(view.present.get(typed))):
        yield Life(present, view.tip)
    if not is_unicode(typed):
        return
    name, _, start = typed.rpartition("@")
    lives = view.history.lives
    holders = lives.holders(typed)
    if not holders and len(start) >= 4:
        holders = [own for own in lives.holders(name) if any(i.startswith(start) for i in lives.with_aliases([own]))]
    for own in holders:
        if (life := life_of(view, own)) and not life.namesake_host:
            yield life

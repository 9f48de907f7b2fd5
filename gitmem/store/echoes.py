"""Telling an addition from the echo of one that has been removed since.

A squash, a rebase or a flattened history gives both sides of a merge the same addition with no commit in common.
If one side then removes it, the other seems to have just added it. So a merge looks at what each side did on its way
from the base. Where one addition is a copy of the other, the removal holds. Else the addition stays. Both are reported.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cache

from gitmem.git.commits import Commit
from gitmem.index.view import View
from gitmem.model import links, message
from gitmem.model.entity import Entity, Relation
from gitmem.model.matching import Match
from gitmem.model.merge import Report, merged_name
from gitmem.model.pairing import all_names
from gitmem.model.text import quote_all
from gitmem.store.tracing import EXISTENCE, Part, Tracer, parts_of


@dataclass
class Deeds:
    """What one side has added and removed since the base, by the name of each entity."""

    added: dict[str, list[tuple[set[Part], Commit]]] = field(default_factory=dict)
    removed: dict[str, set[Part]] = field(default_factory=dict)
    rewritten_away: dict[str, set[Part]] = field(default_factory=dict)  # gone with no commit that removes it


def is_replayed(commit: Commit) -> bool:
    """Whether the commit may repeat changes that were first made in another."""
    return commit.is_recommitted or message.parse(commit.message).op in (None, "recover")


class Echoes:
    def __init__(self, view: View, tracer: Tracer) -> None:
        self._view = view
        self._tracer = tracer
        self._any_name = cache(lambda name: min(tracer.tied_to([name])))

    def deeds(self, commits: list[str], names: Collection[str], overwritten: str | None = None) -> Deeds:
        """Read a side's own commits, tip first. `overwritten` is an earlier tip that it no longer descends from."""
        deeds = Deeds()
        for commit in (self._view.repo.commit(one) for one in commits if self._tracer.bears_on(one, names)):
            if len(commit.parents) < 2:
                step = self._tracer.step(next(iter(commit.parents), None), commit.id)
                _collect(deeds.removed, step.removed)
                for known_as, parts in step.added:
                    for name in known_as:
                        deeds.added.setdefault(name, []).append((parts, commit))
        if overwritten and any(is_replayed(self._view.repo.commit(one)) for one in commits):
            _collect(deeds.rewritten_away, self._tracer.step(overwritten, commits[0]).removed)
        return deeds

    def settle(self, found: Match, ours: Deeds, theirs: Deeds) -> tuple[Match, list[Report]]:
        """Take the echoes out of an entity's versions, and report those and all that may be one."""
        names = {name for members in found.members for member in members for name in all_names(member)}
        members, decisions = list(found.members), []
        for adding, adder, remover in ((1, ours, theirs), (2, theirs, ours)):
            removed, rewritten = self._keys(remover.removed, names), self._keys(remover.rewritten_away, names)
            if not (removed or rewritten):
                continue
            elsewhere = {self._key(part) for one in (*members[0], *found.members[3 - adding]) for part in parts_of(one)}
            own = {part for one in members[adding] for part in parts_of(one)}
            back = {part for part in own if self._key(part) in (removed | rewritten) - elsewhere}
            copies = self._copied(names, adder, remover) - self._keys(adder.removed, names) if back else set()
            echoes = {part for part in back if self._key(part) in copies & removed}
            members[adding] = list(filter(None, (_without(one, echoes) for one in members[adding])))
            dropped = own.difference(*map(parts_of, members[adding]))
            # Two notes may well have a line in common, and two machines may well create an entity of one name.
            unsure = {p for p in back - dropped if p[0] in ("fact", "relation") or self._key(p) in copies | rewritten}
            if dropped:
                decisions.append(
                    f"{_listed(dropped)} came again in rewritten history after a removal; it stays removed"
                )
            if unsure:
                decisions.append(f"cannot tell whether {_listed(unsure)} was removed or added last; it stays")
        reports = [Report(merged_name(found), decision) for decision in decisions]
        return found._replace(members=(members[0], members[1], members[2])), reports

    def _copied(self, names: set[str], one: Deeds, other: Deeds) -> set[Part]:
        """The parts that both sides added, where one of the two commits may be a copy of the other."""
        first, second = (self._adding_commits(deeds, names) for deeds in (one, other))
        return {
            key
            for key in first.keys() & second.keys()
            if any(map(is_replayed, (*first[key], *second[key])))
            or {(c.time, c.message) for c in first[key]} & {(c.time, c.message) for c in second[key]}
        }

    def _adding_commits(self, deeds: Deeds, names: set[str]) -> dict[Part, list[Commit]]:
        found: dict[Part, list[Commit]] = {}
        for parts, commit in (addition for name in names for addition in deeds.added.get(name, ())):
            for part in parts:
                found.setdefault(self._key(part), []).append(commit)
        return found

    def _keys(self, by_name: dict[str, set[Part]], names: set[str]) -> set[Part]:
        return {self._key(part) for name in names for part in by_name.get(name, ())}

    def _key(self, part: Part) -> Part:
        """The part in a form that a rename of what it links to does not change."""
        kind, content = part
        if isinstance(content, Relation):
            return kind, Relation(content.type, self._any_name(content.target))
        return kind, links.rewrite(content, self._any_name)


def _collect(by_name: dict[str, set[Part]], found: Iterable[tuple[set[str], set[Part]]]) -> None:
    for names, parts in found:
        for name in names:
            by_name.setdefault(name, set()).update(parts)


def _without(entity: Entity, echoes: set[Part]) -> Entity | None:
    """A note's lines go only with the whole entity, as a line such as a code fence means nothing by itself."""
    if EXISTENCE in echoes and parts_of(entity) <= echoes:
        return None
    return replace(
        entity,
        facts=tuple(fact for fact in entity.facts if ("fact", fact.text) not in echoes),
        relations=tuple(relation for relation in entity.relations if ("relation", relation) not in echoes),
    )


def _listed(parts: set[Part]) -> str:
    if EXISTENCE in parts:
        return "the entity"
    return quote_all(sorted(text if isinstance(text, str) else " ".join(text) for _, text in parts), 3)

"""Telling an addition from the echo of one that has been removed since.

A squash, a rebase or a flattened history gives both sides of a merge the same addition with no commit in common.
If one side then removes it, the other seems to have just added it. So a merge looks at what each side did on its way
from the base. Where one addition is a copy of the other, the removal holds. Else the addition stays. Both are reported.
In the same way, the echo of a removal does not undo a restore.
"""

from dataclasses import dataclass, field, replace
from functools import cache

from gitmem.cache.view import View
from gitmem.caching import cached_property
from gitmem.git.commits import Commit
from gitmem.model.entity import Entity, Fact, Relation
from gitmem.model.history import message
from gitmem.model.markdown import links
from gitmem.model.merge.decisions import OURS, THEIRS
from gitmem.model.merge.matching import Counterparts
from gitmem.model.text import quote_all
from gitmem.store.merge.steps import EXISTENCE, Part, PartsByKeys, Step, is_mark, mark_parts, parts_of, step_between

_CORRECTING_OPS = ("update_memory", "tidy", *message.UNDOING_OPS)


@dataclass
class SideHistory:
    """Records what one side has added and removed since the base, by each entity's ids."""

    added: dict[str, list[tuple[set[Part], Commit]]] = field(default_factory=dict)
    removed: dict[str, set[Part]] = field(default_factory=dict)
    restored: dict[str, set[Part]] = field(default_factory=dict)  # added by a revert, an undo or a restore
    removed_in_replay: dict[str, set[Part]] = field(default_factory=dict)
    stated: dict[str, set[Part]] = field(default_factory=dict)  # the keys of links added, and not merely rewritten
    rewritten_away: dict[str, set[Part]] = field(default_factory=dict)  # gone with no commit that removes it
    rewritten_in: dict[str, set[Part]] = field(default_factory=dict)  # not there before the history was rewritten
    corrected: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # oldest first, with links blanked
    commits: list[Commit] = field(default_factory=list)
    was_rewritten: bool = False

    @cached_property
    def trees(self) -> set[str]:
        return {commit.tree for commit in self.commits}


def is_replayed(commit: Commit) -> bool:
    """Say whether the commit may repeat changes that were first made in another."""
    said = message.parse(commit.message)
    return commit.is_recommitted or bool(said.copied) or said.op in (None, "recover")


class EchoFinder:
    def __init__(self, view: View) -> None:
        self._view = view
        self._step = cache(lambda parent, commit: step_between(*view.identities.difference(parent, commit)))
        self._any_name = cache(lambda name: min(view.identities.tied_to([name])))

    def history_of(self, commits: list[str], names: frozenset[str], overwritten: str | None) -> SideHistory:
        """Read a side's own commits, tip first. `overwritten` is an earlier tip that it no longer descends from."""
        history = SideHistory(commits=list(map(self._view.repo.commit, commits)))
        for commit in reversed(history.commits):
            if len(commit.parents) < 2 and self._bears_on(commit.id, names):
                self._record(history, commit, self._step(commit.first_parent, commit.id))
        if overwritten and any(map(is_replayed, history.commits)):
            history.was_rewritten = True
            step = self._step(overwritten, commits[0])
            _collect(history.rewritten_away, step.removed)
            _collect(history.rewritten_in, step.added)
        return history

    def _bears_on(self, commit: str, names: frozenset[str]) -> bool:
        """Say whether the commit may have changed any of these entities. Only the cache can show that it did not."""
        history = self._view.history
        return commit not in history or not names.isdisjoint(history.touched_by(commit))

    def _record(self, history: SideHistory, commit: Commit, step: Step) -> None:
        said = message.parse(commit.message)
        _collect(history.removed, step.removed)
        if is_replayed(commit):
            _collect(history.removed_in_replay, step.removed)
        if said.takes_back:
            _collect(history.restored, step.added)
        if said.op in _CORRECTING_OPS:
            for keys, old, new in step.exchanged:
                for key in keys:
                    history.corrected.setdefault(key, []).append((links.blanked(old), links.blanked(new)))
        mended = step.removed if step.renames or said.takes_back or said.copied else ()
        old_links = {self._key(part) for _, parts in mended for part in parts if _has_link(part)}
        for names, parts in step.added:
            _collect(history.stated, [(names, {self._key(part) for part in parts if _has_link(part)} - old_links)])
            for name in names:
                history.added.setdefault(name, []).append((parts, commit))

    def settle(self, found: Counterparts, ours: SideHistory, theirs: SideHistory) -> Counterparts:
        """Take the echoes out of an entity's versions, and report those and all that may be one."""
        names = {key for member in found.entities for key in (*member.identity, *member.names)}
        base, mine, other = found.members
        my_rest, decisions = self._without_echoed_additions(mine, [*base, *other], ours, theirs, names)
        other_rest, more = self._without_echoed_additions(other, [*base, *mine], theirs, ours, names)
        decisions += more
        my_rest = _all_without(my_rest, self._only_retargeted(base, mine, other, ours, names), [])
        other_rest = _all_without(other_rest, self._only_retargeted(base, other, mine, theirs, names), [])
        again = self._echoed_removals(base, mine, other, ours, theirs, names)
        again |= self._echoed_removals(base, other, mine, theirs, ours, names)
        if again:
            decisions.append(f"{_listed(again)} was brought back, and removed in rewritten history; it stays")
        reworded = {OURS: self._reworded(base, mine, ours, names), THEIRS: self._reworded(base, other, theirs, names)}
        relinked = _relinked(base, mine, other, ours, names) | _relinked(base, other, mine, theirs, names)
        if unsure := relinked - {("fact", text) for side in reworded.values() for text in side.values()}:
            decisions.append(_cannot_tell(unsure))
        corrected = {OURS: _corrected(ours, names, mine), THEIRS: _corrected(theirs, names, other)}
        lookalikes = self._lookalikes(found, ours, theirs, names)
        members = _all_without(base, again, [*mine, *other]), my_rest, other_rest
        name = "" if any(members) else min(one.name for one in found.entities)
        return Counterparts(members, (*found.remarks, *decisions), reworded, corrected, lookalikes, name)

    def _without_echoed_additions(
        self, side: list[Entity], rest: list[Entity], adder: SideHistory, remover: SideHistory, names: set[str]
    ) -> tuple[list[Entity], list[str]]:
        decisions: list[str] = []
        removed, rewritten = self._keys(remover.removed, names), self._keys(remover.rewritten_away, names)
        if not (removed or rewritten):
            return side, decisions
        own, held = _parts(side), set(map(self._key, _parts(rest)))
        back = self._among(own, (removed | rewritten) - held, held)
        if not back:
            return side, decisions
        added_anew = self._keys(adder.removed, names)
        copies = {key: sure for key, sure in self._copied(names, adder, remover).items() if key not in added_anew}
        sure_copies = {key for key, is_sure in copies.items() if is_sure}
        echoes = (sure_copies & removed) - self._keys(adder.rewritten_in, names)
        side = _all_without(side, {part for part in back if self._key(part) in echoes}, rest)
        if dropped := (own - _parts(side)) & back:
            decisions.append(f"{_listed(dropped)} came again in rewritten history after a removal; it stays removed")
        # Two notes may well have a line in common, and two machines may well create an entity of one name.
        doubtful = copies.keys() | rewritten
        unsure = {part for part in back - dropped if part[0] in ("fact", "relation") or self._key(part) in doubtful}
        if unsure:
            decisions.append(_cannot_tell(unsure))
        return side, decisions

    def _echoed_removals(
        self,
        base: list[Entity],
        side: list[Entity],
        other: list[Entity],
        own: SideHistory,
        others: SideHistory,
        names: set[str],
    ) -> set[Part]:
        """Find the parts of the base that a side has brought back, and whose removal the other may only repeat."""
        keys = self._keys(own.restored, names) & self._keys(others.removed_in_replay, names)
        if not keys:
            return set()
        held = set(map(self._key, _parts(other)))
        return self._among(_parts(base), keys.intersection(map(self._key, _parts(side))) - held, held)

    def _among(self, parts: set[Part], keys: set[Part], held: set[Part]) -> set[Part]:
        """Pick the parts with these keys. A mark counts only if its fact is `held`, as it otherwise goes with that."""
        found = (part for part in parts if self._key(part) in keys)
        return {part for part in found if not is_mark(part) or self._key(("fact", part[1])) in held}

    def _reworded(
        self, base: list[Entity], side: list[Entity], history: SideHistory, names: set[str]
    ) -> dict[str, str]:
        """Find the facts that a side seems to have exchanged for others, when renames only rewrote their links."""
        old, new = (
            {fact.text for one in some for fact in one.facts if links.may_be_in(fact.text)} for some in (base, side)
        )
        by_key: dict[Part, tuple[list[str], list[str]]] = {}
        for text in old ^ new:
            by_key.setdefault(self._key(("fact", text)), ([], []))[text in new].append(text)
        stated = self._keys(history.stated, names)
        return {was[0]: now[0] for key, (was, now) in by_key.items() if len(was) == len(now) == 1 and key not in stated}

    def _lookalikes(
        self, found: Counterparts, ours: SideHistory, theirs: SideHistory, names: set[str]
    ) -> frozenset[str]:
        """Find the facts that both sides have added, one perhaps as a copy, with links that a rename could explain."""
        old, mine, other = (
            {part for part in _parts(some) if part[0] == "fact" and _has_link(part)} for some in found.members
        )
        keys = set(map(self._key, mine - other - old)).intersection(map(self._key, other - mine - old))
        copies = keys & self._copied(names, ours, theirs).keys() if keys else ()
        return frozenset(links.blanked(str(text)) for _, text in copies)

    def _only_retargeted(
        self, base: list[Entity], side: list[Entity], other: list[Entity], history: SideHistory, names: set[str]
    ) -> set[Part]:
        """Find the relations that the other side has removed, and that look new here as their target was renamed.

        The merge sees that by itself, unless the target has been deleted since.
        """
        old, own, others = (
            {("relation", one) for entity in some for one in entity.relations} for some in (base, side, other)
        )
        if not (gone := old - own - others):
            return set()
        keys = set(map(self._key, gone)) - set(map(self._key, others)) - self._keys(history.stated, names)
        return {part for part in own - old if self._key(part) in keys}

    def _copied(self, names: set[str], one: SideHistory, other: SideHistory) -> dict[Part, bool]:
        """Find the parts that both sides added in commits that may be copies, each with whether there is evidence."""
        first, second = (self._adding_commits(history, names) for history in (one, other))
        found = {}
        for key in first.keys() & second.keys():
            is_sure = any(
                _is_copy(a, one, b, other) or _is_copy(b, other, a, one) for a in first[key] for b in second[key]
            )
            if is_sure or any(map(is_replayed, (*first[key], *second[key]))):
                found[key] = is_sure
        return found

    def _adding_commits(self, history: SideHistory, names: set[str]) -> dict[Part, list[Commit]]:
        found: dict[Part, list[Commit]] = {}
        for parts, commit in (addition for name in names for addition in history.added.get(name, ())):
            for part in parts:
                found.setdefault(self._key(part), []).append(commit)
        return found

    def _keys(self, by_name: dict[str, set[Part]], names: set[str]) -> set[Part]:
        return {self._key(part) for name in names for part in by_name.get(name, ())}

    def _key(self, part: Part) -> Part:
        """Return the part in a form that stays the same when something that it links to is renamed."""
        kind, content = part
        if isinstance(content, Relation):
            return kind, Relation(content.type, self._any_name(content.target))
        return kind, links.rewrite(content, lambda target: self._any_name(links.last_name(target)))


def _corrected(history: SideHistory, names: set[str], side: list[Entity]) -> dict[str, str]:
    """Map each text that a side has corrected, in one step or in several, to the last that it still has."""
    steps = [step for name in sorted(names) for step in reversed(history.corrected.get(name, ()))]
    has = {links.blanked(fact.text) for entity in side for fact in entity.facts} if steps else set()
    last: dict[str, str] = {}
    for old, new in steps:
        if new in has or new in last:
            last.setdefault(old, new if new in has else last[new])
    return last


def _has_link(part: Part) -> bool:
    return isinstance(part[1], Relation) or links.may_be_in(part[1])


def _is_copy(commit: Commit, side: SideHistory, original: Commit, other: SideHistory) -> bool:
    """Say whether there is evidence that a commit repeats one of the other side's, with which it shares an addition.

    A plain commit of stock git's may be a squash or a person's own work. It is a copy only if it came later, and
    either a forced push brought it or the other side has been through the same tree.
    """
    said = message.parse(commit.message)
    is_same = (commit.time, commit.message) == (original.time, original.message)
    if is_same or commit.is_recommitted or said.copied or said.op == "recover":
        return True
    return said.op is None and commit.time >= original.time and (side.was_rewritten or commit.tree in other.trees)


def _collect(by_name: dict[str, set[Part]], found: PartsByKeys) -> None:
    for names, parts in found:
        for name in names:
            by_name.setdefault(name, set()).update(parts)


def _relinked(
    base: list[Entity], side: list[Entity], other: list[Entity], history: SideHistory, names: set[str]
) -> set[Part]:
    """Find the facts that a replayed commit added, and that differ only in their links from one that is removed."""

    def linking(entities: list[Entity]) -> dict[str, str]:
        texts = (fact.text for entity in entities for fact in entity.facts if links.may_be_in(fact.text))
        return {text: links.rewrite(text, lambda _: "") for text in texts}

    old = linking(base)
    removed = set(old.values()) - set(linking(other).values())
    new = {("fact", text) for text, bare in linking(side).items() if bare in removed and text not in old}
    additions = (addition for name in names for addition in history.added.get(name, ()))
    return {part for parts, commit in additions for part in parts & new if is_replayed(commit)}


def _cannot_tell(parts: set[Part]) -> str:
    return f"cannot tell whether {_listed(parts)} was removed or added last; it stays"


def _parts(entities: list[Entity]) -> set[Part]:
    return {part for entity in entities for part in parts_of(entity)}


def _all_without(entities: list[Entity], echoes: set[Part], others: list[Entity]) -> list[Entity]:
    return list(filter(None, (_without(entity, echoes, others) for entity in entities))) if echoes else entities


def _without(entity: Entity, echoes: set[Part], others: list[Entity]) -> Entity | None:
    """Return the entity without the echoes. Note lines go only with all of it, as a lone code fence means nothing.

    A mark gives way to what the fact has in those `others` that lack it.
    """
    if EXISTENCE in echoes and all(part in echoes or is_mark(part) for part in parts_of(entity)):
        return None

    def unmarked(fact: Fact) -> Fact:
        for name in [name for mark, name in mark_parts(fact).items() if mark in echoes]:
            text = links.blanked(fact.text)
            twins = (one for other in others for one in other.facts if links.blanked(one.text) == text)
            values = [getattr(one, name) for one in (*twins, Fact(""))]
            fact = fact._replace(**{name: next(value for value in values if value != getattr(fact, name))})
        return fact

    return replace(
        entity,
        facts=tuple(unmarked(fact) for fact in entity.facts if ("fact", fact.text) not in echoes),
        relations=tuple(relation for relation in entity.relations if ("relation", relation) not in echoes),
    )


def _listed(parts: set[Part]) -> str:
    if EXISTENCE in parts:
        return "the entity"
    texts = quote_all(sorted({text if isinstance(text, str) else " ".join(text) for _, text in parts}), 3)
    return f"a mark of {texts}" if all(map(is_mark, parts)) else texts

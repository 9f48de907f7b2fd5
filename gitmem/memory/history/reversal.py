"""Taking commits out of the present: for each, one merge with the commit as base and its parent as theirs."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from gitmem.cache.tables.history import Rename
from gitmem.model.entity import Entities, Entity, Relation, real
from gitmem.model.history import items
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.markdown import links
from gitmem.model.merge.entities import MergeDecision
from gitmem.model.merge.pairing import pair
from gitmem.model.merge.redirection import Redirection, resolver
from gitmem.model.paths import safe_name
from gitmem.model.text import quote_all
from gitmem.store.write.draft import Draft


def take_back(draft: Draft, entries: Sequence[LogEntry], entity: str | None = None) -> None:
    """Take back these commits, which come newest first. With `entity`, take back only their changes to that entity."""
    lineage, together = Lineage(draft), {entry.commit for entry in entries}
    for entry in entries:
        _Reversal(draft, lineage, together, entry).apply(entity)
        was, became = (draft.view.snapshot(commit).manifest().deleted for commit in (entry.parent, entry.commit))
        if was != became and not entity and not draft.view.history.touched(entry):
            draft.mark_deleted(was == draft.view.scope)
    report_missing_targets(draft)
    draft.decisions[:] = dict.fromkeys(draft.decisions)


def report_missing_targets(draft: Draft) -> None:
    """Record a decision for each deleted entity with relations to it. They stay, to be whole if it is restored."""
    before, after = draft.differences()
    gone = [name for name in before if not real(after.get(name))]
    edges = {(edge.source, edge.target) for edge in draft.view.graph.edges_to(gone)}
    for name, entity in after.items():
        edges.update((name, r.target) for r in set(entity.relations).difference(before.get(name, Entity("")).relations))
    sources: dict[str, list[str]] = {}
    for source, target in sorted(edges):
        holder = draft.load(source)
        dangling = holder and not draft.get(target) and any(r.target == target for r in holder.relations)
        if dangling and draft.view.history.log(target, 1):
            sources.setdefault(target, []).append(source)
    for target, names in sources.items():
        decision = f"it is deleted, yet {quote_all(names, 5)} relates to it; a restore can bring it back"
        draft.decisions.append(MergeDecision(target, decision))


class Lineage:
    """Gives an old version of an entity today's names, so that what it says can be found in the present."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self.undone: set[Rename] = set()  # renames that the draft has taken back

    def since(self, name: str, entry: LogEntry) -> list[Rename]:
        """Return the renames that an entity has been through after this commit, oldest first."""
        trail = self._draft.view.renames_since(name, entry)
        return trail[: next((n for n, rename in enumerate(trail) if rename in self.undone), len(trail))]

    def name(self, name: str, entry: LogEntry) -> str:
        return next((rename.new for rename in reversed(self.since(name, entry))), name)

    def updated(self, entity: Entity, entry: LogEntry, present: Entity | None) -> Entity:
        """Point the entity's links and relations at today's names, except where `present` still has the old form."""
        present = present or Entity("")
        as_they_were = {*present.note.split("\n"), *(fact.text for fact in present.facts), *present.relations}

        def target(written: str) -> str | None:
            name, mark, heading = written.partition("#")
            if (now := self.name(last := links.last_name(name), entry)) == last:
                return None
            return (now if last == name else name.removesuffix(last) + safe_name(now)) + mark + heading

        def text(old: str) -> str:
            return old if old in as_they_were else links.rewrite(old, target, entity.path)

        lines = zip(entity.note.split("\n"), links.rewrite(entity.note, target, entity.path).split("\n"), strict=False)
        relations = (r if r in as_they_were else Relation(r.type, self.name(r.target, entry)) for r in entity.relations)
        note = "\n".join(old if old in as_they_were else new for old, new in lines)
        blank = replace(entity, note=note, facts=(), relations=())
        return blank.with_facts(fact._replace(text=text(fact.text)) for fact in entity.facts).with_relations(relations)


class _Reversal:
    def __init__(self, draft: Draft, lineage: Lineage, together: Collection[str], entry: LogEntry) -> None:
        self._draft = draft
        self._view = draft.view
        self._lineage = lineage
        self._together = together
        self._entry = entry
        self._before, self._after = draft.view.changes(entry.parent, entry.commit)

    def apply(self, only: str | None) -> None:
        before, after, entry = self._before, self._after, self._entry
        renames = self._view.history.renames_in(entry)
        if only is not None:
            _narrow(before, after, self._view.history.names_of(only).keys())
        for rename in renames:
            if rename.old in before and rename.new in after and pair(before, after).get(rename.old) != rename.new:
                after[rename.new] = after[rename.new].renamed_from(rename.old)  # made with `git mv`
        earlier = {new: old for old, new in pair(before, after).items()}
        self._keep_links_of_lasting_renames(earlier)
        for name in sorted(before.keys() - earlier.values()):
            self._leave_out_what_changed_back(name, None, [])
        for name in sorted(after):
            trail, old = self._lineage.since(name, entry), earlier.get(name)
            self._leave_out_what_changed_back(old, name, trail)
            if trail and name in after:
                self._merge_renamed(None if old is None else before.pop(old, None), after.pop(name), trail)
        base, theirs = (
            {name: self._lineage.updated(entity, entry, self._draft.load(name)) for name, entity in side.items()}
            for side in (after, before)
        )
        self._draft.revert(base, theirs, earlier)
        for rename in renames:
            if rename.old in before and (back := self._draft.get(rename.old)):
                self._lineage.undone.add(rename)
                self._redirect_later_links(rename, back)

    def _keep_links_of_lasting_renames(self, earlier: dict[str, str]) -> None:
        """Keep the links that followed an entity which was renamed again since, as that entity keeps its name."""
        before, after = self._before, self._after
        renamed = [(before[old], after[new]) for new, old in earlier.items() if old != new]
        if lasting := [(old, new) for old, new in renamed if self._lineage.since(new.name, self._entry)]:
            redirection = Redirection(lasting, resolver(before.values()))
            before |= {name: redirection.entity(entity) for name, entity in before.items()}

    def _merge_renamed(self, old: Entity | None, new: Entity, trail: list[Rename]) -> None:
        """Revert an entity that has another name now. If it was merged into another, that one's own items stay."""
        name = trail[-1].new
        hosts = [host for rename in trail if (host := real(self._view.snapshot(rename.parent).get(rename.new)))]
        own = {item for host in hosts for item in items.items(host)}
        if hosts and old is None:
            old = Entity(name, new.type)
        if old and old.name not in (new.name, name):
            self._draft.decisions.append(MergeDecision(name, "it was renamed again since, and keeps its name"))
        present = self._draft.load(name)

        def side(entity: Entity | None) -> Entities:
            if entity is None:
                return {}
            updated = self._lineage.updated(_without(entity, own), self._entry, present)
            return {name: replace(updated, name=name, path="", formerly=())}

        self._draft.revert(side(new), side(old), {name: name})

    def _leave_out_what_changed_back(self, old_name: str | None, new_name: str | None, trail: list[Rename]) -> None:
        """Leave out each item that was changed and changed back: it looks untouched to the merge, but is later work."""
        sides = [(side, one) for side, one in ((self._before, old_name), (self._after, new_name)) if one is not None]
        name = sides[-1][1]
        old, new = None if old_name is None else self._before[old_name], None if new_name is None else self._after[name]
        was, became, now = map(items.items, (old, new, self._draft.load(trail[-1].new if trail else name)))
        kept = {
            item
            for item in was | became
            if was.get(item) != became.get(item) == now.get(item) and self._changed_since(item, name, trail)
        }
        if not kept:
            return
        decision = "later commits changed the same things, which stay as they are"
        self._draft.decisions.append(MergeDecision(name, decision))
        notes = {items.passage_key(text) for entity in (old, new) if entity for text in items.passages(entity.note)}
        for side, one in sides:
            entity = side.pop(one)
            if items.EXISTENCE not in kept:
                side[one] = replace(_without(entity, kept), note="" if kept & notes else entity.note)

    def _changed_since(self, item: int, name: str, trail: list[Rename]) -> bool:
        moves = {rename.depth for rename in trail}
        logs = (self._view.history.item_log(one, item, self._entry) for one in {name, *(r.new for r in trail)})
        later = sorted((e for log in logs for e in log if e.depth not in moves), key=lambda entry: entry.depth)
        while later:
            newest = later.pop()
            # A revert cancels out with what it reverted, and a restore with the change that it went back on.
            if newest.message.op == "restore":
                left = later[:-1]
            else:
                left = [entry for entry in later if entry.commit not in newest.message.reverts]
            if left == later and newest.commit not in self._together:
                return True
            later = left
        return False

    def _redirect_later_links(self, rename: Rename, back: Entity) -> None:
        """Make the links that were written to the new name after a rename follow the entity back."""
        history, left = self._view.history, self._view.present.get(rename.new)
        if left and not self._draft.get(rename.new):
            self._draft.redirect([(left, back)], lambda name: any(e.depth > rename.depth for e in history.log(name, 1)))


def _without(entity: Entity, keys: Collection[int]) -> Entity:
    return replace(
        entity,
        facts=tuple(fact for fact in entity.facts if items.fact_key(fact.text) not in keys),
        relations=tuple(relation for relation in entity.relations if items.relation_key(relation) not in keys),
        properties=tuple(entry for entry in entity.properties if items.property_key(entry) not in keys),
    )


def _narrow(before: Entities, after: Entities, names: Collection[str]) -> None:
    """Keep one entity's change, and the relations to it that came or went along with it."""
    own = {*names, *(other for pair_ in pair(before, after).items() if set(pair_) & set(names) for other in pair_)}
    came_or_went = {name for name in own if bool(real(before.get(name))) != bool(real(after.get(name)))}
    for name in (before.keys() | after.keys()) - own:
        old, new = before.pop(name, None), after.pop(name, None)
        if old and new and came_or_went:
            others = tuple(relation for relation in new.relations if relation.target not in came_or_went)
            lost = (relation for relation in old.relations if relation.target in came_or_went)
            before[name], after[name] = replace(new, relations=others).with_relations(lost), new

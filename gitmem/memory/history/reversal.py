"""Taking commits out of the present: for each, one merge with the commit as base and its parent as theirs."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from gitmem.cache.snapshot import Snapshot
from gitmem.model import manifest
from gitmem.model.entity import Entities, Entity, real
from gitmem.model.history import items
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.identity.ids import having_ids, name_apart
from gitmem.model.identity.pairing import pair, successors
from gitmem.model.markdown import links
from gitmem.model.merge.decisions import MergeDecision
from gitmem.model.merge.redirection import Redirection, resolver
from gitmem.model.paths import Placer, is_entity_path
from gitmem.model.text import quote_all
from gitmem.store.write.draft import Draft


def take_back(draft: Draft, entries: Sequence[LogEntry], only: Collection[str] | None = None) -> None:
    """Take back these commits, which come newest first, or only their changes to the entity with these ids."""
    view, together = draft.view, {entry.commit for entry in entries}
    for entry in entries:
        _Reversal(draft, together, entry, only).apply()
        if only is None:
            _take_back_other_files(draft, entry)
            was, became = (view.snapshot(commit).manifest().deleted for commit in (entry.parent, entry.commit))
            if was != became and not view.history.touched(entry):
                draft.mark_deleted(was == view.scope)
            is_only_a_record = view.repo.tree_of(entry.parent) == view.repo.tree_of(entry.commit)
            if is_only_a_record and (entry.message.settles or entry.message.reverts):
                draft.is_a_record |= not view.provenance.is_undone(entry.commit)
    lead_back(draft)
    report_missing_targets(draft)
    draft.decisions[:] = dict.fromkeys(draft.decisions)


def lead_back(draft: Draft) -> None:
    """Point at each entity that comes back the links and relations that were kept apart from its namesake."""
    view, (before, after) = draft.view, draft.differences()
    for back in (after[name] for name in after.keys() - successors(before, after).values()):
        for name in {name_apart(back, one) for one in view.identities.names_of(back.ids)} - {back.name}:
            if draft.load(name):
                continue
            redirection = Redirection([(Entity(name), back)], resolver([Entity(name)]))
            sources = {*view.notes.writing_link(name), *(edge.source for edge in view.graph.edges_to([name]))}
            for source in filter(None, map(draft.load, sorted(sources))):
                draft.put(redirection.entity(source))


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


def led_to(snapshot: Snapshot, entities: Iterable[Entity]) -> Entities:
    """Find the entities of a commit that these name in a link or a relation."""
    targets: set[str] = set()
    for entity in entities:
        targets.update(links.targets(entity), (relation.target for relation in entity.relations))
        untrusted = (fact.text for fact in entity.facts if not fact.trusted)
        targets.update(link.target for text in untrusted for link in links.find(text, entity.path))
    names = {links.last_name(target).partition("#")[0].strip() for target in targets} | targets
    names |= {name.rpartition("/")[2].removesuffix(".md") for name in names}
    return {name: found for name in sorted(names) if (found := real(snapshot.get(name)))}


class _Reversal:
    def __init__(self, draft: Draft, together: Collection[str], entry: LogEntry, only: Collection[str] | None) -> None:
        self._draft = draft
        self._view = draft.view
        self._together = together
        self._entry = entry
        changes = draft.view.changes(entry.parent, entry.commit)
        self._before, self._after = changes if only is None else _narrowed(*changes, only)

    def apply(self) -> None:
        before, after = self._before, self._after
        pairs = pair(before, after)
        created = after.keys() - pairs.values()
        guests = successors(before, after).keys() - pairs.keys()  # the merge knows what became of their items
        for name in sorted(before.keys() - guests):
            self._leave_out_what_changed_back(before[name], after[pairs[name]] if name in pairs else None)
        for name in sorted(created):
            self._leave_out_what_changed_back(None, after[name])
        # What is the same on both sides is not reverted. It lets links follow later renames, and spares a host its own.
        entities = [*before.values(), *after.values()]
        unchanged = led_to(self._view.snapshot(self._entry.commit), entities) | self._hosts_since()
        for name in unchanged.keys() - before.keys() - after.keys():
            before[name] = after[name] = unchanged[name]
        self._draft.revert(after, before)

    def _hosts_since(self) -> Entities:
        """Find each entity that one of the commit's was merged into since, as it was just before that."""
        view, hosts = self._view, {}
        own = {one for entity in self._after.values() for one in entity.ids}
        for entity in self._after.values():
            if (now := self._draft.holder(entity)) and now.ids and now.ids[0] not in own:
                steps = view.history.lives.steps(now.ids[:1], are_deletions=False)
                versions = (view.snapshot(commit).get(name) for commit, name in steps)
                if host := next((one for one in versions if one and own.isdisjoint(one.ids)), None):
                    name = f"\0{host.ids[0]}"  # as its own may have been another's at the time
                    hosts[name] = replace(host, name=name)
        return hosts

    def _leave_out_what_changed_back(self, old: Entity | None, new: Entity | None) -> None:
        """Leave out each item that was changed and changed back: it looks untouched to the merge, but is later work."""
        latest = new or old
        assert latest, "the entity is on one side at least"
        present = self._draft.holder(latest)
        was, became, now = map(items.items, (old, new, present))
        kept = {
            item
            for item in was | became
            if was.get(item) != became.get(item) == now.get(item) and self._changed_since(item, latest, present)
        }
        if not kept:
            return
        decision = "later commits changed the same things, which stay as they are"
        self._draft.decisions.append(MergeDecision((present or latest).name, decision))
        notes = {items.passage_key(text) for entity in (old, new) if entity for text in items.passages(entity.note)}
        for side, entity in ((self._before, old), (self._after, new)):
            if entity:
                del side[entity.name]
                if items.EXISTENCE not in kept:
                    side[entity.name] = replace(_without(entity, kept), note="" if kept & notes else entity.note)

    def _changed_since(self, item: int, entity: Entity, present: Entity | None) -> bool:
        log = self._view.history.item_log({*entity.identity, *(present or entity).identity}, item, self._entry.depth)
        later = [entry for entry in reversed(log) if not self._renames(entry)]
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

    def _renames(self, entry: LogEntry) -> bool:
        """Say whether a commit renames or merges entities. Taking items along and mending links is no work on those."""
        return any(old != new for old, new in successors(*self._view.changes(entry.parent, entry.commit)).items())


def _take_back_other_files(draft: Draft, entry: LogEntry) -> None:
    """Take back the changes to files that are no entities, as stock git or a merge has made them."""
    repo, tip = draft.view.repo, draft.view.present
    placer = Placer(tip.listing)
    for path, old, new in repo.trees.diff(repo.tree_of(entry.parent), repo.tree_of(entry.commit)):
        if path != manifest.PATH and not is_entity_path(path):
            at_tip = repo.trees.find(tip.tree, path)
            now = draft.other_files.get(path, at_tip)
            if now == new and (at_tip or path in draft.other_files or placer.claim(path)):
                draft.other_files[path] = old
                if old == at_tip:
                    del draft.other_files[path]
            elif now != old:
                draft.decisions.append(MergeDecision(path, "this file was changed since, and stays as it is"))


def _without(entity: Entity, keys: Collection[int]) -> Entity:
    return replace(
        entity,
        facts=tuple(fact for fact in entity.facts if items.fact_key(fact.text) not in keys),
        relations=tuple(relation for relation in entity.relations if items.relation_key(relation) not in keys),
        properties=tuple(entry for entry in entity.properties if items.property_key(entry) not in keys),
    )


def _narrowed(before: Entities, after: Entities, ids: Collection[str]) -> tuple[Entities, Entities]:
    """Keep one entity's change, and the relations to it that came or went along with it."""
    was, became = having_ids(before, ids), having_ids(after, ids)
    others = [(before[old], after[new]) for old, new in pair(before, after).items() if old not in was]
    if moves := [(old, new) for old, new in others if old.name != new.name]:
        was = {name: Redirection(moves, resolver(before.values())).entity(one) for name, one in was.items()}
    if any(map(real, was.values())) != any(map(real, became.values())):
        came_or_went = {*was, *became}
        for old, new in others:
            staying = tuple(relation for relation in new.relations if relation.target not in came_or_went)
            lost = (relation for relation in old.relations if relation.target in came_or_went)
            was.setdefault(new.name, replace(new, relations=staying).with_relations(lost))
            became[new.name] = new
    return was, became

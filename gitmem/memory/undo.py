"""Taking changes back. Each is a new commit, so history only grows and an undo can be undone."""

from collections.abc import Iterable
from dataclasses import replace

from gitmem.errors import NotFound
from gitmem.index.history import Entry
from gitmem.index.view import View
from gitmem.memory.graph import missing
from gitmem.model import items
from gitmem.model.entity import Entities, Entity, Relation, placeholder, real
from gitmem.model.merge import Report
from gitmem.model.text import quote, quote_all, shorten
from gitmem.store.draft import Draft
from gitmem.store.scope import Outcome, Scope, Write


def revert(scope: Scope, how: Write, revision: str) -> Outcome[Entry]:
    """Undo one commit and keep everything done since. A merge is undone against its first parent."""
    # Resolved once: committing a hand edit on the way would move HEAD.
    entry = scope.read(lambda view: view.history.resolve(revision))

    def change(draft: Draft) -> Entry:
        view = draft.view
        before, after = view.changes(entry.parent, entry.commit)
        _leave_out_what_changed_back(draft, entry, before, after)
        # A relation's target may have been renamed since. The merge follows that if it sees the target.
        targets = {relation.target for side in (before, after) for e in side.values() for relation in e.relations}
        then = view.snapshot(entry.commit)
        for name in targets - before.keys() - after.keys():
            if view.graph.renamed_from(name) and (target := then.get(name)):
                before[name] = after[name] = target
        draft.merge(after, before, prefer_ours=True)
        _report_missing_targets(draft, before.values(), after.keys() - before.keys())
        draft.subject = f'Revert "{shorten(entry.message.subject, 100)}"'
        draft.reverts = [entry.commit]
        return entry

    return scope.write("revert", how, change)


def restore(scope: Scope, how: Write, name: str, revision: str | None = None) -> Outcome[Entry]:
    """Set one entity to an earlier version. A deleted one comes back with the relations that led to it."""
    entry = scope.read(lambda view: _previous(view, name) if revision is None else view.history.resolve(revision))

    def change(draft: Draft) -> Entry:
        version = real(draft.view.snapshot(entry.commit).get(name))
        if version is None:
            raise NotFound(
                f"There was no entity {quote(name)} at {entry.commit[:8]}",
                "Leave out --from for its last version, or find the commit with `gitmem log NAME`.",
            )
        present = draft.load(name)
        if present and not present.placeholder:
            draft.put(replace(version, path=present.path))
        else:
            draft.put(version.with_relations(present.relations if present else ()))
            _restore_incoming(draft, name, entry.commit)
            _restore_outgoing(draft, name, entry)
        _report_missing_targets(draft, [version], ())
        draft.subject = f"Restore {shorten(name)} from {entry.commit[:8]}"
        return entry

    return scope.write("restore", how, change)


def restore_all(scope: Scope, how: Write, revision: str) -> Outcome[Entry]:
    entry = scope.read(lambda view: view.history.resolve(revision))

    def change(draft: Draft) -> Entry:
        now, then = draft.view.changes(draft.view.tip, entry.commit)
        for name in now:
            draft.remove(name)
        for entity in then.values():
            draft.put(entity)
        draft.subject = f"Restore everything from {entry.commit[:8]}"
        return entry

    return scope.write("restore", how, change)


def _previous(view: View, name: str) -> Entry:
    """The last commit at which the entity existed and was not as it is now."""
    present = real(view.present.get(name))
    touches = view.history.log(name)
    if not touches:
        raise missing(view, name, otherwise="No commit of this scope has touched it.")
    for entry in touches:
        if entry.parent and real(view.snapshot(entry.parent).get(name)) not in (None, present):
            return view.history.resolve(entry.parent)
    raise NotFound(f"{quote(name)} has no earlier version.", "`gitmem revert` undoes the commit that created it.")


def _restore_incoming(draft: Draft, name: str, commit: str) -> None:
    for source in draft.view.changes(commit, draft.view.tip)[0].values():
        lost = [relation for relation in source.relations if relation.target == name]
        if lost and source.name != name:
            holder: Entity | None = draft.load(source.name)
            if holder is None and source.placeholder:
                holder = placeholder(source.name)
            if holder:
                draft.put(holder.with_relations(lost))


def _restore_outgoing(draft: Draft, name: str, version: Entry) -> None:
    """A relation that went only because its target was deleted returns if that target is back."""
    view, entity = draft.view, draft.get(name)
    settled: set[Relation] = set()
    touches = view.history.log(name)
    for entry in (entry for entry in touches if not view.history.is_deeper(entry, version)):
        earlier, later = view.snapshot(entry.parent), view.snapshot(entry.commit)
        old, new = earlier.get(name), later.get(name)
        if not (entity and old and new):
            break
        for relation in set(old.relations) - set(new.relations) - settled:
            settled.add(relation)
            if real(earlier.get(relation.target)) and not later.get(relation.target) and draft.get(relation.target):
                draft.put(entity := entity.with_relations([relation]))


def _leave_out_what_changed_back(draft: Draft, entry: Entry, before: Entities, after: Entities) -> None:
    """An item that was changed and then changed back looks untouched to the merge, but it is later work."""

    def changed_back(name: str, item: int) -> bool:
        undone: set[str] = set()
        for later in draft.view.history.item_log(name, item, entry):
            if later.commit in undone:
                undone.remove(later.commit)
            elif later.message.reverts:
                undone.update(later.message.reverts)
            else:
                return True
        return bool(undone)

    for name in sorted(before.keys() | after.keys()):
        was, became, now = (items.items(e) for e in (before.get(name), after.get(name), draft.load(name)))
        kept = {
            item
            for item in was | became
            if was.get(item) != became.get(item) == now.get(item) and changed_back(name, item)
        }
        for side in (before, after):
            if items.EXISTENCE in kept:
                side.pop(name, None)
            elif kept and (entity := side.get(name)):
                facts = tuple(fact for fact in entity.facts if items.fact_key(fact.text) not in kept)
                relations = tuple(r for r in entity.relations if items.relation_key(r) not in kept)
                side[name] = replace(entity, facts=facts, relations=relations)
        if kept:
            draft.reports.append(Report(name, "later commits changed the same things, which stay as they are"))


def _report_missing_targets(draft: Draft, returning: Iterable[Entity], leaving: Iterable[str]) -> None:
    """Relations to a missing entity are kept, so that they are whole again if it is restored."""
    graph = draft.view.graph
    edges = {(edge.source, edge.target) for edge in graph.edges_to(leaving)}
    for entity in returning:
        present = draft.view.present.get(entity.name)
        edges.update((entity.name, r.target) for r in set(entity.relations) - set(present.relations if present else ()))
    sources: dict[str, list[str]] = {}
    for source, target in sorted(edges):
        holder = draft.load(source)
        dangling = holder and not draft.get(target) and any(r.target == target for r in holder.relations)
        if dangling and draft.view.history.log(target, 1):
            sources.setdefault(target, []).append(source)
    for target, names in sources.items():
        decision = f"it is deleted, yet {quote_all(names, 5)} relates to it; `gitmem restore` can bring it back"
        draft.reports.append(Report(target, decision))

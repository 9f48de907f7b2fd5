"""Taking changes back. Each is a new commit, so history only grows and an undo can be undone."""

from dataclasses import replace

from gitmem.errors import NotFound
from gitmem.index.history import Entry
from gitmem.index.view import View
from gitmem.memory.graph import missing
from gitmem.model.entity import Entity, placeholder, real
from gitmem.model.merge import Report
from gitmem.model.text import count, quote, shorten
from gitmem.store.draft import Draft
from gitmem.store.scope import Outcome, Scope, Write


def revert(scope: Scope, how: Write, revision: str) -> Outcome[Entry]:
    """Undo one commit and keep everything done since. A merge is undone against its first parent."""
    # Resolved once: committing a hand edit on the way would move HEAD.
    entry = scope.read(lambda view: view.history.resolve(revision))

    def change(draft: Draft) -> Entry:
        view = draft.view
        before, after = view.changes(entry.parent, entry.commit)
        # A relation's target may have been renamed since. The merge follows that if it sees the target.
        targets = {relation.target for side in (before, after) for e in side.values() for relation in e.relations}
        then = view.snapshot(entry.commit)
        for name in targets - before.keys() - after.keys():
            if view.graph.renamed_from(name) and (target := then.get(name)):
                before[name] = after[name] = target
        draft.merge(after, before, prefer_ours=True)
        for name in after.keys() - before.keys():
            _report_orphaned_relations(draft, name)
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


def _report_orphaned_relations(draft: Draft, name: str) -> None:
    if draft.get(name) is None:
        sources = (draft.load(source) for source in {edge.source for edge in draft.view.graph.edges_to([name])})
        if left := sum(relation.target == name for source in sources if source for relation in source.relations):
            draft.reports.append(Report(name, f"it is gone, but is still the target of {count(left, 'relation')}"))

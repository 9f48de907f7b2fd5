"""Taking commits back while all later work stays. Each undo is a new commit, so it can be undone too."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from gitmem.errors import BadInput, NotFound
from gitmem.git.refs import branch
from gitmem.index.history import Entry, Selection
from gitmem.index.view import View
from gitmem.model import items
from gitmem.model.entity import Entities, Entity, real
from gitmem.model.merge import Report, pair
from gitmem.model.text import count, quote, quote_all, shorten
from gitmem.store.draft import Draft
from gitmem.store.scope import Outcome, Scope, Write

Reverted = Outcome[list[Entry]]


def revert(scope: Scope, how: Write, revision: str, entity: str | None = None) -> Reverted:
    """Undo one commit, or its change to one entity. A merge is undone against its first parent."""
    # Resolved once: committing a hand edit on the way would move HEAD.
    entry = scope.read(lambda view: view.resolve(revision))
    return _revert(scope, how, [entry], f'Revert "{shorten(entry.message.subject, 100)}"', entity)


def revert_run(scope: Scope, how: Write, run: str, entity: str | None = None) -> Reverted:
    """Undo all that one connection or command wrote to the scope, in one commit."""
    entries = run_commits(scope, run)
    subject = f"Revert run {entries[0].message.run} ({count(len(entries), 'commit')})"
    return _revert(scope, how, entries, subject, entity)


def run_commits(scope: Scope, run: str) -> list[Entry]:
    """Newest first. `run` may be a prefix of four characters or more."""
    selection = Selection(run=run.strip().lower())
    found = scope.read(lambda view: list(view.history.select(selection))) if len(run.strip()) >= 4 else []
    entries = [entry for entry in found if entry.message.op != "init"]
    runs = sorted({entry.message.run or "" for entry in entries})
    if not runs:
        raise NotFound(f"This scope has no run {quote(run)}.", "The log gives each commit's run.")
    if len(runs) > 1:
        raise BadInput(f"{quote(run)} could be any of the runs {quote_all(runs)}.", "Give more of its id.")
    return entries


def undo(scope: Scope, how: Write) -> Reverted:
    """Revert the latest change made on this machine that is still in force. Repeated, it walks further back."""

    def change(draft: Draft) -> list[Entry]:
        made_here = scope.store.repo.refs.commits_made_here(branch(scope.name))
        for entry in _in_force(draft.view, made_here):
            draft.reports.clear()
            _take_back(draft, [entry])
            if draft.is_changed:
                draft.subject, draft.reverts = f'Undo "{shorten(entry.message.subject, 100)}"', [entry.commit]
                return [entry]
        draft.reports.clear()
        return []

    return scope.write("undo", how, change)


def report_missing_targets(draft: Draft) -> None:
    """Relations to a missing entity are kept, so that they are whole again if it is restored."""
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
        draft.reports.append(Report(target, decision))


def _revert(scope: Scope, how: Write, entries: list[Entry], subject: str, entity: str | None) -> Reverted:
    def change(draft: Draft) -> list[Entry]:
        chosen = entries
        if entity is not None:
            touching = {entry.commit for entry in draft.view.history.select(Selection(name=entity))}
            if not (chosen := [entry for entry in entries if entry.commit in touching]):
                changed = sorted({name for entry in entries for name in draft.view.history.touched(entry)})
                raise NotFound(
                    f"That did not change {quote(entity)}.", f"It changed {quote_all(changed) or 'nothing'}."
                )
        _take_back(draft, chosen, entity)
        draft.subject = subject if entity is None else f"{subject} for {shorten(entity)}"
        draft.reverts = [entry.commit for entry in chosen]
        return chosen

    return scope.write("revert", how, change)


def _in_force(view: View, made_here: Collection[str]) -> Iterator[Entry]:
    """This machine's commits that nothing has reverted, newest first, leaving out earlier undos."""
    undone: set[str] = set()
    for entry in view.history.select(Selection()):
        if entry.commit in undone:
            continue
        if entry.commit in made_here and entry.message.op != "undo":
            yield entry
        else:
            undone.update(entry.message.reverts)


def _take_back(draft: Draft, entries: Sequence[Entry], entity: str | None = None) -> None:
    """One merge for each commit, newest first."""
    view, together = draft.view, {entry.commit for entry in entries}
    for entry in entries:
        before, after = view.changes(entry.parent, entry.commit)
        if entity is not None:
            _narrow(before, after, view.history.names_of(entity).keys())
        _leave_out_what_changed_back(draft, entry, together, before, after)
        # A relation's target may have been renamed since. The merge follows that if it sees the target.
        targets = {relation.target for side in (before, after) for e in side.values() for relation in e.relations}
        then = view.snapshot(entry.commit)
        for name in targets - before.keys() - after.keys():
            if view.graph.renamed_from(name) and (target := then.get(name)):
                before[name] = after[name] = target
        draft.merge(after, before, prefer_ours=True)
    report_missing_targets(draft)
    draft.reports[:] = dict.fromkeys(draft.reports)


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


def _leave_out_what_changed_back(
    draft: Draft, entry: Entry, together: Collection[str], before: Entities, after: Entities
) -> None:
    """An item that was changed and then changed back looks untouched to the merge, but it is later work."""

    def changed_back(name: str, item: int) -> bool:
        later = {other.commit: other for other in draft.view.history.item_log(name, item, entry)}
        while later:
            newest = later.pop(next(iter(later)))
            # A revert and what it reverted cancel out.
            cancelled = [commit for commit in newest.message.reverts if later.pop(commit, None)]
            if not cancelled and newest.commit not in together:
                return True
        return False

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

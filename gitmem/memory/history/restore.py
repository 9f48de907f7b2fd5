"""Setting an entity, or a whole scope, back to what it was. This is a new commit, so history only grows."""

from dataclasses import replace

from gitmem.cache.view import View
from gitmem.errors import NotFound
from gitmem.memory.history.lives import find_life, label_of, life_of
from gitmem.memory.history.reversal import lead_back, led_to, report_missing_targets
from gitmem.model.entity import Entity, Relation, placeholder, real
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.identity.ids import name_apart
from gitmem.model.merge.decisions import MergeDecision, kept_apart
from gitmem.model.merge.following import named
from gitmem.model.merge.redirection import Redirection, resolver
from gitmem.model.search.words import plain_terms
from gitmem.model.text import fold, quote, shorten
from gitmem.store.scope import Scope, reads
from gitmem.store.write.draft import Draft
from gitmem.store.write.options import Outcome, WriteOptions

_MOST_WORDS = 12


def restore_one(scope: Scope, options: WriteOptions, name: str, revision: str | None = None) -> Outcome[LogEntry]:
    """Set one entity to an earlier version. A deleted one comes back with the relations that led to it."""
    entry = scope.read(lambda view: _previous(view, name) if revision is None else view.resolve(revision))

    def change(draft: Draft) -> LogEntry:
        view, then = draft.view, draft.view.snapshot(entry.commit)
        life = find_life(view, name)
        version = real(view.identities.holder(then, life.ids)) or real(then.get(name))
        if version is None:
            raise NotFound(
                f"There was no entity {quote(name)} at {entry.commit[:8]}",
                "Name no revision for its last version, or find one in the entity's log.",
            )
        if (present := real(draft.holder(version))) and present.ids[0] not in version.ids:
            draft.put(replace(present, ids=tuple(one for one in present.ids if one not in version.ids)))
            present = None  # it comes back beside the entity that it was merged into
        if present:
            formerly = version.formerly if version.name == present.name else present.formerly
            back = replace(version, name=present.name, path=present.path, formerly=formerly, ids=present.ids)
        else:
            back = _revived(draft, version, life.entity.name if life.ids[0] == version.ids[0] else version.name)
        draft.put(back)
        draft.put(_with_todays_names(draft, back, entry.commit))
        if not present:
            _restore_incoming(draft, back.name, version, entry.commit, view.tip)
            _restore_outgoing(draft, back, entry)
        _restore_later_incoming(draft, back.name, version, entry)
        lead_back(draft)
        report_missing_targets(draft)
        draft.subject = f"Restore {shorten(back.name)} from {entry.commit[:8]}"
        return entry

    return scope.write("restore", options, change)


def restore_all(scope: Scope, options: WriteOptions, revision: str) -> Outcome[LogEntry]:
    entry = scope.read(lambda view: view.resolve(revision))

    def change(draft: Draft) -> LogEntry:
        now, then = draft.view.changes(draft.view.tip, entry.commit)
        for name in now:
            draft.remove(name)
        for entity in then.values():
            draft.put(entity)
        draft.subject = f"Restore everything from {entry.commit[:8]}"
        return entry

    return scope.write("restore", options, change)


@reads
def list_deleted(view: View, most: int | None = None, text: str = "") -> list[tuple[str, LogEntry]]:
    """List the entities that can come back, each by its `label_of` and with the commit that deleted it, newest first.

    With a `text`, list those that ever had most of its words in their name or their content. One of that very name
    comes first.
    """
    found: dict[str, LogEntry] = {}
    matching = view.history.lives.deleted([*plain_terms(text)][:_MOST_WORDS] or text.split()[:_MOST_WORDS])
    so_called = view.history.lives.called(text) if text else set()
    for own in sorted(matching, key=lambda own: own not in so_called):
        if len(found) == most:
            break
        if (life := life_of(view, own)) and life.deletion:
            found.setdefault(label_of(view, life), life.deletion)
    return sorted(found.items(), key=lambda item: (not _is_label_of(item[0], text), -item[1].depth, item[0]))


def _is_label_of(label: str, name: str) -> bool:
    return bool(name) and fold(name) in (fold(label), fold(label.rpartition("@")[0]))


def _previous(view: View, name: str) -> LogEntry:
    """Return the last commit at which the entity existed and did not hold what it holds now."""

    def content(entity: Entity | None) -> Entity | None:
        return replace(entity, name="", path="", formerly=()) if entity and not entity.placeholder else None

    life = find_life(view, name)
    if (life.deletion or life.host) and real(life.entity):
        return view.resolve(life.commit)
    if not life.is_called(name):
        hint = "Restore that, or revert the commit that renamed it."
        raise NotFound(f"{quote(name)} is now {quote(life.entity.name)}.", hint)
    now = content(life.entity)
    for entry in view.history.select(life.ids):
        if entry.parent and content(view.identities.holder(view.snapshot(entry.parent), life.ids)) not in (None, now):
            return view.resolve(entry.parent)
    raise NotFound(f"{quote(name)} has no earlier version.", "A revert undoes the commit that created it.")


def _revived(draft: Draft, version: Entity, name: str) -> Entity:
    """Return a deleted entity under its last name, or apart from another that has that now."""
    if draft.get(name):
        taken, name = name, name_apart(version, name)
        draft.decisions.append(MergeDecision(name, kept_apart(taken)))
    return named(version, name).with_relations(draft.new(name).relations)


def _with_todays_names(draft: Draft, entity: Entity, commit: str) -> Entity:
    """Point the links and relations of an old version at the entities that they meant, whatever those are called."""
    then, moves = led_to(draft.view.snapshot(commit), [entity]), []
    for old in then.values():
        now = real(draft.holder(old)) or (named(old, name_apart(old, old.name)) if draft.get(old.name) else old)
        if now.name != old.name:
            moves.append((old, now))
    return Redirection(moves, resolver(then.values())).entity(entity)


def _restore_incoming(draft: Draft, name: str, version: Entity, since: str | None, until: str | None) -> None:
    """Bring back the relations that led to this version of the entity, from the sources that changed in between."""
    for source in draft.view.changes(since, until)[0].values():
        lost = [Relation(kind, name) for kind, target in source.relations if target == version.name]
        absent = placeholder(source.name) if source.placeholder else None
        if lost and source.name != version.name and (holder := draft.holder(source) or absent):
            draft.put(holder.with_relations(lost))


def _restore_later_incoming(draft: Draft, name: str, version: Entity, entry: LogEntry) -> None:
    """Bring back the relations that went with the entity's first deletion after this commit, if there was one."""
    view = draft.view
    deletions = (view.resolve(commit) for commit, _ in view.history.lives.steps(version.ids, are_deletions=True))
    if later := [one for one in deletions if one.depth > entry.depth]:
        first = later[-1]
        if last := view.identities.holder(view.snapshot(first.parent), version.ids):
            _restore_incoming(draft, name, last, first.parent, first.commit)


def _restore_outgoing(draft: Draft, entity: Entity, version: LogEntry) -> None:
    """Bring back each relation that went only because its target was deleted, if that target is back."""
    view, settled = draft.view, set[Relation]()
    for entry in (entry for entry in view.history.select(entity.ids) if entry.depth <= version.depth):
        earlier, later = view.snapshot(entry.parent), view.snapshot(entry.commit)
        old, new = (view.identities.holder(snapshot, entity.ids) for snapshot in (earlier, later))
        if not (old and new):
            break
        for relation in sorted(set(old.relations) - set(new.relations) - settled):
            settled.add(relation)
            target = real(earlier.get(relation.target))
            if target and not view.identities.holder(later, target.ids) and (back := real(draft.holder(target))):
                draft.put((draft.get(entity.name) or entity).with_relations([Relation(relation.type, back.name)]))

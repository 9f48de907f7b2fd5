"""Setting an entity, or a whole scope, back to what it was. This is a new commit, so history only grows."""

from dataclasses import replace

from gitmem.cache.view import View
from gitmem.errors import NotFound
from gitmem.memory.graph import require_history
from gitmem.memory.history.reversal import Lineage, report_missing_targets
from gitmem.model.entity import Entity, Relation, placeholder, real
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.search.words import plain_terms
from gitmem.model.text import quote, shorten
from gitmem.store.scope import Scope, reads
from gitmem.store.write.draft import Draft
from gitmem.store.write.options import Outcome, WriteOptions

_MOST_WORDS = 12


def restore_one(scope: Scope, options: WriteOptions, name: str, revision: str | None = None) -> Outcome[LogEntry]:
    """Set one entity to an earlier version. A deleted one comes back with the relations that led to it."""
    entry = scope.read(lambda view: _previous(view, name) if revision is None else view.resolve(revision))

    def change(draft: Draft) -> LogEntry:
        version = _version(draft.view, name, entry.commit)
        if version is None:
            raise NotFound(
                f"There was no entity {quote(name)} at {entry.commit[:8]}",
                "Name no revision for its last version, or find one in the entity's log.",
            )
        present = draft.load(name)
        original = version.name
        version = Lineage(draft).updated(version, entry, present)
        if present and not present.placeholder:
            formerly = version.formerly if version.name == name else present.formerly
            draft.put(replace(version, name=name, path=present.path, formerly=formerly))
        else:
            revived = version if version.name == name else replace(version, name=name, path="")
            draft.put(revived.with_relations(present.relations if present else ()))
            _restore_incoming(draft, name, original, entry, draft.view.tip)
            _restore_outgoing(draft, name, entry)
        if deletion := _deletion(draft.view, original, entry):
            _restore_incoming(draft, name, *deletion)
        report_missing_targets(draft)
        draft.subject = f"Restore {shorten(name)} from {entry.commit[:8]}"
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
    """List the entities that can come back, each with the commit that deleted it, newest first.

    With a `text`, list those that ever had most of its words in their name or their content.
    """
    found: list[tuple[str, LogEntry]] = []
    for name in view.history.vanished([*plain_terms(text)][:_MOST_WORDS] or text.split()[:_MOST_WORDS]):
        if len(found) == most:
            break
        last = next((e for e in view.history.log(name) if real(view.snapshot(e.parent).get(name))), None)
        if last and not _is_renamed(view, name, last):
            found.append((name, last))
    return sorted(found, key=lambda item: (-item[1].depth, item[0]))


def _is_renamed(view: View, name: str, entry: LogEntry) -> bool:
    return any(rename.old == name for rename in view.history.renames_in(entry))


def _version(view: View, name: str, commit: str) -> Entity | None:
    """Return the entity as it was at a commit, under whichever of its names it had then."""
    snapshot, entry = view.snapshot(commit), view.resolve(commit)
    names = sorted(view.history.names_of(name).items(), key=lambda item: -item[1])
    versions = [entity for old, until in names if entry.depth < until and (entity := real(snapshot.get(old)))]
    # An entity that has had this name is taken only if none of that time has it now.
    return min(versions, key=lambda entity: view.name_now(entity.name, entry) != name, default=None)


def _previous(view: View, name: str) -> LogEntry:
    """Return the last commit at which the entity existed and did not hold what it holds now."""

    def held(entity: Entity | None) -> Entity | None:
        return entity and replace(entity, name="", path="", formerly=())

    require_history(view, name)
    present = held(real(view.present.get(name)))
    for entry in view.history.select(name=name):
        if entry.parent and held(_version(view, name, entry.parent)) not in (None, present):
            return view.resolve(entry.parent)
    raise NotFound(f"{quote(name)} has no earlier version.", "A revert undoes the commit that created it.")


def _deletion(view: View, name: str, version: LogEntry) -> tuple[str, LogEntry, str] | None:
    """Find where this version's entity was first deleted: its name then, the commit before, and the commit."""
    names = {name, *(rename.new for rename in view.renames_since(name, version))}
    later = ((one, entry) for one in names for entry in view.history.log(one) if entry.depth > version.depth)
    for one, entry in sorted(later, key=lambda item: (item[1].depth, item[0])):
        if entry.parent and real(view.snapshot(entry.parent).get(one)) and not view.snapshot(entry.commit).get(one):
            before = view.resolve(entry.parent)
            if not _is_renamed(view, one, entry) and view.name_now(one, before) == view.name_now(name, version):
                return one, before, entry.commit
    return None


def _restore_incoming(draft: Draft, name: str, known_as: str, version: LogEntry, until: str | None) -> None:
    """Bring back the relations that led to the entity at `version`, from the sources that changed by `until`."""
    for source in draft.view.changes(version.commit, until)[0].values():
        lost = [Relation(kind, name) for kind, target in source.relations if target == known_as]
        if lost and source.name != known_as:
            holder: Entity | None = draft.load(Lineage(draft).name(source.name, version))
            if holder is None and source.placeholder:
                holder = placeholder(source.name)
            if holder:
                draft.put(holder.with_relations(lost))


def _restore_outgoing(draft: Draft, name: str, version: LogEntry) -> None:
    """Bring back each relation that went only because its target was deleted, if that target is back."""
    view, entity = draft.view, draft.get(name)
    settled: set[Relation] = set()
    for entry in (entry for entry in view.history.log(name) if entry.depth <= version.depth):
        earlier, later = view.snapshot(entry.parent), view.snapshot(entry.commit)
        old, new = earlier.get(name), later.get(name)
        if not (entity and old and new):
            break
        for relation in set(old.relations) - set(new.relations) - settled:
            settled.add(relation)
            if real(earlier.get(relation.target)) and not later.get(relation.target) and draft.get(relation.target):
                draft.put(entity := entity.with_relations([relation]))

"""Bringing another tool's memory into the store."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from gitmem.errors import BadInput, GitmemError, Refused
from gitmem.formats.contents import Part, Problem
from gitmem.memory.facts import is_ruled_out, own_name
from gitmem.memory.purge.records import note_memory_file
from gitmem.memory.transfer import import_records
from gitmem.memory.transfer.note_merge import RETYPED, NoteMerge
from gitmem.memory.transfer.purged import PurgeScreen
from gitmem.memory.transfer.removed import without_removed
from gitmem.memory.transfer.routing import Routing, guarded, has_imported, targets
from gitmem.memory.transfer.screening import leave_out_unwanted
from gitmem.memory.transfer.sources import Source, label_of, read_path
from gitmem.model.entity import UNKNOWN_TYPE, Entity, Fact
from gitmem.model.facts import FACT_TYPE
from gitmem.model.history.changes import Change, lines_of
from gitmem.model.identity.ids import derived_id
from gitmem.model.markdown import entity_file
from gitmem.model.merge.combining import combine, has_note, keeps_own_fields
from gitmem.model.merge.outline import name_hash
from gitmem.model.text import count, nfc, quote, quote_all, shorten
from gitmem.store.scope import Scope
from gitmem.store.settings import DEFAULT_SCOPE
from gitmem.store.state import StateFile
from gitmem.store.store import Store
from gitmem.store.write.draft import Draft
from gitmem.store.write.options import Outcome, WriteOptions

_STAND_INS = "stand-ins"

# For each scope that was written to, the outcome, with remarks on what was not taken over.
Imported = list[tuple[Scope, Outcome[list[str]]]]


def import_source(
    store: Store,
    scope: Scope,
    options: WriteOptions,
    source: Source,
    *,
    strict: bool = False,
    is_followed: bool = False,
    redoes: bool = True,
    whole: Source | None = None,
    routing: Routing | None = None,
) -> Imported:
    """Merge notes against what they held last time, or add what the store lacks of a memory file.

    That is one commit a scope. A fact that names a scope goes there, as far as `routing` allows, and the rest to
    `scope`. A source that `is_followed` stays in use, so its attachments stay with it. `redoes` is as for `NoteMerge`.
    If the source is only what is new in a memory file, `whole` is all of that.
    """
    routing = routing or Routing()
    left_out = guarded(store, scope.name, source, routing)
    for name, reason in left_out.items():
        cause = f"it {reason}, so the facts for it were left out. `gitmem import PATH --yes` takes them"
        source.contents.problems.append(Problem(quote(name), cause, "scope"))
    leave_out_unwanted(source.contents, store.is_guarded)
    if strict and source.contents.problems:
        problems = "".join(f"\n  {problem}" for problem in source.contents.problems)
        raise BadInput(f"Nothing was imported from {quote(source.name)}:{problems}", "Mend it, or leave out --strict.")
    if source.is_notes:
        outcome = _merge_notes(store, scope, options, source, redoes=redoes, is_followed=is_followed)
        if source.is_folder and not is_followed:
            _take_over(store, scope, source, outcome, options.dry_run)
        elif attachments := source.contents.parts[None].attachments:
            outcome.value.append(f"Left where they are, as they are not Markdown: {quote_all(list(attachments), 5)}")
        return [(scope, outcome)]
    imported = []
    for name, parts in targets(store, scope.name, source, routing).items():
        if name not in left_out:
            target = store.scope(name)
            outcome = _add_parts(store, target, options, source, parts, whole=whole, is_followed=is_followed)
            if others := [named for named in parts if named is not None and nfc(named) != name]:
                why = "as you have named that" if routing.into_one_scope else "as that cannot be a scope's name here"
                outcome.value.insert(0, f"The facts for {quote_all(others)} are in {quote(name)}, {why}.")
            imported.append((target, outcome))
    return imported


def import_once(store: Store, scope: Scope, options: WriteOptions, path: Path) -> tuple[Source, Imported] | None:
    """Take over another server's file at first start. Return None if the scope has taken the file before.

    The record of that is in the scope's history, so what was deleted since stays deleted on every machine.
    """
    source = read_path(store, path)
    if list(source.contents.parts) != [None]:
        raise Refused(f"{path} was not imported, as it names scopes of its own.", "Use `gitmem import` for it.")
    part = source.contents.parts[None]
    digest = part.digest()
    leave_out_unwanted(source.contents, store.is_guarded)
    if not _is_due(scope, digest, path):
        return None  # as at every later start, which so takes no lock

    with _locked(store, options):  # another server may have been first
        if not _is_due(scope, digest, path):
            return None
        deleted = scope.read(
            lambda view: {name for name in part.entities if not view.present.get(name) and view.history.log(name, 1)}
        )
        part.entities = {
            name: replace(entity, relations=tuple(r for r in entity.relations if r.target not in deleted))
            for name, entity in part.entities.items()
            if name not in deleted
        }
        if source.is_notes:
            outcome = _merge_notes(store, scope, options, source, is_first_start=True)
            if source.is_folder:
                _take_over(store, scope, source, outcome)
        else:
            outcome = _add_parts(store, scope, options, source, [None], is_first_start=True)
    if deleted:
        outcome.value.insert(0, f"Left out, as they were deleted here: {quote_all(sorted(deleted))}")
    return (source, [(scope, outcome)]) if outcome.commit else None


def is_served_from_main(store: Store, path: Path, project: str) -> bool:
    """Say whether main had taken a project's memory file when a server first stood in for it there.

    The answer is kept, so that the server's scope stays the same whatever becomes of the file.
    """
    key = f"{project} {name_hash(path.name)}"
    if (answer := StateFile(store.repo, _STAND_INS).read().get(key)) is None:
        main, answer = store.scope(DEFAULT_SCOPE), False
        if imported := main.tip and main.read(lambda view: view.present.manifest().imported):
            with suppress(GitmemError):  # a file that is missing may be a new project's
                answer = any(part.digest() in imported for part in read_path(store, path).contents.parts.values())
        with suppress(GitmemError), store.edit_state(_STAND_INS) as state:  # the store may be read-only
            state[key] = answer
    return bool(answer)


def withdraw_notes(store: Store, scope: Scope, options: WriteOptions, source: Source) -> None:
    """Take out of a scope what a source's notes have brought. What was written there stays."""
    if scope.tip and source.is_notes and not scope.is_deleted:
        emptied = replace(source, contents=replace(source.contents, parts={None: Part()}))
        _merge_notes(store, scope, options, emptied, redoes=False, is_followed=True)


def tally(changes: list[Change]) -> str:
    """Count what an import has added, and the entities in which it has changed or removed something."""
    altered = (change for change in changes if change.before and change.after)
    changed = sum(bool(one.takes_away or one.lines_added or one.facts_changed or one.fields) for one in altered)
    removed = sum(change.status == "deleted" for change in changes)
    others = [
        f"{count(number, 'entity')} {what}" for number, what in ((changed, "changed"), (removed, "removed")) if number
    ]
    added = "{}, {} and {}".format(
        count(sum(change.status == "created" for change in changes), "entity"),
        count(sum(len(change.facts_added) for change in changes), "observation"),
        count(sum(len(change.relations_added) for change in changes), "relation"),
    )
    return f"{added}, with {' and '.join(others)}," if others else added


def lost(changes: list[Change]) -> list[tuple[str, str]]:
    """List each line, fact and relation that an import has taken out, with its entity's name. A moved line is none."""
    if not any(change.before or change.relations_removed for change in changes):
        return []  # as after a first import
    signed = [(change.name, sign, text.removeprefix("note: ")) for change in changes for sign, text in lines_of(change)]
    added = {text for _, sign, text in signed if sign == "+"}
    return [(name, text) for name, sign, text in signed if sign == "-" and text.strip() and text not in added]


@contextmanager
def _locked(store: Store, options: WriteOptions) -> Iterator[None]:
    """Hold the store's lock, unless it is a dry run."""
    lock = nullcontext() if options.dry_run else store.locked(purpose=f"import by {options.actor.client}")
    with store.in_use(), lock:
        yield


def _add_parts(
    store: Store,
    scope: Scope,
    options: WriteOptions,
    source: Source,
    names: list[str | None],
    *,
    whole: Source | None = None,
    is_first_start: bool = False,
    is_followed: bool = False,
) -> Outcome[list[str]]:
    """Commit what the scope lacks of the parts of a memory file that have these names."""
    whole_parts = (whole or source).contents.parts
    digest = whole_parts[names[0]].digest()

    def change(draft: Draft) -> list[str]:
        wanted, remarks = parts, list[str]()
        if is_known or digest in draft.view.present.manifest().imported:
            wanted, remarks = without_removed(draft.view, parts)
        remarks += [remark for part in wanted for remark in _add(draft, part, digest)]
        _add_loose(draft, {fact.text: fact for part in wanted for fact in part.loose}.values(), digest)
        if is_first_start or (draft.is_changed and not is_followed):
            draft.note_import(digest)
        draft.subject = f"Import {shorten(screen.name(source.name))}"
        return screen.remarks + remarks

    with _locked(store, options):
        screen = PurgeScreen(store, scope, source)
        parts = [screen.part(source.contents.parts[name], whole_parts[name]) for name in names]
        is_known = has_imported(store, scope.name, source)
        outcome = scope.write("import", options, change)
        if not options.dry_run:
            note_memory_file(store, scope.name, screen.paths())
    return outcome


def _merge_notes(
    store: Store,
    scope: Scope,
    options: WriteOptions,
    source: Source,
    *,
    redoes: bool = True,
    is_first_start: bool = False,
    is_followed: bool = False,
) -> Outcome[list[str]]:
    """Commit the merge, and then record what the files hold. If that record is lost, the same merge changes nothing."""
    merges: list[NoteMerge] = []

    def change(draft: Draft) -> list[str]:
        merges.append(NoteMerge(draft, source, records, redoes))
        remarks = screen.remarks + merges[-1].run()
        if is_first_start or (source.is_folder and not is_followed and draft.is_changed):
            draft.note_import(source.contents.parts[None].digest())
        draft.subject = f"Import {shorten(source.name)}"
        return remarks

    with _locked(store, options):
        screen = PurgeScreen(store, scope, source)
        contents = replace(source.contents, parts={None: screen.part(source.contents.parts[None])})
        source = replace(source, name=screen.name(source.name), contents=contents, label=screen.name(label_of(source)))
        records = import_records.load(store, scope)
        outcome = scope.write("import", options, change)
        if not options.dry_run:
            import_records.save(scope, merges[-1].records)
    return outcome


def _take_over(store: Store, scope: Scope, source: Source, outcome: Outcome[list[str]], dry_run: bool = False) -> None:
    """After a folder's import, copy its attachments and switch the notes toolset on."""
    screen = PurgeScreen(store, scope, source)
    attachments = screen.attachments(source.contents.parts[None].attachments)
    outcome.value.extend(screen.remarks)
    if dry_run and attachments:
        outcome.value.append(f"{count(len(attachments), 'attachment')} would be copied but not tracked.")
    if scope.tip and not dry_run:
        records = import_records.load(store, scope)
        record = records.sources[import_records.key_of(records.known_as(source))]
        attachments = {
            f"{record.folder}/{path}" if record.is_apart else path: file for path, file in attachments.items()
        }
        clashes = scope.add_untracked(attachments)
        if clashes:
            outcome.value.append(f"Not copied, as a different file has the place: {quote_all(clashes)}")
        if copied := len(attachments) - len(clashes):
            outcome.value.append(f"{count(copied, 'attachment')} copied but not tracked: no history, and never pushed.")
        with store.locked():
            if store.settings.add_notes_toolset():
                outcome.value.append("Servers that offer the default tools now offer the notes toolset too.")


def _is_due(scope: Scope, digest: str, path: Path) -> bool:
    """Say whether the scope has imported nothing yet. Refuse if it has imported only other files."""
    imported = scope.read(lambda view: view.present.manifest().imported)
    if imported and digest not in imported:
        raise Refused(
            f"{path} was not imported: the scope {quote(scope.name)} has already taken a different file, "
            "or this one before it changed.",
            "Give it a scope of its own with --scope, or merge it in with `gitmem import`.",
        )
    return not imported


def _add(draft: Draft, part: Part, digest: str) -> list[str]:
    """Add the part's entities to the draft, and return remarks on what was not taken over.

    Ids come from the file's `digest`, so that two machines which import it have the same entities.
    """
    retyped = []
    for entity in part.entities.values():
        entity = entity if entity.placeholder else replace(entity, ids=(derived_id(digest, entity.name),))
        present = draft.load(entity.name)
        if present and _are_different_notes(present, entity):
            entity = entity_file.with_free_name(entity, entity.name.__eq__)
            present = draft.load(entity.name)
        if present is None:
            draft.put(entity)
        elif present.placeholder and not entity.placeholder:
            draft.put(replace(entity, relations=present.relations).with_relations(entity.relations))
        else:
            draft.put(combine(present, entity))
            if keeps_own_fields(present, entity, UNKNOWN_TYPE):
                retyped.append(entity.name)
    return [f"{RETYPED}: {quote_all(retyped)}"] if retyped else []


def _add_loose(draft: Draft, facts: Iterable[Fact], digest: str) -> None:
    """Give each fact that names no entity one of its own, unless the scope knows it."""
    for fact in facts:
        twins = draft.view.search.alike(fact.text)
        if not any(is_ruled_out(twin) or (twin.text == fact.text and not twin.name_terms) for twin in twins):
            name = own_name(draft, fact.text)
            draft.put(Entity(name, FACT_TYPE, facts=(fact,), ids=(derived_id(digest, name),)))


def _are_different_notes(present: Entity, incoming: Entity) -> bool:
    """Say whether two notes share only their name, as each folder's index does."""
    return bool(present.note) and incoming.path not in ("", present.path) and not has_note(present, incoming)

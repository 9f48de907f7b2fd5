"""Bringing another tool's memory into the store. The source is only ever read."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from gitmem.errors import BadInput, Refused
from gitmem.formats import known
from gitmem.formats.contents import Contents, Part, Problem
from gitmem.formats.source import Input, read_bounded
from gitmem.memory.facts import is_ruled_out, own_name
from gitmem.model import credentials, guard
from gitmem.model.entity import UNKNOWN_TYPE, Entity
from gitmem.model.facts import FACT_TYPE
from gitmem.model.history.changes import Change
from gitmem.model.manifest import Manifest
from gitmem.model.markdown import entity_file
from gitmem.model.merge.combining import combine, has_note
from gitmem.model.paths import check_ref_name
from gitmem.model.text import count, nfc, quote, quote_all, shorten
from gitmem.store.scope import Scope
from gitmem.store.settings import toolsets
from gitmem.store.store import Store
from gitmem.store.write.draft import Draft
from gitmem.store.write.options import Outcome, WriteOptions

# For each scope that was written to, the outcome, with remarks on what was not taken over.
Imported = list[tuple[Scope, Outcome[list[str]]]]


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    contents: Contents
    is_folder: bool = False


def read_path(store: Store, path: Path, encoding: str | None = None) -> Source:
    """Read a memory file, or a folder of notes."""
    try:
        if not path.is_dir():
            with open(path, "rb") as file:
                data = read_bounded(file, path.name)
            return Source(path.name, known.read(Input(path.name, data, encoding, path.resolve())))
        folder, root = path.resolve(), store.root
        if root.is_relative_to(folder) and not any(part.startswith(".") for part in root.relative_to(folder).parts):
            raise Refused(f"{folder} holds the store itself.", "Import a folder outside it, or move the store.")
        return Source(
            folder.name, known.read(Input(folder.name, b"", encoding, folder, store.progress)), is_folder=True
        )
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}", "Give a memory file or a folder of notes.") from error


def parse(data: bytes, name: str, encoding: str | None = None) -> Source:
    return Source(name, known.read(Input(name, data, encoding)))


def import_source(
    store: Store, scope: Scope, options: WriteOptions, source: Source, *, strict: bool = False
) -> Imported:
    """Add what the store lacks, in one commit a scope. A fact that names a scope goes there, the rest to `scope`."""
    _leave_out_credentials(store, source.contents)
    if strict and source.contents.problems:
        problems = "".join(f"\n  {problem}" for problem in source.contents.problems)
        raise BadInput(f"Nothing was imported from {quote(source.name)}:{problems}", "Mend it, or leave out --strict.")
    targets: dict[str, list[Part]] = {}
    remarks: dict[str, list[str]] = {}
    for named, part in source.contents.parts.items():
        name = scope.name if named is None else _usable_scope_name(named, [*store.scopes(), *targets])
        targets.setdefault(name, []).append(part)
        if named is not None and name != nfc(named):
            remarks[name] = [f"{quote(named)} cannot be a scope's name here, so its facts are in {quote(name)}."]

    def write(target: Scope) -> Outcome[list[str]]:
        def change(draft: Draft) -> list[str]:
            said = [remark for part in targets[target.name] for remark in _add(draft, source.name, part)]
            if draft.is_changed:
                draft.note_import(targets[target.name][0].digest())
            return remarks.get(target.name, []) + said

        return _finish(target, source, target.write("import", options, change))

    return [(target, write(target)) for target in map(store.scope, targets)]


def import_once(store: Store, scope: Scope, options: WriteOptions, path: Path) -> tuple[Source, Imported] | None:
    """Take over another server's file at first start. Return None if the scope has taken the file before.

    The record of that is in the scope's history, so what was deleted since stays deleted on every machine.
    """
    source = read_path(store, path)
    if list(source.contents.parts) != [None]:
        raise Refused(f"{path} was not imported, as it names scopes of its own.", "Use `gitmem import` for it.")
    part = source.contents.parts[None]
    digest = part.digest()
    _leave_out_credentials(store, source.contents)
    if not scope.read(lambda view: _is_due(view.present.manifest(), digest, scope, path)):
        return None

    def change(draft: Draft) -> list[str]:
        if not _is_due(draft.view.present.manifest(), digest, scope, path):
            return []
        draft.note_import(digest)
        deleted = {name for name in part.entities if draft.load(name) is None and draft.view.history.log(name, 1)}
        entities = {
            name: replace(entity, relations=tuple(r for r in entity.relations if r.target not in deleted))
            for name, entity in part.entities.items()
            if name not in deleted
        }
        remarks = [f"Left out, as they were deleted here: {quote_all(sorted(deleted))}"] if deleted else []
        return remarks + _add(draft, source.name, replace(part, entities=entities))

    outcome = scope.write("import", options, change)
    return (source, [(scope, _finish(scope, source, outcome))]) if outcome.commit else None


def tally(changes: list[Change]) -> str:
    return "{}, {} and {}".format(
        count(sum(change.status == "created" for change in changes), "entity"),
        count(sum(len(change.facts_added) for change in changes), "observation"),
        count(sum(len(change.relations_added) for change in changes), "relation"),
    )


def _leave_out_credentials(store: Store, contents: Contents) -> None:
    if not store.is_guarded:
        return

    def report(what: str, kinds: Iterable[str]) -> None:
        contents.problems.append(Problem(what, f"left out {' and '.join(kinds)}, with the item that held it", "entity"))

    for part in contents.parts.values():
        part.digest()  # fix it now, so that it stands for the whole file
        for name, entity in list(part.entities.items()):
            rest, kinds = guard.without_credentials(entity)
            if kinds:
                report("of a fact" if entity.type == FACT_TYPE else quote(name), kinds)
            if rest is None:
                del part.entities[name]
            else:
                part.entities[name] = rest
        loose, part.loose = part.loose, []
        for fact in loose:
            if kinds := [credential.kind for credential in credentials.find(f"{fact.text}\0{fact.source}")]:
                report("of a fact", kinds)
            else:
                part.loose.append(fact)


def _finish(scope: Scope, source: Source, outcome: Outcome[list[str]]) -> Outcome[list[str]]:
    """After a folder's import, copy its attachments and switch the notes toolset on."""
    if source.is_folder:
        store, attachments = scope.store, source.contents.parts[None].attachments
        clashes = scope.add_untracked(attachments)
        if clashes:
            outcome.value.append(f"Not copied, as a different file has the place: {quote_all(clashes)}")
        if copied := len(attachments) - len(clashes):
            outcome.value.append(f"{count(copied, 'attachment')} copied but not tracked: no history, and never pushed.")
        with store.locked():
            if "notes" not in (chosen := toolsets(store.settings.get("mcp.tools"))):
                store.settings.set("mcp.tools", ",".join([*chosen, "notes"]))
                outcome.value.append("The notes toolset is now on for this store.")
    return outcome


def _is_due(manifest: Manifest, digest: str, scope: Scope, path: Path) -> bool:
    """Say whether the scope has imported nothing yet. Refuse if it has imported only other files."""
    if manifest.imported and digest not in manifest.imported:
        raise Refused(
            f"{path} was not imported: the scope {quote(scope.name)} has already taken a different file, "
            "or this one before it changed.",
            "Give it a scope of its own with --scope, or merge it in with `gitmem import`.",
        )
    return not manifest.imported


def _usable_scope_name(name: str, existing: list[str]) -> str:
    """Return the name, or a safe form of it with a hash that keeps two similar names apart."""
    try:
        check_ref_name(nfc(name), existing)
    except BadInput:
        stem = "-".join(re.findall(r"[^\W_]+", nfc(name)))[:25] or "scope"
        return f"{stem}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
    return nfc(name)


def _add(draft: Draft, file: str, part: Part) -> list[str]:
    """Add the part to the draft, and return remarks on what was not taken over."""
    retyped = []
    for entity in part.entities.values():
        present = draft.load(entity.name)
        if present and _are_different_notes(present, entity):
            entity = entity_file.giving_way(entity, entity.name.__eq__)
            present = draft.load(entity.name)
        if present is None:
            draft.put(entity)
        elif present.placeholder and not entity.placeholder:
            draft.put(replace(entity, relations=present.relations).with_relations(entity.relations))
        else:
            draft.put(combine(present, entity))
            ours = dict(present.properties)
            differs = any(ours.get(key, lines) != lines for key, lines in entity.properties)
            if differs or (not entity.placeholder and entity.type not in (present.type, UNKNOWN_TYPE)):
                retyped.append(entity.name)
    for fact in part.loose:
        twins = draft.view.search.alike(fact.text)
        if not any(is_ruled_out(twin) or (twin.text == fact.text and not twin.name_terms) for twin in twins):
            draft.put(Entity(own_name(draft, fact.text), FACT_TYPE, facts=(fact,)))
    draft.subject = f"Import {shorten(file)}"
    return [f"These keep the type and properties that they had here: {quote_all(retyped)}"] if retyped else []


def _are_different_notes(present: Entity, incoming: Entity) -> bool:
    """Say whether two notes share only their name, as each folder's index does."""
    return bool(present.note) and incoming.path not in ("", present.path) and not has_note(present, incoming)

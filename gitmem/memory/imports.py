"""Bringing another tool's memory into a scope. The source is only ever read."""

from dataclasses import dataclass, replace
from pathlib import Path

from gitmem.errors import BadInput, Refused
from gitmem.formats import graph
from gitmem.formats.graph import Contents
from gitmem.model.changes import Change
from gitmem.model.entity import Entity
from gitmem.model.manifest import Manifest
from gitmem.model.text import count, quote, quote_all, shorten
from gitmem.store.draft import Draft
from gitmem.store.scope import Outcome, Scope, Write


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    contents: Contents


def read_file(path: Path) -> Source:
    try:
        return parse(path.read_bytes(), path.name)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}", "Give the path of a memory file.") from error


def parse(data: bytes, name: str) -> Source:
    contents = graph.read(data)
    if not contents.entities:
        first = f" ({contents.problems[0]})" if contents.problems else ""
        raise BadInput(
            f"{quote(name)} holds no entity or relation that can be read{first}.",
            'Expected JSON Lines of entities and relations, or one {"entities": [...], "relations": [...]} object.',
        )
    return Source(name, contents)


def import_source(scope: Scope, how: Write, source: Source, *, strict: bool = False) -> Outcome[list[str]]:
    """Add what the scope lacks, in one commit. Returns remarks on what was not taken over."""
    if strict and source.contents.problems:
        problems = "".join(f"\n  {problem}" for problem in source.contents.problems)
        raise BadInput(f"Nothing was imported from {quote(source.name)}:{problems}", "Mend it, or leave out --strict.")
    digest = source.contents.digest()

    def change(draft: Draft) -> list[str]:
        remarks = _add(draft, source, list(source.contents.entities.values()))
        if draft.is_changed:
            draft.note_import(digest)
        return remarks

    return scope.write("import", how, change)


def import_once(scope: Scope, how: Write, path: Path) -> tuple[Source, Outcome[list[str]]] | None:
    """Take over another server's file at first start. None if the scope has taken it before.

    The record of that is in the scope's history, so what was deleted since stays deleted on every machine.
    """
    source = read_file(path)
    digest = source.contents.digest()
    if not scope.read(lambda view: _is_due(view.present.manifest(), digest, scope, path)):
        return None

    def change(draft: Draft) -> list[str]:
        if not _is_due(draft.view.present.manifest(), digest, scope, path):
            return []
        draft.note_import(digest)
        names = {name for name in source.contents.entities if draft.load(name) is None}
        deleted = {name for name in names if draft.view.history.log(name, 1)}
        entities = [
            replace(entity, relations=tuple(r for r in entity.relations if r.target not in deleted))
            for name, entity in source.contents.entities.items()
            if name not in deleted
        ]
        remarks = [f"Left out, as they were deleted here: {quote_all(sorted(deleted))}"] if deleted else []
        return remarks + _add(draft, source, entities)

    outcome = scope.write("import", how, change)
    return (source, outcome) if outcome.commit else None


def tally(changes: list[Change]) -> str:
    return "{}, {} and {}".format(
        count(sum(change.status == "created" for change in changes), "entity"),
        count(sum(len(change.facts_added) for change in changes), "observation"),
        count(sum(len(change.relations_added) for change in changes), "relation"),
    )


def _is_due(manifest: Manifest, digest: str, scope: Scope, path: Path) -> bool:
    if manifest.imported and digest not in manifest.imported:
        raise Refused(
            f"{path} was not imported: the scope {quote(scope.name)} has already taken a different file, "
            "or this one before it changed.",
            "Give it a scope of its own with --scope, or merge it in with `gitmem import`.",
        )
    return not manifest.imported


def _add(draft: Draft, source: Source, entities: list[Entity]) -> list[str]:
    retyped = []
    for entity in entities:
        present = draft.load(entity.name)
        if present is None:
            draft.put(entity)
        elif present.placeholder and not entity.placeholder:
            draft.put(replace(entity, relations=present.relations).with_relations(entity.relations))
        else:
            known = {fact.text for fact in present.facts}
            new = (fact for fact in entity.facts if fact.text not in known)
            draft.put(present.with_facts(new).with_relations(entity.relations))
            if not entity.placeholder and entity.type not in (present.type, graph.UNKNOWN_TYPE):
                retyped.append(entity.name)
    draft.subject = f"Import {shorten(source.name)}"
    return source.contents.remarks + ([f"These keep the type they had here: {quote_all(retyped)}"] if retyped else [])

"""The changes that `tidy` can propose. Each finds its facts afresh, as someone may have changed them since."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from gitmem.memory.facts import find_fact, load_fact, update_in
from gitmem.memory.graph import missing, remove_relations
from gitmem.memory.notes.edit import rename_in
from gitmem.model.doubt.verdicts import with_verdict
from gitmem.model.entity import Edge, Entity, Relation
from gitmem.model.facts import SearchEntry
from gitmem.model.markdown import links
from gitmem.model.text import one_line, quote, shorten
from gitmem.store.write.draft import Draft


class Fix(NamedTuple):
    says: str
    change: Callable[[Draft], object]


def retract(fact: SearchEntry) -> Fix:
    return Fix(f"retract {fact.id}", lambda draft: update_in(draft, find_fact(draft.view, fact.id), retracted=True))


def confirm(fact: SearchEntry, says: str = "", instead_of: SearchEntry | None = None) -> Fix:
    """Confirm a guess, or say that a fact in doubt still holds. A working fact stays working."""

    def change(draft: Draft) -> None:
        if instead_of:
            retract(instead_of).change(draft)
        entry = find_fact(draft.view, fact.id)
        if entry.tier == "tentative":  # only a trusted fact can then be said to still hold
            update_in(draft, entry, "confirmed")
        update_in(draft, entry, "working" if entry.tier == "working" else "confirmed")

    return Fix(says or f"confirm {fact.id}" + (f" and retract {instead_of.id}" if instead_of else ""), change)


def follow_code(fact: SearchEntry, old_path: str, new_path: str) -> Fix:
    """Have a fact name, and cite, the file that its code is in now."""

    def moved(pattern: str) -> str:
        path = pattern.removeprefix("./")
        return new_path + path[len(old_path) :] if f"{path}/".startswith(f"{old_path}/") else pattern

    def change(draft: Draft) -> None:
        entry = find_fact(draft.view, fact.id)
        cited = draft.view.provenance.citation(entry.entity, entry.text)
        old = load_fact(draft, entry)[1].files or (cited.files if cited else [old_path])
        files = list(map(moved, old))
        files += [] if any(one.startswith(new_path) for one in files) else [new_path]
        update_in(draft, entry, text=entry.text.replace(old_path, new_path), files=files)

    return Fix(f"point it at {one_line(new_path)}", change)


def keep(holder: str, one: str, other: str, says: str = "both are true") -> Fix:
    """Record in the entity `holder` that two facts, two names, or a link and its target are to stay as they are."""

    def change(draft: Draft) -> None:
        draft.put(with_verdict(_entity(draft, holder), one, other))
        draft.subject = f"Leave as they are: {shorten(one, 40)} and {shorten(other, 40)}"

    return Fix(says, change)


def merge(name: str, into: str) -> Fix:
    def change(draft: Draft) -> None:
        rename_in(draft, _entity(draft, name).name, _entity(draft, into).name)

    return Fix(f"merge {quote(name)} into {quote(into)}", change)


def relink(source: str, target: str, new_target: str) -> Fix:
    """Point an entity's links and relations to `target` at another entity."""

    def change(draft: Draft) -> None:
        def with_heading(written: str) -> str | None:
            name, mark, heading = written.partition("#")
            path = _entity(draft, new_target).path[: -len(".md")]
            to = links.ToFile(path).target if links.file_of(target) else new_target
            return to + mark + heading if name.strip() == target else None

        entity = links.rewrite_all(_entity(draft, source), with_heading)
        relations = (Relation(kind, new_target if to == target else to) for kind, to in entity.relations)
        draft.put(replace(entity, relations=()).with_relations(relations))
        draft.subject = f"Point {shorten(source, 40)} at {shorten(new_target, 40)}"

    return Fix(f"point it at {quote(new_target)}", change)


def unrelate(edge: Edge) -> Fix:
    return Fix("remove the relation", lambda draft: remove_relations(draft, [edge]))


def _entity(draft: Draft, name: str) -> Entity:
    if (entity := draft.load(name)) is None:
        raise missing(draft.view, name, otherwise="It has been renamed or deleted since.")
    return entity

"""Reading the conventions of a basic-memory project: titles, and observations and relations anywhere in a note."""

import re
from collections.abc import Iterable
from dataclasses import replace

from gitmem.formats.contents import Part
from gitmem.model import limits
from gitmem.model.entity import Entity, Fact, Relation
from gitmem.model.markdown import fences, frontmatter
from gitmem.model.merge.redirection import resolver

_LONGEST_LINE = limits.OBSERVATION_BYTES // 8  # so that a fact of several is within the limit
_HEADING = re.compile(r"#{2,6} (.+)")
_BULLET = r"\s*[-*+] +"
# Its category is neither a task's box nor the text of a link.
_OBSERVATION = re.compile(_BULLET + r"(\[[^\[\]]{2,100}\] +\S.*)")
_RELATION = re.compile(
    _BULLET + r'(\w[\w-]*(?: \w[\w-]*){0,2}|"[^"]+") +\[\[([^\[\]|]+)(?:\|[^\[\]]*)?\]\](?: *\(.*\))?\s*'
)


def is_project(entities: Iterable[Entity]) -> bool:
    """Say whether notes have permalinks, which a web site's have too, and also categories or relations."""
    notes = list(entities)
    lines = (line for note in notes for line in (*note.note.split("\n"), *(f"- {fact.text}" for fact in note.facts)))
    return any(_property(note, "permalink") and _property(note, "title") for note in notes) and (
        any(note.relations for note in notes)
        or any(_OBSERVATION.fullmatch(line) or _RELATION.fullmatch(line) for line in lines)
    )


def convert(part: Part) -> None:
    """Name each note by its title, gather its lists, and have each relation name its target as gitmem does."""
    entities, files = dict[str, Entity](), dict[str, str]()
    for name, entity in part.entities.items():
        title = _property(entity, "title")
        is_taken = title in entities or title in part.entities
        is_free = 0 < len(title) <= limits.NAME_CHARACTERS and not is_taken
        named = replace(_gathered(entity), name=title if is_free else name)
        entities[named.name], files[named.name] = named, part.files[name]
    resolve = resolver(entities.values())

    def resolved(relation: Relation) -> Relation:
        found = resolve(relation.target.removeprefix("memory://"))
        return Relation(relation.type, found.handle.name) if found and not found.heading else relation

    part.files = files
    part.entities = {
        name: replace(entity, relations=()).with_relations(map(resolved, entity.relations))
        for name, entity in entities.items()
    }


def _gathered(entity: Entity) -> Entity:
    """Make facts of the note's observations, each with its further lines, and with its heading as its source.

    A relation's line stays in the note too, with its context.
    """
    kept, facts, relations = list[str](), list[Fact](), list[Relation]()
    fence, heading, margin = "", "", None
    for line in entity.note.split("\n"):
        fence, indent = fences.open_after(line, fence, nested=True), len(line) - len(line.lstrip())
        is_read = not fence and len(line.encode()) <= _LONGEST_LINE
        if is_read and (found := _RELATION.fullmatch(line)):
            relation = Relation(found[1].strip('"'), found[2].strip())
            if max(map(len, relation)) <= limits.NAME_CHARACTERS:
                relations.append(relation)
        is_below_fact = margin is not None and indent > margin
        if is_read and (found := _OBSERVATION.fullmatch(line)):
            facts.append(Fact(found[1].strip(), source=heading))
            margin = indent
        elif is_read and is_below_fact and line.strip() and len(facts[-1].text) < _LONGEST_LINE:
            facts[-1] = facts[-1]._replace(text=f"{facts[-1].text}\n{line.strip()}")
        else:
            kept.append(line)
            margin = None
            if is_read and (found := _HEADING.fullmatch(line)):
                heading = "" if found[1].strip().lower() == "observations" else f"under the heading {found[1].strip()}"
    note = "\n".join(kept).rstrip("\n") if facts else entity.note
    known = {fact.text for fact in entity.facts}
    return replace(entity, note=note).with_facts(f for f in facts if f.text not in known).with_relations(relations)


def _property(entity: Entity, key: str) -> str:
    value = frontmatter.value_of(lines) if (lines := dict(entity.properties).get(key)) else None
    return value.strip() if isinstance(value, str) else ""

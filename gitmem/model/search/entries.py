"""What recall can find in an entity: its facts, its relations, the passages of its note, and its name."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gitmem.model.entity import Entity, Fact, Relation
from gitmem.model.facts import FACT_TYPE, EntryKind, is_hidden
from gitmem.model.history import items
from gitmem.model.markdown import fences, frontmatter
from gitmem.model.notes import CORE_MARK
from gitmem.model.search import words
from gitmem.model.text import shorten

_HEADING = re.compile(r"#{1,6}\s")
_ITEM = re.compile(r" ?(?:[-*+]|[0-9]{1,9}[.)])\s")
_NAMING = ("title", "alias", "aliases")
_DESCRIBING = ("description", "summary", "tag", "tags")
_HEADING_CHARACTERS = 120
_MOST_NAME_TERMS = 50  # every entry of the entity has them


class Part(NamedTuple):
    kind: EntryKind
    item: int  # its key in the entity's history
    fact: Fact  # for any other kind, only the text
    terms: list[str]
    target: str = ""  # of a relation


def parts(entity: Entity, facts: Iterable[Fact]) -> Iterator[Part]:
    """Yield these facts of the entity, and all its other parts. Its name, title and aliases find each of them too."""
    names = words.terms(entity.name) or words.name_terms(entity.name) if entity.type != FACT_TYPE else []
    described = _values(entity, _DESCRIBING)
    if entity.properties:
        names += words.terms(" ".join(_values(entity, _NAMING)))[:_MOST_NAME_TERMS]
    for fact in facts:
        yield Part("fact", items.fact_key(fact.text), fact, words.terms(fact.text) + names)
    about = words.terms(" ".join(described)) if described else []
    for item, text in _passages(entity, described):
        yield Part("passage", item, Fact(text), words.terms(text) + names + about)
        about = []  # the first passage stands for the note
    if is_hidden(entity):
        return
    for relation in entity.relations:
        text = _statement(entity.name, relation)
        yield Part("relation", items.relation_key(relation), Fact(text), words.terms(text) + names, relation.target)
    if entity.type != FACT_TYPE:  # whose name only repeats its fact
        text = f"{entity.name} {entity.type}"
        yield Part("name", items.EXISTENCE, Fact(text), words.terms(text) + names)


def _statement(source: str, relation: Relation) -> str:
    """Write a relation as a sentence: "Marco reports to Ines"."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", relation.type).replace("_", " ")
    return f"{source} {relation.type if ' ' in relation.type else spaced.lower()} {relation.target}"


def _values(entity: Entity, keys: tuple[str, ...]) -> list[str]:
    found: list[str] = []
    for entry in entity.properties:
        if entry.key.lower() in keys and (value := frontmatter.value_of(entry.lines)):
            found += [value] if isinstance(value, str) else value
    return found


def _passages(entity: Entity, described: list[str]) -> list[tuple[int, str]]:
    """List the note's paragraphs and list items, each under its headings, and the headings with nothing under them.

    A note with no text is its description.
    """
    found: dict[str, int] = {}
    bare: dict[str, int] = {}  # headings that nothing is under so far
    heading, fence = "", ""
    for paragraph in items.passages(entity.note):
        blocks: list[list[str]] = [[heading]]
        for line in paragraph.removeprefix(CORE_MARK).split("\n"):
            if not fence and _HEADING.match(line):
                above = [one for one in heading.split("\n") if one and _level(one) < _level(line)]
                bare.pop("\n".join(above), None)
                blocks.append([heading := "\n".join([*above, shorten(line, _HEADING_CHARACTERS)])])
                bare[heading] = items.passage_key(paragraph)
            elif not fence and _ITEM.match(line):
                # A line such as "To deploy:" says what the items under it are about.
                blocks.append([heading, *[lead for lead in blocks[-1][1:2] if _leads_in(lead)], line])
            elif line:
                blocks[-1].append(line)
            fence = fences.open_after(line, fence)
        for block, following in zip(blocks, [*blocks[1:], []], strict=True):
            if len(block) > 1 and following[: len(block)] != block:
                found.setdefault("\n".join(block).strip(), items.passage_key(paragraph))
                bare.pop(block[0], None)
    found |= bare
    if not found and (text := entity.note.strip() or ", ".join(_values(entity, ("title",)) + described)):
        found[shorten(text, items.PASSAGE_CHARACTERS)] = items.EXISTENCE
    return [(item, text) for text, item in found.items()]


def _level(heading: str) -> int:
    return len(heading) - len(heading.lstrip("#"))


def _leads_in(line: str) -> bool:
    return line.rstrip().endswith(":") and not _ITEM.match(line) and len(line) <= _HEADING_CHARACTERS

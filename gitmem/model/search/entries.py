"""What recall can find in an entity: its facts, its relations, the passages of its note, and its name."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gitmem.model.cues import globs
from gitmem.model.cutting.blocks import PASSAGE_CHARACTERS, blocks
from gitmem.model.cutting.sentences import abridged
from gitmem.model.entity import Entity, Fact, Relation
from gitmem.model.facts import FACT_TYPE, EntryKind, is_hidden
from gitmem.model.history import items
from gitmem.model.markdown import frontmatter, passage_cues
from gitmem.model.search import words
from gitmem.model.text import one_line

_NAMING = ("title", "alias", "aliases")
_DESCRIBING = ("description", "summary", "tag", "tags")
_REACHING = ("paths", "globs", "applyto")
_ONLY_BY_NAME = "Only when the user asks for this rule:"
_CONDITION_CHARACTERS = 300
_MOST_NAME_TERMS = 50  # every entry of the entity has them


class Part(NamedTuple):
    kind: EntryKind
    item: int  # its key in the entity's history
    fact: Fact  # for any other kind, only the text and the cues
    terms: list[str]
    target: str = ""  # of a relation


def parts(entity: Entity, facts: Iterable[Fact]) -> Iterator[Part]:
    """Yield these facts of the entity, and all its other parts. Its name, title and aliases find each of them too."""
    names = words.terms(entity.name) or words.name_terms(entity.name) if entity.type != FACT_TYPE else []
    described = _values(entity, _DESCRIBING)
    if entity.properties:
        names += words.terms(" ".join(_values(entity, _NAMING)))[:_MOST_NAME_TERMS]
    reach = reach_of(entity)
    for fact in facts:
        cue = words.terms(fact.when) if fact.when else []
        fact = fact._replace(files=reach) if reach and not fact.files else fact
        yield Part("fact", items.fact_key(fact.text), fact, words.terms(fact.text, cue + names))
    about = words.terms(" ".join(described)) if described else []
    passages, properties = passages_of(entity), dict[str, str](entity.properties)
    condition = condition_of(entity)  # whose words would match any prompt about rules
    labels = passage_cues.labels(passages) if properties and passage_cues.has_any(entity) else {}
    for item, text in passages:
        when, files = passage_cues.of(labels[text], properties) if labels else ("", ())
        terms = words.terms(text.removeprefix(condition), (words.terms(when) if when else []) + names + about)
        yield Part("passage", item, Fact(text, when=when, files=files or reach), terms)
        about = []  # the first passage stands for the note
    if is_hidden(entity):
        return
    for relation in entity.relations:
        text = _statement(entity.name, relation)
        yield Part("relation", items.relation_key(relation), Fact(text), words.terms(text, names), relation.target)
    if entity.type != FACT_TYPE:  # whose name only repeats its fact
        text = f"{entity.name} {entity.type}"
        yield Part("name", items.EXISTENCE, Fact(text), words.terms(text, names))


def reach_of(entity: Entity) -> tuple[str, ...]:
    """Return the files that a rule applies to, as Claude Code, Cursor and Copilot write them. None means all."""
    if not entity.properties:
        return ()
    if "true" in map(str.lower, _values(entity, ("alwaysapply",))) and not _values(entity, ("paths",)):
        return ()
    values = next(filter(None, (_values(entity, (key,)) for key in _REACHING)), [])
    patterns = [globs.anchored(one[2:]) if one[:2] == "./" else one for value in values for one in globs.listed(value)]
    return () if any(not one.strip("*/") for one in patterns) else tuple(patterns)


def condition_of(entity: Entity) -> str:
    """Say when a rule applies that Cursor or Windsurf gives only on request. Any other note has no condition."""
    if not entity.properties or reach_of(entity):
        return ""
    is_on_request = "false" in map(str.lower, _values(entity, ("alwaysapply",))) and not _values(entity, _REACHING)
    if not (is_on_request or {"manual", "model_decision"}.intersection(_values(entity, ("trigger",)))):
        return ""
    described = one_line(", ".join(_values(entity, ("description",)))).strip()
    return f"Only where this applies: {abridged(described, _CONDITION_CHARACTERS)}" if described else _ONLY_BY_NAME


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


def passages_of(entity: Entity) -> list[tuple[int, str]]:
    """List the note's blocks, each after its condition, headings and leads. A list item has what is nested, if it fits.

    A heading or a lead stands alone only if nothing follows it. A note with no text is its description.
    """
    passages: list[tuple[int, list[str]]] = []
    is_open, room = False, 0
    if entity.note:
        for block in blocks(entity.note):
            room -= len(block.text) + 1
            if is_open and block.is_nested and room >= 0:
                passages[-1][1].append(block.text)
                continue
            if passages and list(block.above[: len(passages[-1][1])]) == passages[-1][1]:
                passages.pop()
            passages.append((items.passage_key(block.text), [*block.above, block.text]))
            is_open, room = block.kind == "item" and not block.is_nested, PASSAGE_CHARACTERS - len(block.text)
    if not passages and (
        text := entity.note.strip() or ", ".join(_values(entity, ("title",)) + _values(entity, _DESCRIBING))
    ):
        return [(items.EXISTENCE, text)]
    found: dict[str, int] = {}
    condition = condition_of(entity)
    for item, lines in passages:
        found.setdefault("\n".join([condition, *lines]).strip(), item)
    return [(item, text) for text, item in found.items()]

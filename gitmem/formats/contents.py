"""What an imported file held, in the model's terms."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from gitmem.model import times
from gitmem.model.entity import UNKNOWN_TYPE, Entities, Entity, Fact, Relation, placeholder
from gitmem.model.text import quote, quote_all, to_json


class Problem(NamedTuple):
    line: int | str  # or the row, or the file
    cause: str
    unit: str = "line"

    def __str__(self) -> str:
        return f"{self.unit} {self.line}: {self.cause}"


@dataclass
class Part:
    """A part is what an import adds to one scope."""

    entities: Entities = field(default_factory=dict)
    loose: list[Fact] = field(default_factory=list)  # facts that name no entity
    attachments: dict[str, Path] = field(default_factory=dict)
    _digest: str | None = None

    def digest(self) -> str:
        """Return a hash that is the same however the file was saved. Later changes to the part do not alter it."""
        if self._digest:
            return self._digest
        digest = hashlib.sha256()
        for name, entity in sorted(self.entities.items()):
            texts = [fact.text for fact in entity.facts]
            digest.update(to_json([name, entity.type, entity.note, texts, sorted(entity.relations)]).encode())
        digest.update(to_json([fact.text for fact in self.loose]).encode())
        self._digest = digest.hexdigest()[:32]
        return self._digest


@dataclass
class Contents:
    parts: dict[str | None, Part]  # by the scope that the file names, if it does
    problems: list[Problem]  # what was left out or altered
    remarks: list[str]  # what cost no fact or relation


class Gatherer:
    """Collects records that may repeat each other and come in any order."""

    def __init__(self) -> None:
        self.ignored_fields: set[str] = set()
        self._entities: dict[tuple[str | None, str], Entity] = {}
        self._facts: dict[tuple[str | None, str | None], dict[str, Fact]] = {}
        self._relations: dict[str, dict[Relation, None]] = {}
        self._problems: dict[int | str, Problem] = {}
        self._remarks: list[str] = []

    def report(self, problem: Problem) -> None:
        """Record the problem, unless its line has one already."""
        self._problems.setdefault(problem.line, problem)

    def add_entity(self, entity: Entity, line: int) -> None:
        first = self._entities.setdefault((None, entity.name), entity)
        if first.type == UNKNOWN_TYPE:
            self._entities[None, entity.name] = replace(first, type=entity.type)
        elif entity.type not in (UNKNOWN_TYPE, first.type):
            self._remarks.append(f"Line {line} gives {quote(entity.name)} a second type; it keeps {quote(first.type)}.")

    def add_fact(self, fact: Fact, entity: str | None, scope: str | None = None) -> None:
        """Add a fact. Of two with one text, keep the live one, else the trusted one, else the later."""
        if entity is not None and (scope, entity) not in self._entities:
            self._entities[scope, entity] = Entity(entity, UNKNOWN_TYPE)
        facts = self._facts.setdefault((scope, entity), {})
        known = facts.get(fact.text)
        if known is None or _precedence(fact) >= _precedence(known):
            facts[fact.text] = fact

    def add_relation(self, source: str, relation: Relation) -> None:
        self._relations.setdefault(source, {})[relation] = None

    def finish(self) -> Contents:
        parts = defaultdict[str | None, Part](Part)
        for (scope, name), entity in self._entities.items():
            facts = tuple(self._facts.get((scope, name), {}).values())
            related = tuple(self._relations.get(name, entity.relations) if scope is None else entity.relations)
            parts[scope].entities[name] = replace(entity, facts=facts, relations=related)
        for (scope, holder), loose in self._facts.items():
            if holder is None:
                parts[scope].loose = list(loose.values())
        for source, relations in self._relations.items():
            if source not in parts[None].entities:
                parts[None].entities[source] = replace(placeholder(source), relations=tuple(relations))
        if self.ignored_fields:
            self._remarks.append(f"These fields have no place in gitmem: {quote_all(sorted(self.ignored_fields))}")
        return Contents(dict(parts), sorted(self._problems.values()), self._remarks)


def _precedence(fact: Fact) -> tuple[bool, bool, float]:
    return not fact.retracted, fact.trusted, (times.parse(fact.time) or 0) if fact.time else 0

"""The files of the official MCP memory server, of its forks and of graphmind."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from gitmem.errors import BadInput
from gitmem.formats import records
from gitmem.formats.records import Problem, Record
from gitmem.model import limits
from gitmem.model.entity import Entities, Entity, Fact, Relation, placeholder
from gitmem.model.text import is_unicode, mend_unicode, quote, quote_all, to_json

UNKNOWN_TYPE = "unknown"

_FIELDS = {
    "entity": {"type", "_type", "name", "entityType", "entity_type", "observations"},
    "relation": {"type", "_type", "from", "to", "relationType", "relation_type"},
}
_FORK_MARKER = "_aim"


@dataclass
class Contents:
    """What a file held. `problems` are what was left out; `remarks` cost no observation or relation."""

    entities: Entities = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def digest(self) -> str:
        """The same for the same memory, however the file was saved."""
        digest = hashlib.sha256()
        for name, entity in sorted(self.entities.items()):
            digest.update(to_json([name, entity.type, entity.note, entity.facts, sorted(entity.relations)]).encode())
        return digest.hexdigest()[:32]


def read(data: bytes) -> Contents:
    text, guessed = records.decode(data)
    reader = _Reader()
    for item in records.scan(text):
        if isinstance(item, Problem):
            reader.report(item)
            continue
        try:
            reader.add(item)
        except BadInput as error:
            reader.report(Problem(item.line, error.cause))
    contents = reader.finish()
    if guessed:
        contents.problems.append(Problem(1, f"the file is not UTF-8, so it was read as {guessed}"))
    return contents


def write_lines(graph: Mapping[str, Any]) -> Iterator[str]:
    """JSON Lines, as the official server keeps them."""
    for key, kind in records.LISTS.items():
        for record in graph[key]:
            yield to_json({"type": kind} | record) + "\n"


class _Reader:
    def __init__(self) -> None:
        self._types: dict[str, str | None] = {}
        self._facts: dict[str, dict[str, Fact]] = {}
        self._relations: dict[str, dict[Relation, None]] = {}
        self._problems: dict[int, Problem] = {}
        self._remarks: list[str] = []
        self._ignored: set[str] = set()
        self._line = 0

    def report(self, problem: Problem) -> None:
        self._problems.setdefault(problem.line, problem)

    def add(self, record: Record) -> None:
        value, self._line = record.value, record.line
        kind = _kind(value, record.kind) if isinstance(value, dict) else None
        if kind == _FORK_MARKER:
            return
        if kind is None:
            raise BadInput("neither an entity nor a relation")
        # In some forks, "type" is the entity's or the relation's own type.
        own_type = value.get("type") if str(value.get("type")).lower() != kind else None
        stated = next((value[k] for k in (f"{kind}Type", f"{kind}_type") if value.get(k) is not None), own_type)
        if kind == "entity":
            self._add_entity(value, None if stated is None else self._name(stated, "entityType"))
        else:
            relation = Relation(self._name(stated, "relationType"), self._name(value.get("to"), "to"))
            self._relations.setdefault(self._name(value.get("from"), "from"), {})[relation] = None
        self._ignored |= value.keys() - _FIELDS[kind]

    def finish(self) -> Contents:
        entities = {
            name: Entity(name, UNKNOWN_TYPE if kind is None else kind, facts=tuple(self._facts[name].values()))
            for name, kind in self._types.items()
        }
        for source, relations in self._relations.items():
            entities[source] = replace(entities.get(source) or placeholder(source), relations=tuple(relations))
        if self._ignored:
            self._remarks.append(f"These fields have no place in gitmem: {quote_all(sorted(self._ignored))}")
        return Contents(entities, sorted(self._problems.values()), self._remarks)

    def _add_entity(self, value: dict[str, Any], kind: str | None) -> None:
        name = self._name(value.get("name"), "name")
        first = self._types.get(name)
        if first is None:
            self._types[name] = kind
        elif kind not in (None, first):
            self._remarks.append(f"Line {self._line} gives {quote(name)} a second type; it keeps {quote(first)}.")
        facts = self._facts.setdefault(name, {})
        for text in _texts(value.get("observations")):
            fact = Fact(self._mended(text))
            try:
                limits.check_fact(fact)
            except BadInput as error:
                self.report(Problem(self._line, error.cause))
            else:
                facts.setdefault(fact.text, fact)

    def _name(self, value: object, key: str) -> str:
        if not isinstance(value, str):
            raise BadInput(f'"{key}" is missing or is not text')
        name = self._mended(value)
        limits.check_name(name, key)
        return name

    def _mended(self, text: str) -> str:
        if not is_unicode(text):
            self.report(Problem(self._line, "a damaged character was replaced with \ufffd"))
        return mend_unicode(text)


def _kind(value: dict[str, Any], listed_as: str | None) -> str | None:
    for key in ("_type", "type"):
        if (stated := str(value.get(key)).lower()) in (*_FIELDS, _FORK_MARKER):
            return stated
    if listed_as:
        return listed_as
    if value.keys() >= {"from", "to"}:
        return "relation"
    return "entity" if "name" in value and value.keys() & {"entityType", "entity_type", "observations"} else None


def _texts(observations: object) -> Iterator[str]:
    """The texts in a list, in objects with a text, or in whatever nesting a model once saved."""
    stack = [("", observations)]
    while stack:
        label, value = stack.pop()
        if isinstance(value, list):
            stack += [("", item) for item in reversed(value)]
        elif isinstance(value, dict):
            text = next((value[key] for key in ("text", "content") if isinstance(value.get(key), str)), None)
            stack += [(f"{key}: ", item) for key, item in reversed(value.items())] if text is None else [("", text)]
        elif value is not None:
            yield label + (value if isinstance(value, str) else to_json(value))

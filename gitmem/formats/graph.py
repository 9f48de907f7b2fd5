"""Reading and writing JSON memory files: the official server's, its forks', graphmind's, and lists of facts.

gitmem's full export is the official server's file with more fields, so that server loads it too.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from gitmem.errors import BadInput
from gitmem.formats import memory_services, records
from gitmem.formats.contents import END_FIELDS, WITHDRAWAL_FIELDS, Contents, Fields, Gatherer, Problem
from gitmem.formats.records import Record
from gitmem.formats.source import DAMAGED, decode_each, not_text
from gitmem.model import limits
from gitmem.model.entity import UNKNOWN_TYPE, Entity, Fact, Property, Relation
from gitmem.model.markdown import entity_file
from gitmem.model.paths import is_entity_path, is_inside
from gitmem.model.text import to_json

_FIELDS = {
    "entity": {"type", "_type", "name", "entityType", "entity_type", "observations", "gitmem"},
    "relation": {"type", "_type", "from", "to", "relationType", "relation_type"},
}
_FORK_MARKER = "_aim"
# A string or a number, with its key if that makes it the end of a relation, or an id.
_VALUE = (
    r'(?:"(?:(?P<end>from|to|source|target|destination)|(?P<id>_?id))"\s*:\s*)?'
    rf'(?P<value>"{records.IN_STRING}"?|[0-9]+)'
)


def read(data: bytes, encoding: str | None = None) -> Contents:
    form = json.detect_encoding(data)  # JSON starts in ASCII, which tells UTF-16 and UTF-32 without a mark
    text, gatherer = decode_each(data, encoding if form.startswith("utf-8") else form), Gatherer()
    if is_damaged := DAMAGED in text:
        for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
            if DAMAGED in line:
                gatherer.report(Problem(number, not_text(encoding)))
    for item in records.scan(text):
        try:
            if isinstance(item, Problem):
                gatherer.report(item)
                continue
            _check_nesting(item.value)
            if not (is_damaged and DAMAGED in json.dumps(item.value, ensure_ascii=False)):
                _add(item, gatherer)
        except BadInput as error:
            gatherer.report(Problem(item.line, error.cause))
    contents = gatherer.finish()
    _leave_out_stranded_relations(contents, text)
    return contents


def _leave_out_stranded_relations(contents: Contents, text: str) -> None:
    """Leave out each relation of which neither end was read, though the file has a record that seems to be one.

    A file that has only relations keeps them, since their ends may be in the scope already.
    """
    entities = contents.parts[None].entities if None in contents.parts else {}
    if not (sources := [entity for entity in entities.values() if entity.placeholder]):
        return
    found = (match for match in re.finditer(_VALUE, text) if not match["end"])
    unread = {match["value"].strip('"') for match in found if contents.problems or match["id"]}
    names, number = entities.keys() - {entity.name for entity in sources}, 0
    for source in sources:
        kept = tuple(
            one for one in source.relations if one.target in names or not _any_in(unread, source.name, one.target)
        )
        number += len(source.relations) - len(kept)
        entities[source.name] = replace(source, relations=kept)
        if not kept:
            del entities[source.name]
    if number:
        problem = Problem("with neither end among the entities read", f"{number:,} left out", "relation")
        contents.problems.append(problem)
    if not (entities or contents.parts[None].loose):
        del contents.parts[None]


def _any_in(written: set[str], *names: str) -> bool:
    """Say whether one of the names is among these JSON strings, with or without escapes."""
    return any(json.dumps(name, ensure_ascii=is_ascii)[1:-1] in written for name in names for is_ascii in (True, False))


def in_full(entities: Iterable[Entity]) -> dict[str, list[dict[str, Any]]]:
    """Return the official server's graph, with all that it cannot hold in each entity's "gitmem" field."""
    graph: dict[str, list[dict[str, Any]]] = {"entities": [], "relations": []}
    for entity in entities:
        graph["relations"] += [{"from": entity.name, "to": to, "relationType": kind} for kind, to in entity.relations]
        if not entity.placeholder:
            facts = [
                {"fact": f.text, "tier": f.tier, "updated_at": f.time}
                | _non_empty(source=f.source, retracted=f.retracted, replaces=f.replaces, until=f.until)
                | _non_empty(when=f.when, files=f.files, marks=f.unknown_marks)
                for f in entity.facts
            ]
            rest = _non_empty(
                path=entity.path,
                note=entity.note,
                facts=facts,
                formerly=entity.formerly,
                properties=dict(entity.properties),
            )
            official = {"name": entity.name, "entityType": entity.type, "observations": entity.observations}
            graph["entities"].append(official | {"gitmem": rest})
    return graph


def write_lines(graph: Mapping[str, Any]) -> Iterator[str]:
    """Yield the graph as JSON Lines, as the official server keeps it."""
    for key, kind in records.LISTS.items():
        for record in graph[key]:
            yield to_json({"type": kind} | record) + "\n"


def _non_empty(**values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value}


def _add(record: Record, gatherer: Gatherer) -> None:
    value = record.value
    if isinstance(value, dict) and _kind(value, None) is None:
        value = memory_services.translated(value)
    kind = _kind(value, record.kind) if isinstance(value, dict) else None
    if kind is None:
        raise BadInput("not an entity, a relation or a fact")
    fields = Fields(value, gatherer, record.line)
    if kind == "fact":
        fields.add_as_fact()
    if kind in ("fact", _FORK_MARKER):
        return
    # In some forks, "type" is the entity's or the relation's own type.
    own_type = value.get("type") if str(value.get("type")).lower() != kind else None
    stated = next((value[key] for key in (f"{kind}Type", f"{kind}_type") if value.get(key) is not None), own_type)
    if kind == "entity":
        _add_entity(fields, UNKNOWN_TYPE if stated is None else fields.name("entityType", stated), gatherer)
    else:
        relation = Relation(fields.name("relationType", stated), fields.name("to"))
        gatherer.add_relation(fields.name("from"), relation)
    gatherer.ignored_fields |= value.keys() - _FIELDS[kind]


def _check_nesting(record: object) -> None:
    """Refuse a record with a field that nests too deeply, whether or not that field is read."""
    depth, level = -1, [record]
    while level := [inner for outer in level if isinstance(outer, dict | list) for inner in _members(outer)]:
        limits.check_nesting(depth := depth + 1)


def _members(value: dict[str, object] | list[object]) -> Iterable[object]:
    return value.values() if isinstance(value, dict) else value


def _add_entity(fields: Fields, kind: str, gatherer: Gatherer) -> None:
    entity = Entity(fields.name("name"), kind)
    if "gitmem" in fields.values:
        try:
            entity = _with_full_fields(entity, fields, gatherer)
        except BadInput as error:
            fields.report(error.cause)
    if is_named := bool(entity.name.strip() or entity.note):
        gatherer.add_entity(entity, fields.line)
    else:
        fields.report("the entity has no name, so its observations are facts on their own")
    facts = {fact.text: fact for fact in entity.facts}
    for text, record in _texts(fields.values.get("observations")):
        fact = Fact(fields.text("observations", text))
        try:
            if standing := {key: record[key] for key in record if key in (*END_FIELDS, *WITHDRAWAL_FIELDS)}:
                fact = Fields(standing | {"fact": fact.text}, gatherer, fields.line).fact()
            limits.check_fact(fact)
        except BadInput as error:
            fields.report(error.cause)
        else:
            facts.setdefault(fact.text, fact)
    for fact in facts.values():
        gatherer.add_fact(fact, entity.name if is_named else None)


def _with_full_fields(entity: Entity, record: Fields, gatherer: Gatherer) -> Entity:
    wrong = BadInput('"gitmem" is not as `gitmem export --full` writes it')
    values = record.values["gitmem"]
    shapes = {"facts": list, "formerly": list, "properties": dict}
    if not isinstance(values, dict) or not all(isinstance(values.get(k, kind()), kind) for k, kind in shapes.items()):
        raise wrong
    if not all(isinstance(fact, dict) for fact in values.get("facts", [])):
        raise wrong
    fields = Fields(values, gatherer, record.line)
    path = fields.optional("path")
    entity = replace(
        entity,
        note=fields.optional("note"),
        facts=tuple(Fields(fact, gatherer, record.line).fact() for fact in values.get("facts", [])),
        formerly=tuple(fields.name("formerly", name) for name in values.get("formerly", [])),
        properties=tuple(
            Property(fields.text("properties", key), fields.text("properties", lines))
            for key, lines in values.get("properties", {}).items()
        ),
        path=path if is_entity_path(path) and is_inside(path) and len(path.encode()) < 255 else "",
    )
    limits.check_entity(entity)
    # Properties are raw lines, which could pose as other fields.
    if entity_file.parse(entity_file.render(entity), entity.path) != entity:
        raise wrong
    return entity


def _kind(value: dict[str, Any], listed_as: str | None) -> str | None:
    for key in ("_type", "type"):
        if (stated := str(value.get(key)).lower()) in (*_FIELDS, _FORK_MARKER):
            return stated
    if listed_as:
        return listed_as
    if "fact" in value:
        return "fact"
    if value.keys() >= {"from", "to"}:
        return "relation"
    return "entity" if "name" in value and value.keys() & {"entityType", "entity_type", "observations"} else None


def _texts(observations: object) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the texts in a list, or in whatever nesting a model once saved, each with any object that it is from."""
    stack = [("", observations)]
    while stack:
        label, value = stack.pop()
        if isinstance(value, list):
            stack += [("", item) for item in reversed(value)]
        elif isinstance(value, dict):
            text = next((value[key] for key in ("text", "content") if isinstance(value.get(key), str)), None)
            if text is None:
                stack += [(f"{key}: ", item) for key, item in reversed(value.items())]
            else:
                yield text, value
        elif value is not None:
            yield label + (value if isinstance(value, str) else to_json(value)), {}

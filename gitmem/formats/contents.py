"""What an imported file held, in the model's terms, and gathering that from its records."""

import hashlib
import math
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from gitmem.errors import BadInput
from gitmem.model import limits, times
from gitmem.model.cues import globs
from gitmem.model.entity import UNKNOWN_TYPE, Entities, Entity, Fact, Relation, placeholder
from gitmem.model.markdown.bullets import parse_fact, render_fact
from gitmem.model.text import is_unicode, mend_unicode, quote, quote_all, to_json
from gitmem.model.tiers import TIERS, Tier

FACT_FIELDS = {"id", "fact", "entity", "scope", "tier", "source", "updated_at", "deleted", "retracted", "replaces"}
# Other tools' names for the end of a fact, and for its being withdrawn.
END_FIELDS = ("expiration_date", "expires_at", "expired_at", "valid_until", "invalid_at")
WITHDRAWAL_FIELDS = ("deleted", "retracted", "deleted_at", "is_deleted", "archived")
FACT_FIELDS |= {"until", "when", "files", "marks", *END_FIELDS, *WITHDRAWAL_FIELDS}
_NO = ("", "0", "0.0", "false", "f", "no", "n", "off", "none", "null", "never")
_YES = ("1", "1.0", "true", "t", "yes", "y", "on")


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
    # These two are for Markdown files, by their paths in the source.
    files: dict[str, str] = field(default_factory=dict)  # each entity's, by its name
    unread: set[str] = field(default_factory=set)  # the files and folders that are there, and were left out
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
            related = tuple(self._relations.get(name, ())) if scope is None else ()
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


def _is_zero_time(text: str) -> bool:
    """Say whether a time stands for none, as Go's year 1, MySQL's year 0 and the start of 1970 do."""
    return text.startswith("0000-00-00") or ((seconds := times.parse(text)) is not None and seconds <= 0)


def _as_until(end: str) -> str:
    """Return another tool's end of a fact as a day or a moment in UTC, or "" if it is neither."""
    if (seconds := times.parse(end)) is None:
        return ""
    return end if re.fullmatch("[0-9]{4}-[0-9]{2}-[0-9]{2}", end) else times.iso(seconds)


class Fields:
    """Reads one record's fields. A flaw that can be mended is reported, and any other raises BadInput."""

    def __init__(self, values: dict[str, Any], gatherer: Gatherer, line: int, unit: str = "line") -> None:
        self.values = values
        self.line = line
        self._gatherer = gatherer
        self._unit = unit

    def report(self, cause: str) -> None:
        self._gatherer.report(Problem(self.line, cause, self._unit))

    def text(self, key: str, value: object = None) -> str:
        value = self.values.get(key) if value is None else value
        if not isinstance(value, str):
            raise BadInput(f'"{key}" is missing or is not text')
        if not is_unicode(value):
            self.report("a damaged character was replaced with \ufffd")
        return mend_unicode(value)

    def name(self, key: str, value: object = None) -> str:
        name = self.text(key, value)
        limits.check_name(name, key)
        return name

    def optional(self, key: str) -> str:
        return "" if self.values.get(key) is None else self.text(key)

    def fact(self) -> Fact:
        stated = self.optional("tier").strip().lower() or "confirmed"
        tier: Tier = next((tier for tier in TIERS if tier == stated), "tentative")
        if tier != stated:
            self.report(f"{quote(stated)} is not a tier, so the fact is tentative")
        written = self.optional("updated_at").strip()
        seconds = times.parse(written)
        if written and seconds is None:
            self.report(f"{quote(written)} is not an ISO time, so the fact has the time of the import")
        time = "" if seconds is None else times.iso(seconds)
        text, source, replaces = self.text("fact"), self.optional("source"), self.optional("replaces")
        flags, ends = self._set(WITHDRAWAL_FIELDS), self._set(END_FIELDS)
        retracted = any(flag.lower() in _YES or times.parse(flag) for flag in flags.values())
        unclear = [] if retracted else [f'its "{key}", {quote(flags[key])}, is neither yes nor no' for key in flags]
        unclear += [f"its end, {quote(end)}, is not an ISO time" for end in ends.values() if not _as_until(end)]
        if unclear:
            self.report(f"{unclear[0]}, so the fact is tentative")  # a line has only one problem
            tier = "tentative"
        untils = filter(None, [self._until(), *map(_as_until, ends.values())])
        until = min(untils, key=lambda one: times.end_of(one) or math.inf, default="")
        fact = Fact(text, tier, source, retracted, time, replaces, until, *self._cues(), self._unknown_marks())
        limits.check_fact(fact)
        return fact

    def _set(self, keys: tuple[str, ...]) -> dict[str, str]:
        """Return those of the fields that are set, as text."""
        given = {key: str(self.values[key]).strip() for key in keys if key in self.values}
        return {key: value for key, value in given.items() if value.lower() not in _NO and not _is_zero_time(value)}

    def _until(self) -> str:
        """Return the end date. Another tool's field of this name may hold something else, which is left out."""
        until = self.values.get("until")
        if isinstance(until, str) and times.end_of(until) is not None:
            return until.strip()
        if until:
            self._gatherer.ignored_fields.add("until")
        return ""

    def _cues(self) -> tuple[str, tuple[str, ...]]:
        """Return `when` and `files`. Each may be a text or a list of texts, and anything else is left out."""

        def texts(key: str) -> list[str]:
            given = self.values.get(key) or []
            listed = given if isinstance(given, list) else [given]
            if all(isinstance(one, str) for one in listed):
                return [text for one in listed if (text := self.text(key, one).strip())]
            self._gatherer.ignored_fields.add(key)
            return []

        files = texts("files")
        is_one_text = isinstance(self.values.get("files"), str)
        return ", ".join(texts("when")), tuple(dict.fromkeys(globs.listed("".join(files)) if is_one_text else files))

    def _unknown_marks(self) -> tuple[str, ...]:
        if not (given := self.values.get("marks")):
            return ()
        marks = tuple(mend_unicode(str(mark)) for mark in given) if isinstance(given, list) else ()
        if not marks or parse_fact(render_fact(Fact("", unknown_marks=marks))).unknown_marks != marks:
            self._gatherer.ignored_fields.add("marks")
            return ()
        return marks

    def add_as_fact(self) -> None:
        fact = self.fact()
        if not fact.text.strip():
            raise BadInput('"fact" is empty')
        entity = self.name("entity") if self.optional("entity").strip() else None
        self._gatherer.add_fact(fact, entity, self.optional("scope").strip() or None)
        self._gatherer.ignored_fields |= self.values.keys() - FACT_FIELDS

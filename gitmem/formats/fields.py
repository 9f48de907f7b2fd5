"""Reading one record's fields, whichever file it came from."""

from typing import Any

from gitmem.errors import BadInput
from gitmem.formats.contents import Gatherer, Problem
from gitmem.model import limits, times
from gitmem.model.entity import TIERS, Fact, Tier
from gitmem.model.text import is_unicode, mend_unicode, quote

FACT_FIELDS = {"id", "fact", "entity", "scope", "tier", "source", "updated_at", "deleted", "retracted", "replaces"}
_UNSET = ("", "0", "0.0", "false", "f", "no", "none", "null")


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
        retracted = any(str(self.values.get(key)).strip().lower() not in _UNSET for key in ("deleted", "retracted"))
        time = "" if seconds is None else times.iso(seconds)
        text, source, replaces = self.text("fact"), self.optional("source"), self.optional("replaces")
        fact = Fact(text=text, tier=tier, source=source, retracted=retracted, time=time, replaces=replaces)
        limits.check_fact(fact)
        return fact

    def add_as_fact(self) -> None:
        fact = self.fact()
        if not fact.text.strip():
            raise BadInput('"fact" is empty')
        entity = self.name("entity") if self.optional("entity").strip() else None
        self._gatherer.add_fact(fact, entity, self.optional("scope").strip() or None)
        self._gatherer.ignored_fields |= self.values.keys() - FACT_FIELDS

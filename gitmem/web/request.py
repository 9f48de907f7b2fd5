"""One request of the page, with its arguments."""

from collections.abc import Mapping
from dataclasses import dataclass

from gitmem.errors import BadInput
from gitmem.model import limits
from gitmem.store.actor import Actor
from gitmem.store.scope import Scope
from gitmem.store.store import Store
from gitmem.store.write.options import WriteOptions


@dataclass
class PageRequest:
    store: Store
    default: str
    actor: Actor
    remote_tokens: Mapping[str, str]
    arguments: dict[str, object]

    @property
    def scope(self) -> Scope:
        return self.store.scope(self.get("scope") or self.default)

    @property
    def options(self) -> WriteOptions:
        return WriteOptions(self.actor, dry_run=self.arguments.get("preview") is True)

    def get(self, key: str) -> str | None:
        value = self.arguments.get(key)
        if value is not None and not isinstance(value, str):
            raise BadInput(f"{key} must be text.", "Reload the page.")
        limits.check_unicode(value or "", key)
        return value or None

    def __getitem__(self, key: str) -> str:
        if (value := self.get(key)) is None:
            raise BadInput(f"{key} is missing.", "Reload the page.")
        return value

    def number(self, key: str) -> int:
        value = self.get(key) or "0"
        if not value.isdecimal() or len(value) > 9:
            raise BadInput(f"{key} must be a whole number.", "Reload the page.")
        return int(value)

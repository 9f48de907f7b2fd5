"""One request of the page, with its arguments."""

from dataclasses import dataclass, replace
from functools import cached_property

from gitmem.caller.caller import Caller
from gitmem.errors import BadInput
from gitmem.model import limits
from gitmem.store.actor import new_run
from gitmem.store.scope import Scope
from gitmem.store.write.options import WriteOptions
from gitmem.web.tidier import Tidier


@dataclass
class PageRequest:
    caller: Caller
    arguments: dict[str, object]
    is_action: bool
    tidier: Tidier

    @cached_property
    def scope(self) -> Scope:
        name = self.get("scope")
        return self.caller.for_writing(name) if self.is_action else self.caller.for_reading(name, even_deleted=True)

    @cached_property
    def options(self) -> WriteOptions:
        """Return the options for an action. Each is a run of its own, so that reverting one takes no other along."""
        actor = replace(self.caller.actor, run=new_run())
        return WriteOptions(actor, dry_run=self.arguments.get("preview") is True, previewed=self.get("seen"))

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

    def most(self, usual: int, key: str = "most") -> int:
        """Return how long a list may be: as usual, unless a person has asked for more."""
        return self.number(key) or usual

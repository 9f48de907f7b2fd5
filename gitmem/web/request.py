"""One request of the page, with its arguments."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from gitmem.caching import cached_property
from gitmem.caller.caller import Caller
from gitmem.errors import BadInput, NotFound
from gitmem.memory.history.lives import Life, find_life, life_by_id
from gitmem.memory.projects.project import Project, project_using
from gitmem.model import limits
from gitmem.model.text import Json, quote
from gitmem.store.actor import new_run
from gitmem.store.scope import Scope
from gitmem.store.write.options import Outcome, WriteOptions
from gitmem.web.serialize import Parts, of_outcomes, of_preview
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
    def project(self) -> Project | None:
        """Return the project whose agents use the scope, which need not be the one that the page was started in."""
        return project_using(self.caller.store, self.scope.name, self.caller.actor.places)

    @property
    def places(self) -> tuple[str, ...]:
        """Return the folders that may be in the code which the scope's facts speak of."""
        return (str(self.project.top),) if self.project else self.caller.actor.places

    @cached_property
    def options(self) -> WriteOptions:
        """Return the options for an action. Each is a run of its own, so that reverting one takes no other along."""
        # Writing as from within a project that only a file has named would pass for the person's consent to that file.
        is_vouched = self.project and not any(claim.is_unvouched for claim in self.project.claimant.ours)
        places = self.places if is_vouched else self.caller.actor.places
        actor = replace(self.caller.actor, run=new_run(), places=places)
        options = self.caller.options(dry_run=self.arguments.get("preview") is True, actor=actor)
        return replace(options, previewed=self.get("seen"))

    @cached_property
    def life(self) -> Life:
        """Return the entity of `entityId`, whatever has become of it. Only without that does `name` count."""
        if not (own := self.get("entityId")):
            return self.scope.read(lambda view: find_life(view, self["name"]))
        if life := self.scope.read(lambda view: life_by_id(view, own)):
            return life
        if former := self.get("formerName"):  # a purge changes the id of a file that does not state one
            with suppress(NotFound):
                return self.scope.read(lambda view: find_life(view, former))
        raise NotFound("That entity is not in this scope's history.", "It may have been erased for good.")

    @property
    def present_name(self) -> str:
        """Return what the entity is called now, for an action that needs it to be there."""
        life = self.life
        if life.deletion:
            raise NotFound(f"{quote(life.entity.name)} is no longer in this scope.", "Bring it back first.")
        if life.host:
            raise NotFound(f"{quote(life.entity.name)} is now part of {quote(life.host.name)}.", "Go on there.")
        return life.entity.name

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

    def answer(self, outcome: Outcome[Any]) -> Json:
        return self.answer_for_scopes([(self.scope, outcome)])

    def answer_for_scopes(self, parts: Parts) -> Json:
        """Answer an action with its preview, or with what it has done."""
        if self.options.dry_run:
            return of_preview(parts, self.number("start"), self.number("line") if self.get("line") else None)
        return of_outcomes(parts)

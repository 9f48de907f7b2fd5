"""What a tool is, and the connection that it is called on."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

from gitmem.caching import cached_property
from gitmem.caller.caller import Caller
from gitmem.errors import BadInput
from gitmem.memory.graph import RelationRule
from gitmem.model.history.changes import Change
from gitmem.model.notes import is_core
from gitmem.model.text import Json, quote, quote_all
from gitmem.server.tools.arguments import Schema, string
from gitmem.server.tools.reads import Reads
from gitmem.store.actor import Actor, new_run
from gitmem.store.grant import Grant
from gitmem.store.scope import Scope
from gitmem.store.settings import DEFAULT_SCOPE
from gitmem.store.write.options import Outcome, WriteOptions

T = TypeVar("T")

RUN_IDLE_SECONDS = 30 * 60
_TENDING_IDLE_SECONDS = 10 * 60

# Arguments that many tools share.
SCOPE = {"scope": string("Omit for the default scope")}
REASON = {"reason": string("Optional, for the log")}
CURSOR = {"cursor": string("The last reply's nextCursor")}


class Tending:
    """The run in which an agent mends the entries that the prompt tend_memory has listed.

    It keeps those changes apart from the rest of the session, so that one revert takes back them and nothing else.
    It ends with an empty page, or with a pause.
    """

    def __init__(self) -> None:
        self.run = ""
        self._listed: set[str] = set()
        self._ends = 0.0

    def begin(self) -> None:
        self.run, self._listed = new_run(), set()

    def note_page(self, ids: list[str]) -> None:
        self._listed = self._listed.union(ids) if ids else set()
        self._ends = time.monotonic() + _TENDING_IDLE_SECONDS

    def run_for(self, key: str) -> str:
        """Return the run, if a change to the entry with this id is part of it."""
        if time.monotonic() > self._ends or not any(one.startswith(key.strip().lower()) for one in self._listed):
            return ""
        self._ends = time.monotonic() + _TENDING_IDLE_SECONDS
        return self.run


@dataclass
class ClientConnection:
    """The server keeps one of these for each client."""

    caller: Caller
    relations: RelationRule = "touching"
    toolsets: Collection[str] = ()
    reads: Reads = field(default_factory=Reads)
    is_lean: bool = False  # it lists the tools of its toolsets, and no other
    tending: Tending = field(default_factory=Tending)
    _last_call: float = field(default_factory=time.time)

    @property
    def grant(self) -> Grant:
        return self.caller.actor.grant

    def actor(self, client: str, now: float) -> Actor:
        """Name who makes this call. Desktop clients stay connected for days, so a pause starts a new run."""
        run = new_run() if now - self._last_call > RUN_IDLE_SECONDS else self.caller.actor.run
        self._last_call, self.caller.actor = now, replace(self.caller.actor, client=client, run=run)
        return self.caller.actor

    def another(self, grant: Grant | None = None, has_session: bool = True) -> "ClientConnection":
        """Make the connection of a further client of the same server, by default with the same grant."""
        grant = grant or self.grant
        actor = Actor("unknown", is_agent=True, grant=grant, places=self.caller.actor.places)
        scope = grant.default(self.caller.default_scope())
        caller = replace(self.caller, actor=actor, default_scope=lambda: scope)
        return ClientConnection(caller, self.relations, self.toolsets, self.reads.another(has_session), self.is_lean)

    @property
    def own_scope(self) -> str:
        """Name the scope for facts. A server that stands in for another has main for its graph, and still has this."""
        return next(iter(self.caller.project_scopes), self.caller.default_scope())

    def scope_required(self) -> BadInput:
        own = self.own_scope
        scopes = quote_all(sorted({own, *self.caller.project_scopes, *self.caller.scopes()}), 100)
        return BadInput("scope is required.", f"This server's scope is {quote(own)}. The scopes are: {scopes}")


@dataclass
class Call:
    """A Call holds the arguments of one call of a tool, and collects what the reply must mention."""

    connection: ClientConnection
    actor: Actor
    arguments: dict[str, Any]
    notices: list[str] = field(default_factory=list)
    commit: str | None = None

    def __getitem__(self, name: str) -> Any:
        return self.arguments[name]

    def get(self, name: str, default: Any = None) -> Any:
        return self.arguments.get(name, default)

    @property
    def caller(self) -> Caller:
        return self.connection.caller

    @cached_property
    def scope(self) -> Scope:
        """Return the scope to write to, which need not exist."""
        return self.caller.for_writing(self.get("scope") or None)

    @property
    def existing_scope(self) -> Scope:
        """Return the scope to read."""
        return self._noting_if_empty(self.caller.for_reading(self.get("scope") or None))

    @property
    def scopes_to_recall(self) -> list[Scope]:
        scopes = self.caller.for_recall(self.get("scope") or None)
        self._noting_if_empty(scopes[0])
        return scopes

    def _noting_if_empty(self, scope: Scope) -> Scope:
        """Add a notice if the scope is empty while others exist. Other projects' scopes are not offered."""
        if scope.tip is None:
            settings, others = self.caller.store.settings, self.caller.scopes()
            if settings.is_on("scope.per_project") and scope.name != DEFAULT_SCOPE:
                others = [name for name in others if name in settings.scopes("scope.also")]
            if others:
                self.notices.append(f"The scope {quote(scope.name)} is still empty. Others: {quote_all(others, 100)}")
        return scope

    @property
    def options(self) -> WriteOptions:
        return self.caller.options(self.get("reason", ""), self.get("dryRun", False), self.actor)

    def done(self, outcome: Outcome[T], scope: Scope | None = None) -> T:
        """Note what the agent should know about a write, by default to the call's scope, and return its value."""
        self.commit = outcome.commit
        if outcome.commit:
            for change in outcome.changes:
                self._note_change(scope or self.scope, change)
        # The official server's first reply has no notice, so neither has ours where no scope was chosen.
        if outcome.created_scope and (self.get("scope") or self.scope.name != DEFAULT_SCOPE):
            self.notices.append(f"Created the scope {quote(self.scope.name)}.")
        elif self.scope.name != self.caller.default_scope() and self.scope.tip is None:
            self.notices.append(str(self.scope.missing(self.connection.grant)))
        self.notices += [*outcome.warnings, *outcome.remarks]
        return outcome.value

    def _note_change(self, scope: Scope, change: Change) -> None:
        """Forget that a changed note was read, and mention a note that has become core."""
        if change.before and (change.status != "changed" or change.lines_added or change.lines_removed):
            self.connection.reads.clear(scope.name, change.before.name)
        if is_core(change.after) and not is_core(change.before):
            self.notices.append(f"{quote(change.name)} is a core note: from now on only a person can change it.")


def json_text(value: object, indent: int | None = 2) -> str:
    """Lay JSON out as the official server does. The standard library's indenting encoder is ten times slower."""
    import pydantic_core  # which the handshake has no use for

    return pydantic_core.to_json(value, indent=indent).decode()


class Reply(NamedTuple):
    """A reply's `data` and `text` are each complete, since some clients show the model only one of them."""

    data: Json | None  # None for a reply that is only text
    text: str | None = None  # by default, `data` as JSON
    brief: Json | None = None  # what the text has in place of `data`, as JSON with no spaces

    def with_commit(self, commit: str | None) -> "Reply":
        if self.data is not None:
            return Reply(self.data | {"commit": commit}, brief=self.brief and self.brief | {"commit": commit})
        return Reply(None, f"{self.text}\nCommit {commit}") if commit else self


Effect = Literal["reads", "adds", "deletes", "syncs"]
Run = Callable[[Call], Reply]


class Tool(NamedTuple):
    name: str
    description: str
    schema: Schema
    effect: Effect
    run: Run
    names_commit: bool = False  # in its reply
    is_listed: Callable[[ClientConnection], bool] | None = None  # None for always; an unlisted tool can still be called

    @property
    def requires_scope(self) -> bool:
        return "scope" in self.schema.get("required", ())


class Toolset:
    """Each function that `reads`, `adds` or `deletes` decorates becomes a tool, by default of the function's name."""

    def __init__(self, advice: str, names_commits: bool = True) -> None:
        self.advice = advice  # its part of the server's instructions
        self.tools: list[Tool] = []
        self.reads = partial(self._tool, "reads", False)
        self.adds = partial(self._tool, "adds", names_commits)
        self.deletes = partial(self._tool, "deletes", names_commits)

    def _tool(
        self, effect: Effect, names_commit: bool, description: str, schema: Schema, name: str = ""
    ) -> Callable[[Run], Run]:
        def add(run: Run) -> Run:
            self.tools.append(Tool(name or run.__name__, description, schema, effect, run, names_commit))
            return run

        return add

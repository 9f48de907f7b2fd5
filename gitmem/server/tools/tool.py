"""What a tool is, and the connection that it is called on."""

import re
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeVar

import pydantic_core

from gitmem.errors import BadInput, NotFound
from gitmem.memory.graph import RelationRule
from gitmem.model.notes import is_core
from gitmem.model.text import Json, nfc, quote, quote_all
from gitmem.server.tools.arguments import Schema, string
from gitmem.server.tools.reads import Reads
from gitmem.store.actor import Actor, Grant, new_run
from gitmem.store.scope import Scope
from gitmem.store.store import DEFAULT_SCOPE, Store
from gitmem.store.write.options import Outcome, WriteOptions

T = TypeVar("T")

RUN_IDLE_SECONDS = 30 * 60
_NAMED_SCOPE = re.compile(r"""(?:(?:(?<=Create )|(?<=Restore )|(?<=Delete )|(?<=Merge ))scope |\bgitmem/)([^\s"']+)""")

# Arguments that many tools share.
SCOPE = {"scope": string("Omit for the default scope")}
REASON = {"reason": string("Why; kept in history")}
CURSOR = {"cursor": string("The last reply's nextCursor")}


@dataclass
class ClientConnection:
    store: Store
    scope: str
    relations: RelationRule = "touching"
    toolsets: Collection[str] = ()
    reads: Reads = field(default_factory=Reads)
    tokens: dict[str, str] = field(default_factory=dict, repr=False)  # for remotes
    grant: Grant = field(default_factory=Grant)
    _run: str = field(default_factory=new_run)
    _last_call: float = field(default_factory=time.time)

    def actor(self, client: str, now: float) -> Actor:
        """Desktop clients stay connected for days, so a pause starts a new run."""
        if now - self._last_call > RUN_IDLE_SECONDS:
            self._run = new_run()
        self._last_call = now
        return Actor(client, self._run, is_agent=True, grant=self.grant)

    def another(self, has_session: bool) -> "ClientConnection":
        """For a further client of the same server."""
        return replace(self, reads=self.reads.another(has_session), _run=new_run(), _last_call=time.time())

    def named(self, name: str) -> Scope:
        """The refusal is the same whether or not the scope exists."""
        if not self.grant.allows(nfc(name)):
            allowed = quote_all(self.grant.scopes or (), 100)
            raise NotFound(f"This connection has no scope {quote(name)}.", f"It may use: {allowed}")
        return self.store.scope(name)

    def discreet(self, text: str) -> str:
        """A fork's history names the scope that it came from."""
        return _NAMED_SCOPE.sub(lambda found: found[0] if self.grant.allows(found[1]) else "another scope", text)

    def scope_required(self) -> BadInput:
        scopes = quote_all(sorted({self.scope, *self.store.live_scopes(self.grant)}), 100)
        return BadInput("scope is required.", f"This server's scope is {quote(self.scope)}. The scopes are: {scopes}")


@dataclass
class Call:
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
    def scope(self) -> Scope:
        return self.connection.named(self.get("scope") or self.connection.scope)

    @property
    def existing_scope(self) -> Scope:
        """The server's own scope reads as empty before its first write, as the official server's file does."""
        scope = self.scope
        if scope.name != self.connection.scope or scope.tip:
            scope.require(grant=self.connection.grant)
        elif others := self.connection.store.live_scopes(self.connection.grant):
            self.notices.append(f"The scope {quote(scope.name)} is still empty. Others: {quote_all(others, 100)}")
        return scope

    @property
    def options(self) -> WriteOptions:
        return WriteOptions(self.actor, self.get("reason", ""), self.get("dryRun", False))

    def done(self, outcome: Outcome[T]) -> T:
        """Passes on what the agent should know about a write."""
        self.commit = outcome.commit
        own = self.scope.name == self.connection.scope
        for change in outcome.changes if outcome.commit else ():
            if change.before and (change.status != "changed" or change.lines_added or change.lines_removed):
                self.connection.reads.clear(self.scope.name, change.before.name)
            if is_core(change.after) and not is_core(change.before):
                self.notices.append(f"{quote(change.name)} is a core note: from now on only a person can change it.")
        # The official server's first reply has no notice, so neither has ours where no scope was chosen.
        if outcome.created_scope and (self.get("scope") or self.scope.name != DEFAULT_SCOPE):
            self.notices.append(f"Created the scope {quote(self.scope.name)}.")
        elif not own and self.scope.tip is None:
            self.notices.append(str(self.scope.missing(self.connection.grant)))
        self.notices += outcome.warnings
        return outcome.value


def json_text(value: object) -> str:
    """Laid out as the official server does. The standard library's indenting encoder is ten times slower."""
    return pydantic_core.to_json(value, indent=2).decode()


class Reply(NamedTuple):
    """Some clients show the model only `data` and some only `text`, so each is complete in itself."""

    data: Json | None  # None for a reply that is only text
    text: str | None = None  # by default, `data` as JSON

    def naming(self, commit: str | None) -> "Reply":
        if self.data is not None:
            return Reply(self.data | {"commit": commit})
        return Reply(None, f"{self.text}\nCommit {commit}") if commit else self


class Tool(NamedTuple):
    name: str
    description: str
    schema: Schema
    effect: Literal["reads", "adds", "deletes", "syncs"]
    run: Callable[[Call], Reply]

"""Answering MCP requests. One App serves all the clients that have the same grant."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import anyio
import mcp.types as types
import pydantic_core
from mcp import MCPError
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.models import InitializationOptions
from mcp.server.session import ServerSession
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    ResourcesListChanged,
    ResourceUpdated,
    ToolsListChanged,
)
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS

from gitmem import __version__
from gitmem.caller.subjects import error_for
from gitmem.errors import TRY_AGAIN, BadInput, GitmemError, NotFound
from gitmem.memory.graph import bad_cursor
from gitmem.model.credentials import masked
from gitmem.model.escapes import escaped
from gitmem.model.text import Json, mend_unicode, quote, shorten
from gitmem.server.offer import SERVER_NAME, Offer
from gitmem.server.resources import NOTE_TEMPLATE, News, Resources, canonical
from gitmem.server.tools import arguments
from gitmem.server.tools.tool import Call, ClientConnection, Reply, Tool, json_text
from gitmem.server.workers import Calls, Workers

T = TypeVar("T")
Context = ServerRequestContext[Any, Any]
Paged = types.PaginatedRequestParams | None

_TICK_SECONDS = 0.5
_MOST_CLIENTS = 10_000
_LARGE = 20_000  # characters of a result
_RESOURCE_NOT_FOUND = -32002  # in the handshake revisions; later ones use INVALID_PARAMS
_GONE = (anyio.ClosedResourceError, anyio.BrokenResourceError)
_NO_PROJECT = (
    "Nothing was changed: the client has not said which folder it has open, so this project's scope is not known.\n"
    "Give the scope that `gitmem status` names in the project's folder, or \"main\" for the user's own preferences. "
    "The user can settle it with --scope in the server's command."
)

logger = logging.getLogger("gitmem")


@dataclass
class _Client:
    connection: ClientConnection
    # Clients of the handshake revisions subscribe through their session; later ones listen on the bus.
    session: ServerSession | None = None
    subscribed: set[str] = field(default_factory=set)
    calls: Calls = field(default_factory=list)


class _Server(Server[Any]):
    has_notes = False

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        """Declare which lists change. Over HTTP the SDK calls this itself, and would leave that out."""
        changing = NotificationOptions(resources_changed=self.has_notes, tools_changed=True)
        return super().create_initialization_options(changing)


class App:
    def __init__(self, offer: Offer, workers: Workers, most_waiting: float = math.inf) -> None:
        self.offer = offer
        self._most_waiting = most_waiting
        self._syncs = 0
        self._workers = workers
        self._given_lists: set[tuple[str, ...]] = set()  # the names of the tools, in each list that a client may hold
        self.listed_early: tuple[str, ...] | None = None  # those that it may have been given while the SDK loaded
        self.resources = Resources(offer)
        self.calls_in_flight = 0
        self.stand_in: Callable[[Json], Json] | None = None  # where the transport can fill in a large result itself
        self._clients: dict[str, _Client] = {}
        self._listened: set[str] = set()
        self._bus = InMemorySubscriptionBus()
        self._listener = ListenHandler(self._bus)
        self.server = _Server(
            SERVER_NAME,
            version=__version__,
            instructions=offer.instructions,
            get_tool_input_schema=lambda name: None,  # no argument is sent as a header, so no call need list the tools
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_resource_templates,
            on_read_resource=self._read_resource,
            on_subscribe_resource=self._subscribe,
            on_unsubscribe_resource=self._unsubscribe,
            on_subscriptions_listen=self._listen,
            on_list_prompts=self._list_prompts if offer.prompts else None,
            on_get_prompt=self._get_prompt if offer.prompts else None,
        )
        self.server.has_notes = offer.has_notes
        self.server.middleware.clear()  # the SDK's tracing, which slows every call and has nowhere to report to

    def change_offer(self, offer: Offer) -> None:
        """Go on with the same toolsets in another scope. Calls that are under way finish as they began."""
        self.offer, self.resources = offer, Resources(offer)
        for client in self._clients.values():
            client.connection = offer.connection.another()
        if self._given_lists:  # the tools name the scope, so no list holds any longer
            self._given_lists = {()}

    def look_around(self, commit_quiet: bool) -> News:
        """Return what others have changed. With `commit_quiet`, first commit the hand edits that have settled."""
        with suppress(GitmemError):  # the next call reports it
            self.offer.connection.caller.watch(commit_quiet=commit_quiet)
            return self.resources.news()._replace(tools_changed=self._have_tools_changed())
        return News()

    def _have_tools_changed(self) -> bool:
        """Say whether a client has been given a list of tools that no longer holds, and has not been told."""
        if not self._given_lists or self._given_lists == (now := {self.offer.listed_tools()}):
            return False
        self._given_lists = now
        return True

    def _client(self, context: Context) -> _Client:
        """Return the request's client: its session or, as the current HTTP revision has none, its name."""
        session = context.request.headers.get("mcp-session-id") if context.request else "stdio"
        key = session or f"named {_client_name(context)}"
        client = self._clients.pop(key, None) or _Client(self.offer.connection.another(has_session=bool(session)))
        if len(self._clients) >= _MOST_CLIENTS:
            del self._clients[next(iter(self._clients))]  # the one that has been idle longest
        self._clients[key], client.session = client, context.session if session else None
        return client

    async def _in_turn(self, context: Context, work: Callable[[], T], only_reads: bool) -> T:
        """Run `work` after the client's earlier calls. This must be a handler's first await, which fixes its place."""
        self.calls_in_flight += 1
        try:
            client = self._client(context)
            calls = client.calls if client.session else []  # without a session, several clients may share a name
            return await asyncio.wrap_future(self._workers.submit(calls, work, only_reads))
        finally:
            self.calls_in_flight -= 1

    async def _aside(self, context: Context, work: Callable[[], T]) -> T:
        """Run `work`, which must not raise, after the client's earlier calls. Later calls do not wait for it."""
        await self._in_turn(context, lambda: None, only_reads=True)
        done: Future[T] = Future()

        def run() -> None:
            with suppress(InvalidStateError):  # the client has cancelled the call
                done.set_result(work())

        threading.Thread(target=run, daemon=True).start()  # a pool's thread would hold up the exit
        self._syncs += 1
        try:
            return await asyncio.wrap_future(done)
        finally:
            self._syncs -= 1

    def _overload(self) -> str | None:
        """Return the refusal for a further call, if too many are waiting."""
        if self.calls_in_flight + self._syncs < self._most_waiting:
            return None
        return f"The server is busy: {self._most_waiting} of your calls are waiting.\n{TRY_AGAIN}"

    async def _reading(self, context: Context, work: Callable[[], T], not_found: int = types.INVALID_PARAMS) -> T:
        """Run the `work` of a resource or a prompt in its turn. Its failures are protocol errors."""

        def read() -> T:
            self.offer.connection.caller.for_reading(even_deleted=True)
            return work()

        if refusal := self._overload():
            raise MCPError(types.INTERNAL_ERROR, refusal)
        try:
            return await self._in_turn(context, read, only_reads=True)
        except GitmemError as error:
            code = types.INVALID_PARAMS if isinstance(error, BadInput) else types.INTERNAL_ERROR
            raise protocol_error(not_found if isinstance(error, NotFound) else code, error) from error

    async def announce(self, news: News) -> None:
        changed = set(news.uris)
        for uri in sorted(self._listened):
            if canonical(uri) in changed:
                await self._bus.publish(ResourceUpdated(uri))
        if news.list_changed:
            await self._bus.publish(ResourcesListChanged())
        if news.tools_changed:
            await self._bus.publish(ToolsListChanged())
        is_for_all = news.list_changed or news.tools_changed
        if not (changed or is_for_all):
            return
        for client in [client for client in self._clients.values() if client.subscribed or is_for_all]:
            with anyio.move_on_after(_TICK_SECONDS), suppress(*_GONE):  # one client must not hold up the others
                for uri in sorted(client.subscribed):
                    if client.session and canonical(uri) in changed:
                        await client.session.send_resource_updated(uri)
                if client.session and news.list_changed:
                    await client.session.send_resource_list_changed()
                if client.session and news.tools_changed:
                    await client.session.send_tool_list_changed()

    async def _list_tools(self, context: Context, params: Paged) -> types.ListToolsResult:
        _check_first_page(params)
        self._client(context)  # from now on it is told of changes
        names = await asyncio.to_thread(self.offer.listed_tools)
        self._given_lists |= {names, self.listed_early or names}
        self.listed_early = None
        return types.ListToolsResult.model_validate({"tools": self.offer.describe_tools(names)})

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        connection = self._client(context).connection
        if (tool := self.offer.tools.get(params.name)) is None:
            names = ", ".join(tool.name for tool in self.offer.tools.values() if not tool.is_listed)
            here = " on this read-only connection" if params.name in self.offer.withheld else ""
            text = f"There is no tool {quote(params.name)}{here}.\nThe tools are: {names}"
            if here:
                return _failure(text)
            raise MCPError(types.INVALID_PARAMS, escaped(text))
        if refusal := self._overload():
            return _failure(refusal)
        if tool.effect in ("adds", "deletes") and not (self.offer.knows_scope or (params.arguments or {}).get("scope")):
            return _failure(_NO_PROJECT)
        call = Call(connection, connection.actor(_client_name(context), time.time()), {})
        run = partial(self._run, tool, call, params.arguments or {})
        if tool.effect == "syncs":
            return (await self._aside(context, run))[0]
        result, news = await self._in_turn(context, run, tool.effect == "reads")
        await self.announce(news)
        if self.stand_in and result.structured_content and len(getattr(result.content[0], "text", "")) > _LARGE:
            result.structured_content = self.stand_in(result.structured_content)
        return result

    def _run(self, tool: Tool, call: Call, given: dict[str, Any]) -> tuple[types.CallToolResult, News]:
        news = News()
        try:
            if tool.requires_scope and not given.get("scope"):
                raise self.offer.connection.scope_required()
            call.arguments = arguments.check(tool.schema, given)
            reply = tool.run(call)
            result = _success(reply.with_commit(call.commit) if tool.names_commit else reply, call.notices)
            if tool.effect != "syncs":  # which runs aside, so the next tick announces what it changed
                with suppress(GitmemError):  # the call itself has succeeded
                    call.caller.watch(call.get("scope") or None)
                    news = self.resources.news()
        except GitmemError as error:
            result = _failure(error_for(call.connection.grant, error))
        except Exception as error:
            logger.exception("%s failed", tool.name)
            result = _failure(f"gitmem failed unexpectedly ({error!r}).\nThe server's log has the details.")
        return result, news

    async def _list_resources(self, context: Context, params: Paged) -> types.ListResourcesResult:
        return await self._reading(context, lambda: self.resources.listing(params.cursor if params else None))

    async def _list_resource_templates(self, _: Context, params: Paged) -> types.ListResourceTemplatesResult:
        _check_first_page(params)
        return types.ListResourceTemplatesResult(resource_templates=[NOTE_TEMPLATE] if self.offer.has_notes else [])

    async def _read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        reads = self._client(context).connection.reads
        not_found = (
            _RESOURCE_NOT_FOUND if context.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS else types.INVALID_PARAMS
        )
        return await self._reading(context, lambda: self.resources.read(params.uri, reads), not_found)

    async def _subscribe(self, context: Context, params: types.SubscribeRequestParams) -> types.EmptyResult:
        self._client(context).subscribed.add(params.uri)
        return types.EmptyResult()

    async def _unsubscribe(self, context: Context, params: types.UnsubscribeRequestParams) -> types.EmptyResult:
        self._client(context).subscribed.discard(params.uri)
        return types.EmptyResult()

    async def _listen(
        self, context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        self._listened.update(params.notifications.resource_subscriptions or ())
        return await self._listener(context, params)

    async def _list_prompts(self, _: Context, params: Paged) -> types.ListPromptsResult:
        _check_first_page(params)
        return types.ListPromptsResult.model_validate({"prompts": self.offer.describe_prompts()})

    async def _get_prompt(self, context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if (prompt := self.offer.prompts.get(params.name)) is None:
            text = f"There is no prompt {quote(params.name)}. Try {', '.join(self.offer.prompts)}"
            raise MCPError(types.INVALID_PARAMS, text)
        connection, scope = self._client(context).connection, (params.arguments or {}).get("scope", "")
        call = Call(connection, connection.actor(_client_name(context), time.time()), {"scope": scope.strip()})
        text = await self._reading(context, lambda: prompt.write(call))
        message = types.PromptMessage(role="user", content=types.TextContent(text=escaped(text)))
        return types.GetPromptResult(description=prompt.description, messages=[message])


async def keep_up(workers: Workers, serving: Callable[[], list[App]]) -> None:
    """Between calls, commit hand edits that have settled and announce what others have changed."""

    def tick(apps: list[App]) -> list[tuple[App, News]]:
        return [(app, app.look_around(commit_quiet=app is apps[0])) for app in apps]

    while True:
        with workers.logging_failure("changes were not announced"):
            found = await asyncio.wrap_future(workers.writer.submit(tick, serving()))
            await asyncio.gather(*(app.announce(news) for app, news in found if any(news)))
        await asyncio.sleep(_TICK_SECONDS)


def _client_name(context: Context) -> str:
    client = context.session.client_params
    return shorten(masked(client.client_info.name[:500]), 100) if client else "unknown"


def protocol_error(code: int, error: GitmemError) -> MCPError:
    return MCPError(code, escaped(mend_unicode(str(error))))


def _check_first_page(params: Paged) -> None:
    """Refuse any cursor, for a list that has only one page."""
    if params and params.cursor:
        raise protocol_error(types.INVALID_PARAMS, bad_cursor(params.cursor))


def _success(reply: Reply, notices: list[str]) -> types.CallToolResult:
    """Build a result. Notices stay out of a reply's own text, which programs for the official server parse."""
    notice = mend_unicode(" ".join(filter(None, [(reply.data or {}).get("notice"), *notices])))
    data = reply.data | {"notice": notice} if reply.data and notice else reply.data
    if reply.text is not None:
        texts = [reply.text, notice] if notice else [reply.text]
    elif reply.brief:
        texts = [json_text(reply.brief | {"notice": notice} if notice else reply.brief, indent=None)]
    else:
        texts = [json_text(data)]
    result = types.CallToolResult(content=[types.TextContent(text=escaped(text)) for text in texts])
    if data is not None:
        result.structured_content = _escaped_json(data)
    return result


def _escaped_json(data: Json) -> Json:
    """Escape each of the data's texts. Its JSON tells whether any needs that, since walking a large graph is slow."""
    text = json_text(data, indent=None)
    is_plain = "</" not in text and escaped(text) == text  # as a tag that one text opens may be closed in the next
    return data if is_plain else _escaped_value(pydantic_core.from_json(text))


def _escaped_value(value: Any) -> Any:
    """Escape each text as JSON has it. JSON spells out ASCII's controls itself, so those stay as they are stored."""
    if isinstance(value, dict):
        return {escaped(key): _escaped_value(one) for key, one in value.items()}
    if isinstance(value, list):
        return list(map(_escaped_value, value))
    return pydantic_core.from_json(escaped(json_text(value))) if isinstance(value, str) else value


def _failure(text: str) -> types.CallToolResult:
    # A lone surrogate in a result, from a path say, would end the process.
    return types.CallToolResult(content=[types.TextContent(text=escaped(mend_unicode(text)))], is_error=True)

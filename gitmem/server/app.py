"""The protocol's handlers, for one connection."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import mcp.types as types
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated

from gitmem import __version__
from gitmem.errors import GitmemError
from gitmem.memory import graph
from gitmem.model.text import mend_unicode, quote, shorten
from gitmem.server import arguments, toolsets
from gitmem.server.tool import Call, Connection, Reply, Tool, json_text

T = TypeVar("T")
Context = ServerRequestContext[Any, Any]

GRAPH_URI = "memory://knowledge-graph"

logger = logging.getLogger("gitmem")


class App:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._tools = {tool.name: tool for tool in toolsets.tools(connection.toolsets, connection.scope)}
        # One thread, so that calls apply in the order they arrived while the loop stays free for pings.
        self.worker = ThreadPoolExecutor(1, "gitmem")
        self.calls_in_flight = 0
        self._subscribed = False
        self._bus = InMemorySubscriptionBus()
        self.server: Server[Any] = Server(
            "gitmem",
            version=__version__,
            instructions=toolsets.instructions(connection.toolsets, connection.scope),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_resource_templates,
            on_read_resource=self._read_resource,
            on_subscribe_resource=self._subscribe,
            on_unsubscribe_resource=self._unsubscribe,
            on_subscriptions_listen=ListenHandler(self._bus),
        )

    async def _in_turn(self, work: Callable[[], T]) -> T:
        """Must be a handler's first await: that is what fixes its place in the queue."""
        self.calls_in_flight += 1
        try:
            return await asyncio.wrap_future(self.worker.submit(work))
        finally:
            self.calls_in_flight -= 1

    async def _list_tools(self, _: Context, __: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_describe, self._tools.values())))

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        tool = self._tools.get(params.name)
        if tool is None:
            return _failure(f"There is no tool {quote(params.name)}.\nThe tools are: {', '.join(self._tools)}")
        client = context.session.client_params
        actor = self._connection.actor(shorten(client.client_info.name, 100) if client else "unknown", time.time())
        call = Call(self._connection, actor, {})
        result = await self._in_turn(lambda: _run(tool, call, params.arguments))
        if call.changed_own_scope:
            # Clients of the handshake revisions subscribe; later ones listen.
            if self._subscribed:
                await context.session.send_resource_updated(GRAPH_URI)
            await self._bus.publish(ResourceUpdated(GRAPH_URI))
        return result

    async def _list_resources(self, _: Context, __: types.PaginatedRequestParams | None) -> types.ListResourcesResult:
        resource = types.Resource(
            uri=GRAPH_URI,
            name="knowledge-graph",
            title="Knowledge Graph",
            description="Every entity and relation of the default scope",
            mime_type="application/json",
        )
        return types.ListResourcesResult(resources=[resource])

    async def _list_resource_templates(
        self, _: Context, __: types.PaginatedRequestParams | None
    ) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def _read_resource(self, _: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        if params.uri != GRAPH_URI:
            raise MCPError(types.INVALID_PARAMS, f"There is no resource {quote(params.uri)}. Try {GRAPH_URI}")
        store, scope = self._connection.store, self._connection.scope
        try:
            text = await self._in_turn(lambda: json_text(graph.read_graph(store.scope(scope))))
        except GitmemError as error:
            raise MCPError(types.INTERNAL_ERROR, mend_unicode(str(error))) from error
        contents = types.TextResourceContents(uri=GRAPH_URI, mime_type="application/json", text=text)
        return types.ReadResourceResult(contents=[contents])

    async def _subscribe(self, _: Context, params: types.SubscribeRequestParams) -> types.EmptyResult:
        self._subscribed |= params.uri == GRAPH_URI
        return types.EmptyResult()

    async def _unsubscribe(self, _: Context, params: types.UnsubscribeRequestParams) -> types.EmptyResult:
        self._subscribed &= params.uri != GRAPH_URI
        return types.EmptyResult()


def _describe(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.effect == "reads",
        destructive_hint=tool.effect == "deletes",
        idempotent_hint=tool.effect != "adds",
        open_world_hint=False,
    )
    return types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints)


def _run(tool: Tool, call: Call, given: dict[str, Any] | None) -> types.CallToolResult:
    try:
        if "scope" in tool.schema.get("required", ()) and not (given or {}).get("scope"):
            raise call.connection.scope_required()
        call.arguments = arguments.check(tool.schema, given)
        return _success(tool.run(call), call.notices)
    except GitmemError as error:
        return _failure(str(error))
    except Exception as error:
        logger.exception("%s failed", tool.name)
        return _failure(f"gitmem failed unexpectedly ({error!r}).\nThe server's log has the details.")


def _success(reply: Reply, notices: list[str]) -> types.CallToolResult:
    """A notice leaves the first text block as a program written for the official server expects it."""
    notice = mend_unicode(" ".join(filter(None, [reply.data.get("notice"), *notices])))
    data = reply.data | {"notice": notice} if notice else reply.data
    texts = [json_text(data)] if reply.text is None else [reply.text, *([notice] if notice else [])]
    return types.CallToolResult(content=[types.TextContent(text=text) for text in texts], structured_content=data)


def _failure(text: str) -> types.CallToolResult:
    # A lone surrogate in a result, from a path say, would end the process.
    return types.CallToolResult(content=[types.TextContent(text=mend_unicode(text))], is_error=True)

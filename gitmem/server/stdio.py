"""Serving one client over standard input and output."""

import gc
import os
import signal
from collections.abc import Callable
from concurrent.futures import wait
from functools import partial
from typing import IO

import anyio
from mcp.server.context import CallNext, HandlerResult
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp.types import CLIENT_INFO_META_KEY, JSONRPCRequest

from gitmem.server.app import App, Context, keep_up
from gitmem.server.streams import Input, Output
from gitmem.server.tools.tool import ClientConnection
from gitmem.server.tools.toolsets import OPENING_CHARACTERS
from gitmem.server.workers import Workers

# Clients allow a server some seconds to answer. Start-up work that takes longer goes on ahead of the first call.
_START_UP_SECONDS = 3
_ENDINGS = (signal.SIGTERM, signal.SIGINT)


def serve(requests: IO[bytes], connection: ClientConnection, start_up: Callable[[], None], sync: bool | None) -> None:
    store, workers = connection.caller.store, Workers(connection.caller, sync)
    app = App(connection, workers)
    app.server.middleware.append(_briefly_for_codex)

    def terminate(*_: object) -> None:
        # This waits for a write in progress, and releases git's index. The input thread cannot be stopped.
        try:
            with workers.writing, store.in_use():
                workers.end_background_work()
                os._exit(0)
        finally:
            os._exit(0)

    async def run() -> None:
        output = Output()
        app.stand_in = output.stand_in
        given = Input(requests, output, lambda: bool(app.calls_in_flight), partial(_answer_alone, app))
        streams = stdio_server(given, output)
        async with streams as (incoming, outgoing), anyio.create_task_group() as tasks:
            tasks.start_soon(keep_up, workers, lambda: [app])
            await app.server.run(incoming, outgoing, app.server.create_initialization_options())
            tasks.cancel_scope.cancel()

    gc.freeze()  # what has been loaded stays, so no collection need look at it again
    for ending in _ENDINGS:
        signal.signal(ending, terminate)
    workers.started = workers.writer.submit(start_up)
    wait([workers.started], _START_UP_SECONDS)
    anyio.run(run)
    workers.finish_calls()
    for ending in _ENDINGS:
        signal.signal(ending, signal.SIG_IGN)  # the handler must not run in the middle of this last write
    workers.end_background_work()
    workers.started.result()


async def _briefly_for_codex(ctx: Context, call_next: CallNext) -> HandlerResult:
    """Give Codex only the opening sentences of the instructions. It repeats them in the description of every tool."""
    result = await call_next(ctx)
    if ctx.method in ("initialize", "server/discover") and isinstance(result, dict) and ctx.params:
        client = ctx.params.get("clientInfo") or (ctx.params.get("_meta") or {}).get(CLIENT_INFO_META_KEY)
        if isinstance(client, dict) and client.get("name") == "codex-mcp-client":
            opening = f"{result['instructions']} "[: OPENING_CHARACTERS + 1]
            return result | {"instructions": opening[: opening.rindex(". ") + 1]}
    return result


async def _answer_alone(app: App, request: JSONRPCRequest) -> str:
    """Answer a request as if it were the only one of its connection."""
    requests, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, replies = anyio.create_memory_object_stream[SessionMessage]()
    async with replies, anyio.create_task_group() as tasks, requests:
        tasks.start_soon(app.server.run, incoming, outgoing, app.server.create_initialization_options())
        await requests.send(SessionMessage(request))
        reply = await replies.receive()
    return reply.message.model_dump_json(by_alias=True, exclude_unset=True)

"""Running the SDK's session on standard input and output."""

import asyncio
import json
from collections.abc import AsyncIterator
from functools import partial
from typing import cast

import anyio
import pydantic_core
from mcp.os.win32.utilities import rebind_std_handle_to_fd
from mcp.server.context import CallNext, HandlerResult
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp.types import CLIENT_INFO_META_KEY, INVALID_REQUEST, PARSE_ERROR, JSONRPCRequest

from gitmem.model import limits
from gitmem.server.app import App, Context, keep_up
from gitmem.server.offer import Offer
from gitmem.server.streams import StandardInput, StandardOutput, TooLarge, request_in
from gitmem.server.workers import Workers

_REPLY_SECONDS = 0.02
_TOO_LARGE = f"The request is too large; the limit is {limits.REQUEST_BYTES >> 20} MiB. Split it over several calls."


def run_session(app: App, workers: Workers, given: StandardInput, output: StandardOutput) -> None:
    async def run() -> None:
        # The SDK only iterates over the one, and calls `write` and `flush` of the other.
        files = cast("tuple[anyio.AsyncFile[str], anyio.AsyncFile[str]]", (_requests(app, given, output), output))
        async with stdio_server(*files) as (incoming, outgoing), anyio.create_task_group() as tasks:
            tasks.start_soon(keep_up, workers, lambda: [app])
            await app.server.run(incoming, outgoing, app.server.create_initialization_options())
            tasks.cancel_scope.cancel()

    rebind_std_handle_to_fd(0)
    app.stand_in = output.stand_in
    app.server.middleware.append(partial(_with_clients_instructions, app.offer))
    anyio.run(run)


async def _requests(app: App, given: StandardInput, output: StandardOutput) -> AsyncIterator[str]:
    """Yield the lines for the SDK. The end of input waits for the calls before it, which the SDK would drop.

    The SDK keeps to the revision of the first request that it gets, but a client that tires of waiting for
    `server/discover` goes on with `initialize`. So until another request comes, each of those is answered alone.
    """
    has_begun = False
    async for line in _lines(given):
        if isinstance(line, TooLarge):
            output.send(_error_reply(line.id, INVALID_REQUEST, _TOO_LARGE))
        elif _is_unanswerable(line):
            output.send(_error_reply("null", PARSE_ERROR, "Parse error"))
        elif has_begun or (request := request_in(line)) is None:
            yield line
        elif request["method"] == "server/discover":
            await output.write(await _answer_alone(app, JSONRPCRequest.model_validate(request)) + "\n")
        else:
            has_begun = True
            yield line
    idle = 0
    while idle < 3:
        await anyio.sleep(_REPLY_SECONDS)
        idle = 0 if app.calls_in_flight else idle + 1


async def _lines(given: StandardInput) -> AsyncIterator[str | TooLarge]:
    has_come = asyncio.Event()
    given.hand_over(partial(asyncio.get_running_loop().call_soon_threadsafe, has_come.set))
    while True:
        while not given.lines:
            await has_come.wait()
            has_come.clear()
        if not (line := given.lines.popleft()):
            return
        yield line


async def _with_clients_instructions(offer: Offer, ctx: Context, call_next: CallNext) -> HandlerResult:
    result = await call_next(ctx)
    if ctx.method in ("initialize", "server/discover") and isinstance(result, dict) and ctx.params:
        client = ctx.params.get("clientInfo") or (ctx.params.get("_meta") or {}).get(CLIENT_INFO_META_KEY)
        return result | {"instructions": offer.instructions_for(client)}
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


def _is_unanswerable(line: str) -> bool:
    """Say whether a line is not JSON and has no id. The SDK answers a broken line only if it can find its id."""
    if line.strip() and '"id"' not in line:
        try:
            pydantic_core.from_json(line)
        except ValueError:
            return True
    return False


def _error_reply(request_id: str, code: int, message: str) -> str:
    return f'{{"jsonrpc":"2.0","id":{request_id},"error":{json.dumps({"code": code, "message": message})}}}\n'

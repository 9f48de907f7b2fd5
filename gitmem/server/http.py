"""Serving many clients over streamable HTTP. Each token has a server of its own, so no session or stream is shared."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gitmem.disk import descriptors
from gitmem.errors import Refused
from gitmem.model import limits
from gitmem.server.app import App, keep_up
from gitmem.server.connections import try_again
from gitmem.server.listening import Origins, listen, run
from gitmem.server.offer import Offer
from gitmem.server.tools.tool import ClientConnection
from gitmem.server.workers import Workers
from gitmem.store import tokens
from gitmem.store.tokens import Token

_LOOK_SECONDS = 0.5  # between looks for revoked tokens
# For each token.
_MOST_SESSIONS = 1000
_MOST_WAITING = 100  # calls
_SHARE_OF_CONNECTIONS = 0.75


class _TokenServer:
    """Serves one token's clients until `end`, which closes its sessions and streams."""

    def __init__(self, app: App) -> None:
        self.app = app
        self._manager = StreamableHTTPSessionManager(
            app.server, json_response=True, max_request_body_size=limits.REQUEST_BYTES, max_sessions=_MOST_SESSIONS
        )
        self._ready, self._ended = asyncio.Event(), asyncio.Event()
        self._requests: set[asyncio.Task[None]] = set()
        self.task = asyncio.create_task(self._run())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._ready.wait()
        if len(self._requests) >= _SHARE_OF_CONNECTIONS * descriptors.most_connections():
            await try_again("This token has too many open requests and streams.", 429)(scope, receive, send)
            return
        is_refused = False

        async def send_unless_full(message: Message) -> None:
            nonlocal is_refused
            if message.get("status") == 503:  # the SDK's refusal does not say what to do
                is_refused = True
                refusal = try_again(f"This token has {_MOST_SESSIONS:,} sessions open; close some.", 429)
                await refusal(scope, receive, send)
            elif not is_refused:
                await send(message)

        request = asyncio.create_task(self._manager.handle_request(scope, receive, send_unless_full))
        self._requests.add(request)
        try:
            with suppress(asyncio.CancelledError):  # its token was revoked, or the server is stopping
                await request
        finally:
            self._requests.discard(request)

    def end(self) -> None:
        self._ended.set()

    async def _run(self) -> None:
        async with self._manager.run():
            self._ready.set()
            try:
                await self._ended.wait()
            finally:
                for request in self._requests:
                    request.cancel()


class _Gate:
    def __init__(self, connection: ClientConnection, workers: Workers, origins: Origins) -> None:
        self._connection = connection
        self._store = connection.caller.store
        self._known = tokens.Tokens(self._store)
        self._workers = workers
        self._origins = origins
        self._servers: dict[Token, _TokenServer] = {}
        self._background: list[asyncio.Task[None]] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._background:
            keeping_up = keep_up(self._workers, lambda: [server.app for server in self._servers.values()])
            self._background = [asyncio.create_task(keeping_up), asyncio.create_task(self._end_revoked())]
        answer: ASGIApp = try_again("The server cannot read its store just now. Its log has the cause.")
        with self._store.maintenance.logging_failure("a request was turned away"):
            answer = self._route(scope)
        await answer(scope, receive, send)

    def _route(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        if refusal := self._origins.refusal(headers):
            return refusal
        if scope["path"] == "/healthz":
            return JSONResponse({"status": "ok"})
        if scope["path"].rstrip("/") != "/mcp":
            return PlainTextResponse("The server is at /mcp.\n", 404)
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        known = self._known.listed()
        token = tokens.matching(known, secret.strip()) if scheme.lower() == "bearer" else None
        if token is None:
            cause = "This server needs a token from `gitmem token create`, as `Authorization: Bearer TOKEN`.\n"
            return PlainTextResponse(cause, 401, {"WWW-Authenticate": "Bearer"})
        grant = self._connection.grant.narrowed_by(token.grant)
        if grant.scopes == ():
            return PlainTextResponse("This server offers none of that token's scopes.\n", 403)
        if token not in self._servers or self._servers[token].task.done():
            app = App(Offer(self._connection.another(grant)), self._workers, _MOST_WAITING)
            self._servers[token] = _TokenServer(app)
        return self._servers[token]

    async def _end_revoked(self) -> None:
        """End the servers of revoked tokens. While the tokens cannot be read, none counts as revoked."""
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            with self._store.maintenance.logging_failure("the tokens cannot be read"):
                for token in self._servers.keys() - self._known.listed():
                    self._servers.pop(token).end()


def serve(
    connection: ClientConnection,
    address: tuple[str, int],
    other_hosts: Sequence[str],
    sync: bool | None,
    ready: Callable[[str], None],
) -> None:
    if not tokens.listed(connection.caller.store):
        raise Refused(
            "Every client of an HTTP server needs a token, and this store has none.",
            "Make one with `gitmem token create NAME --scope SCOPE`.",
        )
    listener, url = listen(*address)
    workers = Workers(connection.caller, sync)
    gate = _Gate(connection, workers, Origins(address[0], other_hosts))
    run(gate, listener, lambda: ready(f"{url}/mcp"))
    workers.finish_calls()
    workers.end_background_work()

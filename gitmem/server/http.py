"""Serving many clients over streamable HTTP. Each token has a server of its own, so no session or stream is shared."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from gitmem.errors import GitmemError, Refused
from gitmem.model import limits
from gitmem.server.app import App
from gitmem.server.listening import Origins, is_loopback, listen, run
from gitmem.server.tools.tool import ClientConnection
from gitmem.server.workers import Workers
from gitmem.store import tokens
from gitmem.store.tokens import Token

_LOOK_SECONDS = 0.5  # between looks for revoked tokens


class _TokenServer:
    """Serve one token's clients. The server ends, with its sessions and streams, when the token is revoked."""

    def __init__(self, app: App, is_valid: Callable[[], bool]) -> None:
        self.manager = StreamableHTTPSessionManager(
            app.server, json_response=True, max_request_body_size=limits.REQUEST_BYTES
        )
        self.ready = asyncio.Event()
        self.requests: set[asyncio.Task[None]] = set()
        self.task = asyncio.create_task(self._run(app, is_valid))

    async def _run(self, app: App, is_valid: Callable[[], bool]) -> None:
        async with self.manager.run():
            self.ready.set()
            keeping_up = asyncio.create_task(app.keep_up())
            try:
                while is_valid():
                    await asyncio.sleep(_LOOK_SECONDS)
            finally:
                for task in (keeping_up, *self.requests):
                    task.cancel()


class _Gate:
    def __init__(self, connection: ClientConnection, workers: Workers, origins: Origins, needs_token: bool) -> None:
        self._connection = connection
        self._workers = workers
        self._origins = origins
        self._needs_token = needs_token
        self._servers: dict[Token | None, _TokenServer] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._route(scope)
        if isinstance(answer, Response):
            await answer(scope, receive, send)
            return
        await answer.ready.wait()
        answer.requests.add(request := asyncio.create_task(answer.manager.handle_request(scope, receive, send)))
        try:
            with suppress(asyncio.CancelledError):  # its token was revoked, or the server is stopping
                await request
        finally:
            answer.requests.discard(request)

    def _route(self, scope: Scope) -> Response | _TokenServer:
        headers = Headers(scope=scope)
        if refusal := self._origins.refusal(headers):
            return refusal
        if scope["path"] == "/healthz":
            return JSONResponse({"status": "ok"})
        if scope["path"].rstrip("/") != "/mcp":
            return PlainTextResponse("The server is at /mcp.\n", 404)
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        token = tokens.matching(self._tokens(), secret.strip()) if scheme.lower() == "bearer" else None
        if token is None and (self._needs_token or secret):
            cause = "This server needs a token from `gitmem token create`, as `Authorization: Bearer TOKEN`.\n"
            return PlainTextResponse(cause, 401, {"WWW-Authenticate": "Bearer"})
        grant = self._connection.grant.narrowed_by(token.grant) if token else self._connection.grant
        if grant.scopes == ():
            return PlainTextResponse("This server offers none of that token's scopes.\n", 403)
        if token not in self._servers or self._servers[token].task.done():
            app = App(self._connection.another(grant), self._workers)
            self._servers[token] = _TokenServer(app, lambda: self._is_valid(token))
        return self._servers[token]

    def _is_valid(self, token: Token | None) -> bool:
        return token in self._tokens() or (token is None and not self._needs_token)

    def _tokens(self) -> list[Token]:
        """List the tokens. Once there has been one, revoking the last does not open the server to all."""
        try:
            known = tokens.listed(self._connection.caller.store)
        except (GitmemError, OSError, KeyError, TypeError):
            self._needs_token = True
            return []
        self._needs_token |= bool(known)
        return known


def serve(
    connection: ClientConnection,
    address: tuple[str, int],
    other_hosts: Sequence[str],
    sync: bool | None,
    ready: Callable[[str], None],
) -> None:
    store, known = connection.caller.store, tokens.listed(connection.caller.store)
    if not known and (other_hosts or not is_loopback(address[0])):
        raise Refused(
            "A server that other machines can reach needs a token.",
            "Make one with `gitmem token create NAME --scope SCOPE`.",
        )
    if not known and (record := tokens.record(store)):
        raise Refused(
            "Every token has been revoked, and a server without one would open every scope to all.",
            f"Make one with `gitmem token create NAME --scope SCOPE`, or delete {record} if that is what you want.",
        )
    listener, url = listen(*address)
    workers = Workers(connection.caller, sync)
    gate = _Gate(connection, workers, Origins(address[0], other_hosts), needs_token=bool(known))
    run(gate, listener, lambda: ready(f"{url}/mcp"))
    workers.finish_calls()
    workers.end_background_work()

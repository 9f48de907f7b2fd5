"""Asking a client which folder it has open. VS Code starts a user's servers in the home folder, and tells no other way.

A client answers only after the handshake, so that is sent before the server knows its scope.
"""

import asyncio
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import unquote, urlsplit

from mcp import MCPError
from mcp.server.context import CallNext, HandlerResult
from mcp.server.session import ServerSession
from mcp.types import INTERNAL_ERROR, ListRootsRequest
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import BaseModel

from gitmem.errors import GitmemError
from gitmem.server.app import App, Context, protocol_error
from gitmem.server.offer import Offer
from gitmem.server.tools.tool import ClientConnection

_SECONDS = 10
# The stateless revision lets a server meet these with a question.
_CALLS = ("tools/call", "prompts/get", "resources/read")
_LISTS = ("tools/list", "resources/list")


class _Answer(BaseModel):
    roots: Any  # the SDK's own type refuses them all if one is no file


class RootsQuestion:
    """Stands before the requests that depend on the scope, and has the app serve the client's folder."""

    def __init__(self, app: App, connect_in: Callable[[str], ClientConnection], start: Callable[[], None]) -> None:
        """`start` is called once, before the first request that goes on after the question."""
        self._app = app
        self._connect_in = connect_in
        self._start: Callable[[], None] | None = start
        self._turn = asyncio.Lock()  # which keeps the requests in their order
        self._asking: asyncio.Task[None] | None = None  # kept, since the loop would let go of it
        self._has_asked = False  # in the stateless revision
        self._failure: GitmemError | None = None

    async def __call__(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        has_handshake = ctx.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS
        is_premature = has_handshake and not ctx.session.client_params  # which the SDK refuses
        if is_premature or ctx.method not in (_CALLS + _LISTS if has_handshake else _CALLS):
            return await call_next(ctx)
        params = dict(ctx.params or {})
        answers = params.pop("inputResponses", None)
        if not (has_handshake or self._has_asked) and answers is None:
            self._has_asked = True  # only once, as a client that cannot answer just gives up on the call
            return {"resultType": "input_required", "inputRequests": {"roots": {"method": "roots/list"}}}
        self._app.calls_in_flight += 1
        try:
            async with self._turn:
                if answers is not None and not self._app.offer.knows_scope:
                    await self._take_from(answers)
                if start := self._start:
                    if has_handshake:
                        await self._wait_for_answer(ctx.session)
                    self._start = None
                    if not self._failure:
                        start()
        finally:
            self._app.calls_in_flight -= 1
        if self._failure:
            raise protocol_error(INTERNAL_ERROR, self._failure)
        return await call_next(replace(ctx, params=params))

    async def _wait_for_answer(self, session: ServerSession) -> None:
        """Wait a while. An answer that comes later still counts from then on."""

        async def ask() -> None:
            with suppress(MCPError, ValueError):  # the client does not say
                await self._take((await session.send_request(ListRootsRequest(), _Answer)).roots)

        self._asking = self._asking or asyncio.create_task(ask())
        await asyncio.wait([self._asking], timeout=_SECONDS)

    async def _take_from(self, answers: Any) -> None:
        with suppress(LookupError, TypeError):  # the client does not say
            await self._take(answers["roots"]["roots"])

    async def _take(self, roots: Any) -> None:
        """Serve the first of the folders that is on this machine. With no roots at all, the client is in no project."""
        folder = None
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # it names none
            folder = next(filter(None, (_folder(root["uri"]) for root in roots)), None)
        if folder or roots == []:
            try:
                self._app.change_offer(await asyncio.to_thread(self._offer_in, folder))
            except GitmemError as error:
                self._failure = error

    def _offer_in(self, folder: str | None) -> Offer:
        return Offer(self._connect_in(folder) if folder else self._app.offer.connection)


def _folder(uri: str) -> str | None:
    scheme, host, path, *_ = urlsplit(uri)
    path = unquote(path if host in ("", "localhost") else f"//{host}{path}", errors="surrogateescape")
    if os.name == "nt":
        path = re.sub("^/(?=[A-Za-z]:)", "", path)
    return path if scheme == "file" and os.path.isdir(path) else None

"""Keeping a server's connections few enough, and closing those that have stalled."""

import asyncio
from typing import Any

import h11
from starlette.responses import JSONResponse, Response
from uvicorn.protocols.http.h11_impl import H11Protocol

from gitmem.disk import descriptors
from gitmem.errors import TRY_AGAIN

_SERVER_ERROR = -32603  # in JSON-RPC
_LOOK_SECONDS = 10
_LEAST_BYTES = 4096  # of a request, between two looks
_MOST_REFUSED = 16  # connections that stay open to be told so


def try_again(cause: str, status: int = 503) -> Response:
    """Make the answer to a request that the server cannot take now. MCP clients show only a JSON-RPC error's text."""
    error = {"jsonrpc": "2.0", "id": None, "error": {"code": _SERVER_ERROR, "message": f"{cause}\n{TRY_AGAIN}"}}
    return JSONResponse(error, status, {"Retry-After": "2", "Connection": "close"})


class Connection(H11Protocol):
    """Ends a connection whose client neither finishes its request nor takes the answer, which uvicorn never does."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._received = 0
        self._look(None)
        spare = descriptors.most_connections() - len(self.connections)
        if spare < 0:
            transport.abort()
        elif spare < _MOST_REFUSED:
            self.app = try_again("The server has too many connections.")

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _look(self, before: object) -> None:
        """End the connection if it waits for the client, and is at the same request, input and output as `before`."""
        unsent = self.transport.get_write_buffer_size()
        is_clients_turn = unsent or self.conn.their_state in (h11.IDLE, h11.SEND_BODY)
        progress = (self.cycle, self._received // _LEAST_BYTES, unsent) if is_clients_turn else None
        if progress and progress == before:
            self.transport.abort()
        else:
            self._timer: asyncio.TimerHandle = self.loop.call_later(_LOOK_SECONDS, self._look, progress)

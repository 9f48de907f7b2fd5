"""Standard input and output for the SDK, whose own streams do not limit a request and use a thread for every step."""

import asyncio
import json
import os
import re
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import IO, Any, cast

import anyio
import pydantic_core
from mcp.os.win32.utilities import rebind_std_handle_to_fd
from mcp.types import INVALID_REQUEST, PARSE_ERROR, JSONRPCRequest

from gitmem.errors import is_closed_pipe
from gitmem.model import limits

_REPLY_SECONDS = 0.02
_ID = rb'"id"\s*:\s*(-?[0-9]{1,18}|"[\w .:-]{0,200}")'
# Clients put the id among the first keys, or last.
_ID_FIRST = re.compile(rb'\s*\{(?:\s*"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*,)*\s*' + _ID)
_ID_LAST = re.compile(_ID + rb'(?:\s*,\s*"(?:jsonrpc|method)"\s*:\s*"[^"\\]*")*\s*\}\s*$')
_EDGE_BYTES = 1000
_STAND_IN = re.compile(r'\{"stand-in":"(\w{32})"\}')
_KEPT_SECONDS = 3600
_TOO_LARGE = f"The request is too large; the limit is {limits.REQUEST_BYTES >> 20} MiB. Split it over several calls."


class Output(anyio.AsyncFile[str]):
    """Write the replies. This takes over standard output, so that a stray print goes to standard error."""

    def __init__(self) -> None:
        self._stream = os.fdopen(os.dup(1), "wb")
        super().__init__(cast("IO[str]", self._stream))
        os.dup2(2, 1)
        self._stand_ins: dict[str, tuple[float, bytes]] = {}

    def stand_in(self, data: dict[str, Any]) -> dict[str, Any]:
        """Return a marker that `write` swaps for a large result, which the SDK would copy and check three times."""
        now, key = time.monotonic(), os.urandom(16).hex()
        # One whose call was cancelled is never written.
        self._stand_ins = {old: kept for old, kept in self._stand_ins.items() if now - kept[0] < _KEPT_SECONDS}
        self._stand_ins[key] = now, pydantic_core.to_json(data)
        return {"stand-in": key}

    async def write(self, text: Any) -> int:
        try:
            found = _STAND_IN.search(text) if self._stand_ins else None
            if found and (kept := self._stand_ins.pop(found[1], None)):
                self._stream.writelines([text[: found.start()].encode(), kept[1], text[found.end() :].encode()])
            else:
                self._stream.write(text.encode())
            self._stream.flush()
        except OSError as error:
            if not is_closed_pipe(error):  # then the end of input follows
                raise
        return len(text)

    async def flush(self) -> None:
        pass


class Input(anyio.AsyncFile[str]):
    """Read the requests. The end of input waits for the calls before it, which the SDK would otherwise drop.

    The SDK keeps to the revision of the first request that it gets, but a client that tires of waiting for
    `server/discover` goes on with `initialize`. So until another request comes, `answer_alone` answers those.
    """

    def __init__(
        self,
        stream: IO[bytes],
        output: Output,
        is_busy: Callable[[], bool],
        answer_alone: Callable[[JSONRPCRequest], Awaitable[str]],
    ) -> None:
        """Read from `stream`, which is a copy of standard input."""
        self._stream = stream
        # On Windows, a library that looks at standard input as it loads, like numpy, waits for a read of it to end.
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        rebind_std_handle_to_fd(0)
        super().__init__(cast("IO[str]", self._stream))
        self._output = output
        self._is_busy = is_busy
        self._answer_alone = answer_alone

    async def __aiter__(self) -> AsyncIterator[str]:
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[str | bytes | None]()

        def read() -> None:
            with suppress(RuntimeError):  # the loop has ended
                try:
                    while line := self._read_line():
                        loop.call_soon_threadsafe(lines.put_nowait, line)
                finally:
                    loop.call_soon_threadsafe(lines.put_nowait, None)

        threading.Thread(target=read, name="gitmem-input", daemon=True).start()
        has_begun = False
        while line := await lines.get():
            if isinstance(line, bytes):
                await self._output.write(_error_reply(line.decode(), INVALID_REQUEST, _TOO_LARGE))
            elif _is_unanswerable(line):
                await self._output.write(_error_reply("null", PARSE_ERROR, "Parse error"))
            elif has_begun or (request := _request(line)) is None:
                yield line
            elif request.method == "server/discover":
                await self._output.write(await self._answer_alone(request) + "\n")
            else:
                has_begun = True
                yield line
        idle = 0
        while idle < 3:
            await anyio.sleep(_REPLY_SECONDS)
            idle = 0 if self._is_busy() else idle + 1

    def _read_line(self) -> str | bytes:
        """Read one line as text. Of a line that is over the limit, return only its id, as bytes of JSON."""
        line = self._stream.readline(limits.REQUEST_BYTES + 1)
        if len(line) <= limits.REQUEST_BYTES or line.endswith(b"\n"):
            return line.decode(errors="replace")
        start, end = line[:_EDGE_BYTES], line[-_EDGE_BYTES:]
        while not end.endswith(b"\n") and (more := self._stream.readline(1 << 20)):
            end = (end + more)[-_EDGE_BYTES:]
        found = _ID_FIRST.match(start) or _ID_LAST.search(end)
        return found[1] if found else b"null"


def _request(line: str) -> JSONRPCRequest | None:
    try:
        return JSONRPCRequest.model_validate_json(line)
    except ValueError:
        return None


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

"""Standard input and output, in use before the SDK has loaded.

The SDK's own streams do not limit a request, and use a thread for every step.
"""

import json
import os
import re
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import IO, NamedTuple

from gitmem.errors import is_closed_pipe
from gitmem.model import limits
from gitmem.model.text import Json
from gitmem.server.opening import Opening
from gitmem.server.tools.tool import json_text

_ID = rb'"id"\s*:\s*(-?[0-9]{1,18}|"[\w .:-]{0,200}")'
# Clients put the id among the first keys, or last.
_ID_FIRST = re.compile(rb'\s*\{(?:\s*"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*,)*\s*' + _ID)
_ID_LAST = re.compile(_ID + rb'(?:\s*,\s*"(?:jsonrpc|method)"\s*:\s*"[^"\\]*")*\s*\}\s*$')
_EDGE_BYTES = 1000
_STAND_IN = re.compile(r'\{"stand-in":"(\w{32})"\}')
_KEPT_SECONDS = 3600
# How the id of a request begins that the SDK is given after it has been answered.
_ANSWERED = f"answered-{os.urandom(8).hex()}-"


class TooLarge(NamedTuple):
    """Stands for a request that is over the limit."""

    id: str  # as JSON


class StandardOutput:
    """Writes the replies. This takes over standard output, so that a stray print goes to standard error."""

    def __init__(self) -> None:
        self._stream = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._stand_ins: dict[str, tuple[float, str]] = {}
        self._latest_early_sender: threading.Thread | None = None

    def stand_in(self, data: Json) -> Json:
        """Return a marker that `write` swaps for a large result, which the SDK would copy and check three times."""
        now, key = time.monotonic(), os.urandom(16).hex()
        # One whose call was cancelled is never written.
        self._stand_ins = {old: kept for old, kept in self._stand_ins.items() if now - kept[0] < _KEPT_SECONDS}
        self._stand_ins[key] = now, json_text(data, indent=None)
        return {"stand-in": key}

    def send_early(self, line: str) -> None:
        """Send a line from another thread, ahead of every later one.

        So the caller can go on reading, as it must for a client that reads nothing until it has written all it has.
        """
        sender = threading.Thread(target=self._send_after, args=(self._latest_early_sender, line), daemon=False)
        sender.start()
        self._latest_early_sender = sender

    def send(self, line: str) -> None:
        self._send_after(self._latest_early_sender, line)

    def _send_after(self, sender: threading.Thread | None, line: str) -> None:
        if sender:
            sender.join()
        try:
            self._stream.write(line.encode())
            self._stream.flush()
        except OSError as error:
            if not is_closed_pipe(error):  # then the end of input follows
                raise

    async def write(self, line: str) -> None:
        """Send a line of the SDK's, unless it is a second answer."""
        found = _STAND_IN.search(line) if self._stand_ins else None
        if found and (kept := self._stand_ins.pop(found[1], None)):
            self.send(line[: found.start()] + kept[1] + line[found.end() :])
        elif _ANSWERED not in line[:_EDGE_BYTES]:
            self.send(line)

    async def flush(self) -> None:
        pass


class StandardInput:
    """Reads the requests on a thread, into `lines`, which ends with "". Until `hand_over`, it answers what it can."""

    def __init__(self, stream: IO[bytes], output: StandardOutput, opening: Opening) -> None:
        """Read from `stream`, which is a copy of standard input."""
        self.lines = deque[str | TooLarge]()
        self._stream = stream
        self._output = output
        self._opening: Opening | None = opening
        self._wake: Callable[[], object] = lambda: None
        # On Windows, a library that looks at standard input as it loads, like numpy, waits for a read of it to end.
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        threading.Thread(target=self._read, name="gitmem-input", daemon=True).start()

    def hand_over(self, wake: Callable[[], object]) -> None:
        """Answer nothing more, and call `wake` after each further line."""
        self._opening, self._wake = None, wake

    def _read(self) -> None:
        try:
            while line := self._read_line():
                opening = self._opening
                self._pass_on(self._answer(line, opening) if opening and isinstance(line, str) else line)
        finally:
            self._pass_on("")

    def _pass_on(self, line: str | TooLarge) -> None:
        self.lines.append(line)
        with suppress(RuntimeError):  # the loop has ended
            self._wake()

    def _answer(self, line: str, opening: Opening) -> str:
        """Answer a request if `opening` can. Return the line for the SDK, which then has an id of our own."""
        if _may_be_refused_as_json(line):
            self._opening = None
            return line
        request = request_in(line)
        if not request or (result := opening.answer(request["method"], request.get("params", {}))) is None:
            return line
        reply = {"jsonrpc": "2.0", "id": request["id"], "result": result}
        self._output.send_early(json.dumps(reply, ensure_ascii=False, separators=(",", ":")) + "\n")
        return json.dumps(request | {"id": _ANSWERED + os.urandom(4).hex()})

    def _read_line(self) -> str | TooLarge:
        line = self._stream.readline(limits.REQUEST_BYTES + 1)
        if len(line) <= limits.REQUEST_BYTES or line.endswith(b"\n"):
            return line.decode(errors="replace")
        start, end = line[:_EDGE_BYTES], line[-_EDGE_BYTES:]
        while not end.endswith(b"\n") and (more := self._stream.readline(1 << 20)):
            end = (end + more)[-_EDGE_BYTES:]
        found = _ID_FIRST.match(start) or _ID_LAST.search(end)
        return TooLarge(found[1].decode() if found else "null")


def _may_be_refused_as_json(line: str) -> bool:
    """Say whether the SDK's parser could refuse what Python's takes: deep nesting, or half a surrogate pair."""
    return line.count("{") + line.count("[") > 100 or "\\ud" in line.lower()


def request_in(line: str) -> Json | None:
    """Return the JSON-RPC request that a line holds, if it is one."""
    try:
        message = json.loads(line)
        is_request = message["jsonrpc"] == "2.0" and isinstance(message["method"], str)
        has_id = type(message["id"]) is int or message["id"].isprintable()
        return message if is_request and has_id and isinstance(message.get("params", {}), dict) else None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None

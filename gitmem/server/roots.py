"""Asking a client which folder it has open. VS Code starts a user's servers in the home folder, and tells no other way.

A client answers only after the handshake, so that is sent before the server knows its scope.
"""

import json
import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote, urlsplit

_ID = f"roots-{os.urandom(8).hex()}"
_SECONDS = 10


class RootsQuestion:
    def __init__(self, send: Callable[[str], None]) -> None:
        self._send = send
        self._lines_seen = 0
        self._folder: str | None = None
        self.is_over = threading.Event()

    def takes(self, line: str) -> bool:
        """Follow the client's lines, and say whether this one is its answer."""
        self._lines_seen += 1
        if self._lines_seen == 2:  # which ends the handshake
            self._send(json.dumps({"jsonrpc": "2.0", "id": _ID, "method": "roots/list"}) + "\n")
        if _ID not in line:
            return False
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):  # it names none
            self._folder = next(
                filter(None, (_folder(root["uri"]) for root in json.loads(line)["result"]["roots"])), None
            )
        self.is_over.set()
        return True

    def first_folder(self) -> str | None:
        """Wait for the answer, and return the first of its folders that is on this machine."""
        self.is_over.wait(_SECONDS)
        return self._folder


def _folder(uri: str) -> str | None:
    scheme, host, path, *_ = urlsplit(uri)
    path = unquote(path if host in ("", "localhost") else f"//{host}{path}", errors="surrogateescape")
    if os.name == "nt":
        path = re.sub("^/(?=[A-Za-z]:)", "", path)
    return path if scheme == "file" and os.path.isdir(path) else None

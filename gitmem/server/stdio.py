"""Serving one client over standard input and output."""

import os
import signal
import sys
from collections.abc import AsyncIterator, Callable
from concurrent.futures import wait
from io import TextIOWrapper

import anyio
from mcp.server import NotificationOptions
from mcp.server.stdio import stdio_server

from gitmem.memory.autosync import AutoSync
from gitmem.server.app import App
from gitmem.server.tool import Connection

# Clients allow a server some seconds to answer. Start-up work that takes longer goes on ahead of the first call.
_START_UP_SECONDS = 3
_REPLY_SECONDS = 0.02
_ENDINGS = (signal.SIGTERM, signal.SIGINT)


class _Input(anyio.AsyncFile[str]):
    """Holds back the end of input until the calls before it are done, which the SDK would otherwise drop."""

    def __init__(self, app: App) -> None:
        super().__init__(TextIOWrapper(os.fdopen(os.dup(sys.stdin.fileno()), "rb"), "utf-8", "replace"))
        self._app = app

    async def __aiter__(self) -> AsyncIterator[str]:
        while line := await self.readline():
            yield line
        idle = 0
        while idle < 3:
            await anyio.sleep(_REPLY_SECONDS)
            idle = 0 if self._app.calls_in_flight else idle + 1


def serve(connection: Connection, start_up: Callable[[], None], sync: bool | None) -> None:
    app = App(connection)
    syncing = AutoSync(connection.store, connection.tokens, sync)

    def terminate(*_: object) -> None:
        # This waits for a write in progress, and releases git's index. The input thread cannot be stopped.
        try:
            connection.store.lock.threads.acquire()
            app.hand_edits.close()
            connection.store.close()
            syncing.close()
        finally:
            os._exit(0)

    async def run() -> None:
        options = NotificationOptions(resources_changed=app.resources.has_notes)
        async with stdio_server(stdin=_Input(app)) as (incoming, outgoing), anyio.create_task_group() as tasks:
            tasks.start_soon(app.keep_up)
            await app.server.run(incoming, outgoing, app.server.create_initialization_options(options))
            tasks.cancel_scope.cancel()

    for ending in _ENDINGS:
        signal.signal(ending, terminate)
    with app.worker:
        started = app.worker.submit(start_up)
        wait([started], _START_UP_SECONDS)
        anyio.run(run)
    for ending in _ENDINGS:
        signal.signal(ending, signal.SIG_IGN)  # the handler must not run in the middle of this last write
    app.hand_edits.close()
    syncing.close()
    started.result()

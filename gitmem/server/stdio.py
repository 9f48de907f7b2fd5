"""Serving one client over standard input and output."""

import gc
import os
import signal
from collections.abc import Callable
from concurrent.futures import wait

import anyio
from mcp.server.stdio import stdio_server

from gitmem.memory.sync.background import AutoSync
from gitmem.server.app import App, Shared
from gitmem.server.streams import Input, Output
from gitmem.server.tools.tool import ClientConnection

# Clients allow a server some seconds to answer. Start-up work that takes longer goes on ahead of the first call.
_START_UP_SECONDS = 3
_ENDINGS = (signal.SIGTERM, signal.SIGINT)


def serve(connection: ClientConnection, start_up: Callable[[], None], sync: bool | None) -> None:
    app = App(connection, Shared())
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
        output = Output()
        app.stand_in = output.stand_in
        streams = stdio_server(Input(output, lambda: bool(app.calls_in_flight)), output)
        async with streams as (incoming, outgoing), anyio.create_task_group() as tasks:
            tasks.start_soon(app.keep_up)
            await app.server.run(incoming, outgoing, app.server.create_initialization_options())
            tasks.cancel_scope.cancel()

    gc.freeze()  # what has been loaded stays, so no collection need look at it again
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

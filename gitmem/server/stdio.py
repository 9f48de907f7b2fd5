"""Serving one client over standard input and output."""

import gc
import os
import signal
from collections.abc import Callable
from typing import IO

from gitmem.server.offer import Offer
from gitmem.server.opening import Opening
from gitmem.server.streams import StandardInput, StandardOutput
from gitmem.server.tools.tool import ClientConnection

_ENDINGS = (signal.SIGTERM, signal.SIGINT)


def serve(
    requests: IO[bytes],
    connection: ClientConnection,
    connect_in: Callable[[str], ClientConnection] | None,
    start_up: Callable[[ClientConnection], None],
    sync: bool | None,
) -> None:
    """Serve until the input ends. `start_up` runs ahead of the first call, and the handshake does not wait for it.

    With `connect_in`, the client is asked for its folder, and is served the connection for that.
    """
    early_endings: list[int] = []
    for ending in _ENDINGS:  # a client that has had its answer may end the server before `start_up` can run
        signal.signal(ending, lambda number, _: early_endings.append(number))
    offer, output = Offer(connection, knows_scope=not connect_in), StandardOutput()
    opening = Opening(offer)
    given = StandardInput(requests, output, opening)

    from gitmem.server.app import App
    from gitmem.server.roots import RootsQuestion
    from gitmem.server.stdio_session import run_session
    from gitmem.server.workers import Workers

    store, workers = connection.caller.store, Workers(connection.caller, sync)
    app = App(offer, workers)
    app.listed_early = None if connect_in else opening.tools

    def start() -> None:
        workers.started = workers.writer.submit(start_up, app.offer.connection)

    def terminate(*_: object) -> None:
        # This waits for `start_up` and for a write, and releases git's index. The input thread cannot be stopped.
        try:
            workers.started.exception()
            with workers.writing, store.in_use():
                workers.end_background_work()
                os._exit(0)
        finally:
            os._exit(0)

    gc.freeze()  # what has been loaded stays, so no collection need look at it again
    if connect_in:
        app.server.middleware.append(RootsQuestion(app, connect_in, start))
    else:
        start()
    for ending in _ENDINGS:
        signal.signal(ending, terminate)
    if early_endings:
        terminate()
    run_session(app, workers, given, output)
    workers.finish_calls()
    for ending in _ENDINGS:
        signal.signal(ending, signal.SIG_IGN)  # the handler must not run in the middle of this last write
    workers.end_background_work()
    workers.started.result()

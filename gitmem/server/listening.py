"""Listening for HTTP, and keeping web pages away: by the Host header, against DNS rebinding, and by the Origin."""

import gc
import ipaddress
import signal
import socket
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp

from gitmem.disk import descriptors
from gitmem.errors import BadInput
from gitmem.server.connections import Connection

_PARTING_SECONDS = 2  # for streams, which never end by themselves


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


class Origins:
    def __init__(self, host: str, also: Iterable[str] = ()) -> None:
        self._is_local = is_loopback(host)
        self._trusted = {_host_name(name) for name in also}
        self._names = {host.lower(), *self._trusted}
        if not self._is_local:
            self._names.add(socket.gethostname().lower())

    def refusal(self, headers: Headers) -> Response | None:
        hosts, origins = headers.getlist("host"), headers.getlist("origin")
        name = _host_name(hosts[0]) if len(hosts) == 1 else ""
        # No page can make a browser send a bare address to a host that does not have it.
        if not (name and (is_loopback(name) or name in self._names or (_address(name) and not self._is_local))):
            return PlainTextResponse("This server does not answer to that Host.\n", 421)
        for origin in origins:
            place = origin.partition("://")[2]
            if place.lower() != hosts[0].lower() and not (place and _host_name(place) in self._trusted):
                return PlainTextResponse("This server does not answer pages of that Origin.\n", 403)
        return None


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """Open a listening socket, and return it with its URL."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        hint = "Choose another with --port; 0 picks a free one."
        raise BadInput(f"Cannot listen on {host}, port {port}: {error}", hint) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


class _Server(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """Let many clients wait to be accepted. asyncio has one setting for that and for how many it takes at once."""
        await super().startup(sockets)
        for listener in sockets or ():
            listener.listen(socket.SOMAXCONN)


def run(app: ASGIApp, listener: socket.socket, ready: Callable[[], None]) -> None:
    """Serve until the process is interrupted or terminated. Then return, as the caller has work left."""
    descriptors.allow_more()
    config = uvicorn.Config(
        app,
        http=Connection,
        backlog=descriptors.allowed() // 32,  # as many are accepted at once, before any can be turned away
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=_PARTING_SECONDS,
    )
    server = _Server(config)
    gc.freeze()  # what has been loaded stays, so no collection need look at it again
    for ending in (signal.SIGTERM, signal.SIGINT):
        signal.signal(ending, server.handle_exit)
    with listener:
        ready()
        server.run([listener])


def _host_name(place: str) -> str:
    try:
        return "" if "@" in place else urlsplit(f"//{place}").hostname or ""
    except ValueError:
        return ""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None

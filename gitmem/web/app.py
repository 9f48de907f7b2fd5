"""Checking the page's token, and routing its requests. Every change is by POST, and so is a long question."""

import hmac
import json
import secrets
from collections.abc import Callable, Mapping
from importlib import resources

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Send
from starlette.types import Scope as Connection

from gitmem.caller.caller import Caller
from gitmem.caller.hand_edit_watch import Watchers
from gitmem.errors import BadInput, GitmemError, NotFound, Outdated, explained
from gitmem.model import limits
from gitmem.model.text import to_json
from gitmem.server.listening import Origins, listen, run
from gitmem.store.actor import Actor
from gitmem.store.store import Store
from gitmem.web import actions, views
from gitmem.web.request import PageRequest
from gitmem.web.tidier import Tidier
from gitmem.web.wording import for_page

_HOST = "127.0.0.1"
_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
_HEADERS = {
    # Even if stored text did become markup, it could run nothing and load nothing.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class PageApp:
    def __init__(self, caller: Caller) -> None:
        self.token = secrets.token_urlsafe(24)
        self._caller = caller
        self._tidier = Tidier()
        self._origins = Origins(_HOST)
        static = resources.files("gitmem.web") / "static"
        files = {f"/{file.name}": file for folder in (static, static / "vendor") for file in folder.iterdir()}
        self._files = {path: file for path, file in files.items() if path.rpartition(".")[2] in _TYPES}

    async def __call__(self, connection: Connection, receive: Receive, send: Send) -> None:
        request = Request(connection, receive)
        response = self._origins.refusal(request.headers) or await self._answer(request, connection["path"])
        response.headers.update(_HEADERS)
        await response(connection, receive, send)

    async def _answer(self, request: Request, path: str) -> Response:
        name = path.removeprefix("/api/")
        handlers = {"GET": views.VIEWS, "POST": views.VIEWS | actions.ACTIONS}
        if request.method == "GET" and path in self._files and path != "/index.html":
            return self._file(path)  # these are the same for everyone
        given = request.headers.get("x-gitmem-token") or (request.method == "GET" and request.query_params.get("token"))
        if not hmac.compare_digest((given or "").encode(errors="replace"), self.token.encode()):
            return PlainTextResponse("Open the whole address that `gitmem ui` printed, with its token.\n", 403)
        if request.method == "GET" and path == "/":
            return self._file("/index.html")
        handler = handlers.get(request.method, {}).get(name)
        if handler is None:
            allowed = [method for method, known in handlers.items() if name in known]
            return Response(status_code=405, headers={"Allow": allowed[0]}) if allowed else Response(status_code=404)
        try:
            arguments: dict[str, object] = {**request.query_params} if request.method == "GET" else await _body(request)
            asked = PageRequest(self._caller, arguments, name in actions.ACTIONS, self._tidier)
            result, status = await run_in_threadpool(handler, asked), 200
        except (GitmemError, OSError) as failure:
            error = explained(failure)
            said = {"cause": for_page(error.cause), "hint": for_page(error.hint)}
            result = said | {"outdated": isinstance(error, Outdated)}
            status = 404 if isinstance(error, NotFound) else 400
        return Response(to_json(result), status, media_type="application/json")

    def _file(self, path: str) -> Response:
        return Response(self._files[path].read_bytes(), media_type=_TYPES[path.rpartition(".")[2]])


async def _body(request: Request) -> dict[str, object]:
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > limits.REQUEST_BYTES:
            raise BadInput("The request is too large.", "Shorten the text.")
    try:
        return dict(json.loads(data).items())
    except (ValueError, AttributeError, RecursionError):
        raise BadInput("The request is not a JSON object.", "Reload the page.") from None


def serve(
    store: Store,
    scope: str,
    port: int,
    remote_tokens: Mapping[str, str],
    ready: Callable[[str], None],
    places: tuple[str, ...] = (),
) -> None:
    """Serve the page until interrupted. `places` are the folders where the code that facts speak of may be."""
    watchers = Watchers(store)
    page = PageApp(Caller(store, "page", Actor("ui", places=places), lambda: scope, remote_tokens, watchers))
    listener, url = listen(_HOST, port)
    run(page, listener, lambda: ready(f"{url}/?token={page.token}"))
    watchers.close()

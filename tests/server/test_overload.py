"""A team server with more to do than it can take, with clients that stall, and with failures of its own."""

import asyncio
import errno
import json
import socket
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from support import (
    assert_git_agrees,
    create,
    entity,
    eventually,
    git,
    gitmem_after,
    observations,
    run,
    transaction_elsewhere,
    with_descriptors,
)

from gitmem.disk.batch import write_file

pytestmark = pytest.mark.slow

GREETING = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}
HEADERS = {"Accept": "application/json, text/event-stream", "Content_Type": "application/json"}


class Session:
    def __init__(self, server, secret):
        self._server, self._ids = server, iter(range(10**6))
        self.headers = HEADERS | {"Authorization": f"Bearer {secret}"}
        self.opening = self.ask("initialize", **GREETING)
        self.headers["Mcp_Session_Id"] = self.opening[1].get("mcp-session-id", "")

    def ask(self, method, **params):
        message = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        return self._server.ask("/mcp", message, **self.headers)

    def call(self, tool, **arguments):
        return json.loads(self.ask("tools/call", name=tool, arguments=arguments)[2])["result"]


def token(name):
    return run("token", "create", name, "--scope", "main").stdout.strip()


def connect(server, first_bytes=b""):
    connection = socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=30)
    connection.sendall(first_bytes)
    return connection


def head(session, method, length=0):
    lines = [f"{method} /mcp HTTP/1.1", "Host: 127.0.0.1", f"Content-Length: {length}"]
    lines += [f"{name.replace('_', '-')}: {value}" for name, value in session.headers.items()]
    return "\r\n".join([*lines, "", ""]).encode()


def received_until_closed(connection):
    received = b""
    with suppress(ConnectionError):
        while more := connection.recv(1 << 20):
            received += more
    return received


def test_stalled_connections_are_closed_while_a_stream_and_a_slow_call_stay(store, scope, listen):
    create(scope, "Alice")
    command = gitmem_after("from gitmem.server import connections", "connections._LOOK_SECONDS = 0.3")
    secret, server = token("ana"), listen("mcp", "--http", command=command)
    session = Session(server, secret)
    stalls = [b"", b"POST /mcp HT", head(session, "POST", 100)[:-2], head(session, "POST", 100) + b"{"]
    stalls.append(b"GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\nGET /hea")
    session.ask("resources/subscribe", uri="memory://knowledge-graph")
    with ExitStack() as opened, ThreadPoolExecutor() as threads:
        stream = opened.enter_context(connect(server, head(session, "GET")))
        with transaction_elsewhere(store.root):
            slow = threads.submit(session.call, "create_entities", entities=[entity("Bob")])
            for _ in range(2):  # the second round outlasts any look at the stream and the call
                for connection in [opened.enter_context(connect(server, sent)) for sent in stalls]:
                    received_until_closed(connection)

        assert not slow.result().get("isError")
        heard = b""
        while b"resources/updated" not in heard:
            more = stream.recv(4096)
            assert more
            heard += more


def test_a_client_that_takes_no_answer_is_cut_off(scope, listen):
    create(scope, "Alice", *(f"{number} {'x' * 60_000}" for number in range(100)))
    command = gitmem_after("from gitmem.server import connections", "connections._LOOK_SECONDS = 0.2")
    secret, server = token("ana"), listen("mcp", "--http", command=command)
    session = Session(server, secret)
    call = json.dumps({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "read_graph"}}).encode()

    with connect(server, head(session, "POST", len(call)) + call) as deaf:
        assert deaf.recv(15) == b"HTTP/1.1 200 OK"
        for _ in range(3):  # each takes at least one look
            with connect(server) as silent:
                received_until_closed(silent)

        assert len(received_until_closed(deaf)) < 12_000_000  # the answer has each text twice


def test_a_tokens_waiting_calls_are_bounded_and_hold_up_no_other_tokens_reads(store, scope, listen):
    create(scope, "Alice")
    secrets, server = (token("ana"), token("ben")), listen("mcp", "--http")
    ana, ben = (Session(server, secret) for secret in secrets)

    with ThreadPoolExecutor(105) as threads, transaction_elsewhere(store.root) as other:
        calls = {threads.submit(ana.call, "create_entities", entities=[entity(f"E{n}")]): n for n in range(105)}
        finished = as_completed(calls, 60)
        refused = [next(finished) for _ in range(5)]
        assert ben.call("read_graph")["structuredContent"]["entities"] == [entity("Alice")]
        other.stdin.close()

    assert all("Nothing was done. Try again" in call.result()["content"][0]["text"] for call in refused)
    written = {f"E{number}" for call, number in calls.items() if call not in refused}
    assert observations(scope).keys() == {"Alice", "Pending", *written}
    assert int(git(scope.path, "rev-list", "--count", "HEAD")) == 103
    assert_git_agrees(scope.path)  # though the writes that waited left git's index to the last


def test_a_tokens_sessions_are_bounded(store, listen):
    ana, ben = token("ana"), token("ben")
    server = listen("mcp", "--http", command=gitmem_after("from gitmem.server import http", "http._MOST_SESSIONS = 2"))
    first, _, third = (Session(server, ana) for _ in range(3))
    status, headers, text = third.opening

    assert (status, headers["Retry-After"], "Try again" in text) == (429, "2", True)
    assert first.ask("ping")[0] == Session(server, ben).opening[0] == 200


def test_at_the_limit_of_descriptors_clients_are_told_to_try_again_and_keep_their_sessions(scope, listen):
    create(scope, "Alice")
    secret = token("ana")
    server = listen("mcp", "--http", command=gitmem_after(with_descriptors(256)))
    session = Session(server, secret)
    with ExitStack() as opened:
        for _ in range(85):
            opened.enter_context(connect(server))
        status, _, text = session.ask("ping")
        assert (status, "Try again" in text) == (503, True)
        for _ in range(300):
            opened.enter_context(connect(server))

    def is_served():
        with suppress(ConnectionError):
            return session.ask("ping")[0] == 200

    eventually(is_served)
    assert not session.call("create_entities", entities=[entity("Bob")]).get("isError")


def test_one_token_cannot_take_every_connection(store, listen):
    ana, ben = token("ana"), token("ben")
    server = listen("mcp", "--http", command=gitmem_after(with_descriptors(256)))
    sessions = [Session(server, ana) for _ in range(75)]
    with ExitStack() as opened:
        answers = [opened.enter_context(connect(server, head(one, "GET"))).recv(12) for one in sessions]

        assert answers == [b"HTTP/1.1 200"] * 72 + [b"HTTP/1.1 429"] * 3
        assert Session(server, ben).opening[0] == 200


@pytest.mark.parametrize("damage", [b"{", b'{"ana": {}}', b'{"ana": 1}', errno.EMFILE, errno.EIO])
def test_tokens_that_cannot_be_read_let_nobody_in_and_revoke_nobody(store, listen, tmp_path, damage):
    secret, file, failing = token("ana"), store.repo.state_folder / "tokens.json", tmp_path / "failing"
    failing_open = (
        "import builtins, os; real = open",
        "def failing(path, *rest, **named):",
        f"    if str(path).endswith('tokens.json') and os.path.exists({str(failing)!r}): raise OSError({damage}, 'No')",
        "    return real(path, *rest, **named)",
        "builtins.open = failing",
    )
    server = listen("mcp", "--http", command=gitmem_after(*failing_open) if isinstance(damage, int) else None)
    session, sound = Session(server, secret), file.read_bytes()
    failing.touch() if isinstance(damage, int) else write_file(file, damage, tmp_path)

    assert session.ask("ping")[0] == Session(server, "wrong").opening[0] == 503
    eventually(lambda: "the tokens cannot be read" in server.stderr)
    failing.unlink() if isinstance(damage, int) else write_file(file, sound, tmp_path)
    assert session.ask("ping")[0] == 200


def test_a_scope_that_pauses_gets_its_index_back_while_another_is_busy(store, serve):
    server = serve()
    server.call("create_entities", entities=[entity("Alice")], scope="quiet")
    waiting = [server.start_call("create_entities", entities=[entity("Bob")], scope="quiet")]

    def has_settled():
        while len(waiting) < 20:
            waiting.append(server.start_call("create_entities", entities=[entity(f"E{next(numbers)}")]))
        for _ in range(5):
            server.reply(waiting.pop(0))
        return not (store.repo.git_dir / "worktrees/quiet/index.lock").exists()

    numbers = iter(range(10**6))
    eventually(has_settled)
    for call in waiting:
        server.reply(call)
    assert git(store.root / "quiet", "status", "--porcelain") == ""


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_sdks_client_shows_why_it_was_turned_away_and_goes_on(store, listen, tmp_path, mode):
    secret, file = token("ana"), store.repo.state_folder / "tokens.json"
    server, sound = listen("mcp", "--http"), file.read_bytes()

    async def converse():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {secret}"}) as http,
            Client(streamable_http_client(server.url, http_client=http), mode=mode) as client,
        ):
            write_file(file, b"{", tmp_path)
            with pytest.raises(MCPError, match="Try again"):
                await client.call_tool("read_graph", {})
            write_file(file, sound, tmp_path)
            return await client.call_tool("read_graph", {})

    assert not asyncio.run(converse()).is_error

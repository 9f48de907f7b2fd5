"""The ways in which a client may open a connection on standard input."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS, KNOWN_PROTOCOL_VERSIONS
from support import GITMEM, gitmem_after, run

pytestmark = pytest.mark.slow

CURRENT, HANDSHAKE = "2026-07-28", "2025-11-25"


def envelope(name="a-client", revision=CURRENT):
    fields = {"protocolVersion": revision, "clientCapabilities": {}, "clientInfo": {"name": name, "version": "1"}}
    return {"_meta": {f"io.modelcontextprotocol/{key}": value for key, value in fields.items()}}


def handshake(name="a-client", revision=HANDSHAKE):
    return {"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": name, "version": "1"}}


def as_lines(messages):
    fields = ("method", "params", "id")
    return "".join(json.dumps({"jsonrpc": "2.0"} | dict(zip(fields, one, strict=False))) + "\n" for one in messages)


def by_id(lines):
    answered = {reply["id"]: reply.get("result", reply) for reply in map(json.loads, lines)}
    assert len(answered) == len(lines), "a request was answered twice"
    return answered


def replies(*messages, command=GITMEM, flags=()):
    """Write all the messages at once, as a slow server finds them. Return the replies by their ids."""
    words, text = [*command, "mcp", *flags], as_lines(messages)
    done = subprocess.run(words, input=text, capture_output=True, encoding="utf-8", check=True, timeout=120)
    assert "Traceback" not in done.stderr
    return by_id(done.stdout.splitlines())


PROBES = {
    "one": [("server/discover", envelope(), "probe")],
    "cancelled": [("server/discover", envelope(), "probe"), ("notifications/cancelled", {"requestId": "probe"})],
    "after refused ones": [
        ("server/discover", {}, "bare"),
        ("server/discover", envelope(revision="2099-01-01"), "too new"),
        ("server/discover", envelope(), "probe"),
    ],
}
READ = {"name": "read_graph", "arguments": {}}
SEQUELS = {
    "handshake": [("initialize", handshake(), 1), ("notifications/initialized", {}), ("tools/call", READ, "call")],
    "current": [("tools/call", READ | envelope(), "call")],
}


@pytest.mark.parametrize("sequel", SEQUELS)
@pytest.mark.parametrize("probes", PROBES)
def test_asking_what_the_server_speaks_leaves_the_client_free_to_choose(probes, sequel):
    messages = [*PROBES[probes], *SEQUELS[sequel]]
    answered = replies(*messages)

    assert set(answered) == {message[2] for message in messages if message[2:]}
    assert CURRENT in answered["probe"]["supportedVersions"]
    assert answered["call"]["structuredContent"]["entities"] == []


@pytest.mark.parametrize(("method", "opening"), [("initialize", handshake), ("server/discover", envelope)])
def test_only_codex_gets_the_instructions_cut_to_their_opening_sentences(method, opening):
    whole, cut = (replies((method, opening(name), 1))[1]["instructions"] for name in ("other", "codex-mcp-client"))

    assert len(cut) <= 250 < len(whole)
    assert whole.startswith(f"{cut} ")
    assert cut.endswith(".")
    assert "save_memory" in cut


SDK_ALONE = gitmem_after("from gitmem.server.opening import Opening", "Opening.answer = lambda *_: None")
SDK_NEVER_LOADS = gitmem_after(
    "import sys, time",
    "sys.addaudithook(lambda event, given: event == 'import' and given[0].split('.')[0] == 'mcp' and time.sleep(600))",
)
SERVERS = {
    "bare": ([], "a-client", ["tools/list", "prompts/list", "resources/list"]),
    "for a coding client": (["--default-tools", "facts", "--allow-scope", "ça"], "codex-mcp-client", ["tools/list"]),
    "with notes": (["--tools", "all"], "a-client", ["prompts/list", "tools/list"]),
    "read-only": (["--read-only"], "a-client", ["tools/list", "resources/list"]),
}


@pytest.mark.parametrize("server", SERVERS)
@pytest.mark.parametrize("revision", KNOWN_PROTOCOL_VERSIONS)
def test_the_opening_is_answered_before_the_sdk_has_loaded_and_just_as_by_the_sdk(revision, server, tmp_path):
    flags, client, lists = SERVERS[server]
    run("remote", "add", "origin", tmp_path / "remote.git", "--all")
    if revision in HANDSHAKE_PROTOCOL_VERSIONS:
        first, params = [("initialize", handshake(client, revision), 0), ("notifications/initialized", {})], {}
    else:
        first = [("server/discover", params := envelope(client, revision), 0)]
    messages = [*first, *((method, params, method) for method in lists)]

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([*SDK_NEVER_LOADS, "mcp", *flags], **pipes) as process:
        try:
            print(as_lines(messages), end="", file=process.stdin, flush=True)
            early = by_id([process.stdout.readline() for _ in range(1 + len(lists))])
        finally:
            process.kill()

    assert early == replies(*messages, command=SDK_ALONE, flags=flags)


ODD_OPENINGS = {
    "a list first": [("tools/list", {}, 1), ("initialize", handshake(), 2), ("tools/list", {}, 3)],
    "an unknown revision": [("initialize", handshake(revision="2099-01-01"), 1), ("tools/list", {}, 2)],
    "no name": [("initialize", handshake() | {"clientInfo": {}}, 1), ("tools/list", {}, 2)],
    "a wrong capability": [("initialize", handshake() | {"capabilities": {"roots": 5}}, 1), ("tools/list", {}, 2)],
    **{
        f"{field} {json.dumps(value)[:40]}": [("initialize", handshake() | {field: value}, 1), ("tools/list", {}, 2)]
        for field, value in [
            ("capabilities", {"experimental": {"a": True}}),
            ("capabilities", {"roots": {"listChanged": {}}}),
            ("capabilities", {"tasks": {"requests": {"sampling": 5}}}),
            ("capabilities", {"extensions": {"deep": json.loads('{"a":' * 300 + "{}" + "}" * 300)}}),
            ("clientInfo", {"name": "a", "version": "1", "title": 5}),
            ("clientInfo", {"name": "a", "version": "1", "icons": "none"}),
            ("clientInfo", {"name": "half a pair: \ud83d", "version": "1"}),
        ]
    },
    "two handshakes": [("initialize", handshake(), 1), ("initialize", handshake("other"), 2), ("tools/list", {}, 3)],
    "a cursor": [("initialize", handshake(), 1), ("tools/list", {"cursor": "x"}, 2), ("tools/list", {"_meta": 5}, 3)],
    "an envelope after a handshake": [("initialize", handshake(), 1), ("tools/list", envelope(), 2)],
    "a handshake after an envelope": [("tools/list", envelope(), 1), ("initialize", handshake(), 2)],
    "no envelope after one": [("tools/list", envelope(), 1), ("tools/list", {}, 2)],
    "a late probe": [("initialize", handshake(), 1), ("server/discover", envelope(), 2), ("tools/list", {}, 3)],
    "a call among lists": [("initialize", handshake(), 1), ("tools/call", READ, "ü"), ("tools/list", {}, "é")],
}


@pytest.mark.parametrize("opening", ODD_OPENINGS)
def test_any_other_opening_gets_the_sdks_answers_too(opening):
    assert replies(*ODD_OPENINGS[opening]) == replies(*ODD_OPENINGS[opening], command=SDK_ALONE)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a pipe be made as small as on Windows")
def test_a_client_may_write_all_it_has_before_it_reads():
    import fcntl

    large = {"name": "search_nodes", "arguments": {"query": "x " * 20_000}}
    messages = [("initialize", handshake(), 1), ("tools/list", {}, 2), ("tools/list", {}, 3), ("tools/call", large, 4)]
    with subprocess.Popen([*GITMEM, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        for pipe in (process.stdin, process.stdout):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
        watchdog = threading.Timer(60, process.kill)
        watchdog.start()
        try:
            print(as_lines(messages), end="", file=process.stdin, flush=True)
            assert list(by_id([process.stdout.readline() for _ in messages])) == [1, 2, 3, 4]
        finally:
            watchdog.cancel()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGINT"])
def test_a_server_that_is_ended_right_after_the_handshake_still_takes_over_its_former_memory(ending, tmp_path):
    former = tmp_path / "memory.jsonl"
    former.write_text('{"type":"entity","name":"Alice","entityType":"person","observations":["Likes tea"]}\n')
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([*GITMEM, "mcp"], env=os.environ | {"MEMORY_FILE_PATH": str(former)}, **pipes) as process:
        print(as_lines([("initialize", handshake(), 1)]), end="", file=process.stdin, flush=True)
        process.stdout.readline()
        process.send_signal(getattr(signal, ending))

        assert process.wait(60) == 0
    assert "Likes tea" in run("show", "Alice").stdout

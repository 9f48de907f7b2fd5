"""The ways in which a client may open a connection on standard input."""

import json
import subprocess

import pytest
from support import GITMEM

pytestmark = pytest.mark.slow

CURRENT, HANDSHAKE = "2026-07-28", "2025-11-25"


def envelope(name="a-client", revision=CURRENT):
    fields = {"protocolVersion": revision, "clientCapabilities": {}, "clientInfo": {"name": name, "version": "1"}}
    return {"_meta": {f"io.modelcontextprotocol/{key}": value for key, value in fields.items()}}


def handshake(name="a-client"):
    return {"protocolVersion": HANDSHAKE, "capabilities": {}, "clientInfo": {"name": name, "version": "1"}}


def replies(*messages):
    """Write all the messages at once, as a slow server finds them. Return the replies by their ids."""
    fields = ("method", "params", "id")
    text = "".join(json.dumps({"jsonrpc": "2.0"} | dict(zip(fields, one, strict=False))) + "\n" for one in messages)
    done = subprocess.run([*GITMEM, "mcp"], input=text, capture_output=True, text=True, check=True, timeout=120)
    assert "Traceback" not in done.stderr
    return {reply["id"]: reply.get("result", reply) for reply in map(json.loads, done.stdout.splitlines())}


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

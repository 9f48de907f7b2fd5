"""The benchmark's data, and the plain clients that drive the servers."""

import compileall
import http.client
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parents[2]
GITMEM = [Path(sys.executable).with_name("gitmem")]

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
_FUNCTION_WORDS = "the a of to in and is for with on was at".split()
_VOCABULARY = 50_000


class Text:
    """Sentences whose words follow Zipf's law, as a language's do. A third are English function words."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        words = random.Random(0).sample(list(itertools.product(_SYLLABLES, repeat=3)), _VOCABULARY)
        self._words = ["".join(word) + "k" for word in words]
        self._weights = list(itertools.accumulate(1 / (rank + 10) for rank in range(_VOCABULARY)))

    def sentence(self):
        words = self.chance.choices(self._words, cum_weights=self._weights, k=6)
        words += self.chance.choices(_FUNCTION_WORDS, k=3)
        self.chance.shuffle(words)
        return " ".join(words).capitalize()

    def entity(self, name):
        return {"name": name, "entityType": "person", "observations": [self.sentence() for _ in range(5)]}


def name_of(number):
    return f"Person {number:06}"


def write_graph(path, size):
    """As the official server keeps it. Returns every observation."""
    text, observations = Text(size), []
    with open(path, "w", encoding="utf-8") as file:
        for number in range(size):
            entity = text.entity(name_of(number))
            observations += entity["observations"]
            print(json.dumps({"type": "entity"} | entity), file=file)
        for number in range(size):
            ends = {"from": name_of(number), "to": name_of(text.chance.randrange(size))}
            print(json.dumps({"type": "relation"} | ends | {"relationType": "knows"}), file=file)
    return observations


class Timing(NamedTuple):
    """In milliseconds."""

    median: float
    mean: float
    p95: float

    @classmethod
    def of(cls, seconds):
        ordered = sorted(seconds)
        p95 = ordered[min(int(0.95 * len(ordered)), len(ordered) - 1)]
        return cls(1000 * statistics.median(ordered), 1000 * statistics.mean(ordered), 1000 * p95)


class Client:
    """Times a call from writing the request until the whole reply has been read, before it is parsed."""

    def __init__(self, command, **environment):
        self.started = time.perf_counter()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(list(map(str, command)), env=os.environ | environment, **pipes)
        self.pid, self._ids = self._process.pid, itertools.count()
        self.request(
            "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "bench", "version": "1"}
        )
        self._send({"method": "notifications/initialized"})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def request(self, method, **params):
        start = time.perf_counter()
        self._send({"id": next(self._ids), "method": method, "params": params})
        while True:
            line = self._process.stdout.readline()
            self.seconds = time.perf_counter() - start
            if "id" in (reply := json.loads(line)):
                return reply["result"]

    def call(self, tool, arguments):
        result = self.request("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return result["structuredContent"]

    def peak_megabytes(self):
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def _send(self, message):
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self._process.stdin.flush()


class HttpClient:
    """The same over HTTP, with a session as in the handshake revisions, or else in the current revision."""

    def __init__(self, url, token, has_session=False):
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._headers["Accept"] = "application/json, text/event-stream"
        self._ids, self._meta, me = itertools.count(), {}, {"name": "bench", "version": "1"}
        if has_session:
            greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": me}
            reply, _ = self._post({"id": next(self._ids), "method": "initialize", "params": greeting})
            self._headers |= {"Mcp-Session-Id": reply.headers["Mcp-Session-Id"], "MCP-Protocol-Version": "2025-06-18"}
            self._post({"method": "notifications/initialized"})
        else:
            self._headers |= {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call"}
            envelope = {"protocolVersion": "2026-07-28", "clientCapabilities": {}, "clientInfo": me}
            self._meta = {"_meta": {f"io.modelcontextprotocol/{key}": value for key, value in envelope.items()}}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._connection.close()

    def call(self, tool, arguments):
        start, self._headers["Mcp-Name"] = time.perf_counter(), tool
        params = {"name": tool, "arguments": arguments} | self._meta
        reply, body = self._post({"id": next(self._ids), "method": "tools/call", "params": params})
        self.seconds = time.perf_counter() - start
        assert reply.status == 200, body
        result = json.loads(body)["result"]
        assert not result.get("isError"), result
        return result["structuredContent"]

    def _post(self, message):
        self._connection.request("POST", "/mcp", json.dumps({"jsonrpc": "2.0"} | message).encode(), self._headers)
        reply = self._connection.getresponse()
        return reply, reply.read()


class TeamServer:
    """`gitmem mcp --http` on a free port of loopback."""

    def __init__(self, store, *flags):
        command = [*GITMEM, "mcp", "--http", "--port", "0", "--dir", store, *flags]
        self.process = subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True)
        self.url = next(line for line in self.process.stderr if "serving" in line).split()[-1]
        self.log = []
        threading.Thread(target=self.log.extend, args=[self.process.stderr], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.process.terminate()
        self.process.wait()


def gitmem(store, *arguments):
    done = subprocess.run([*GITMEM, "--dir", store, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@contextmanager
def scratch_folder():
    """A home for one run. It is beside the checkout, as the system's may be in memory, where a sync costs nothing."""
    with tempfile.TemporaryDirectory(dir=ROOT / ".venv") as scratch:
        os.environ.update(HOME=scratch, GITMEM_SCOPE="main")  # and not the scope of this checkout
        compileall.compile_dir(ROOT / "gitmem", quiet=1)  # as an install does
        yield Path(scratch)


def table(*rows):
    def cell(value):
        return (
            f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
            if isinstance(value, float)
            else f"{value:,}"
            if isinstance(value, int)
            else value
        )

    lines = [" | ".join(map(cell, row)) for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])]
    print("".join(f"| {line} |\n" for line in lines), flush=True)

"""Many HTTP clients that write at once, each with its own token. Nothing that is acknowledged may be lost.

python tests/benchmarks/team.py [CLIENTS [SECONDS]]
"""

import asyncio
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from workload import Timing

from gitmem import Store
from gitmem.store import store, tokens

ENTITIES = 100


async def write(url, token, number, until):
    """Half of the clients speak the handshake revision, and half the current one. All write to the same entities."""
    done, failures = {}, 0
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), mode="legacy" if number % 2 else "auto") as client,
    ):
        while (start := time.monotonic()) < until:
            item = {"entityName": f"Entity {len(done) % ENTITIES}", "contents": [text := f"{number}-{start}"]}
            if (await client.call_tool("add_observations", {"observations": [item]})).is_error:
                failures += 1
            else:
                done[text] = time.monotonic() - start
    return done, failures


async def main(folder, clients=32, seconds=60):
    with Store(folder) as public, public.scope().transaction() as scope:
        for number in range(ENTITIES):
            scope.create(f"Entity {number}", "thing")
    with store.Store(folder) as inner:
        secrets = [tokens.create(inner, f"client {number}", ["main"], False) for number in range(clients)]
    command = [sys.executable, "-m", "gitmem", "mcp", "--http", "--port", "0", "--dir", folder]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        url, until = server.stderr.readline().split()[-1], time.monotonic() + seconds
        results = await asyncio.gather(*(write(url, secret, number, until) for number, secret in enumerate(secrets)))
        server.terminate()
    times = {text: took for done, _ in results for text, took in done.items()}
    with Store(folder) as public:
        lost = times.keys() - {text for entity in public.scope().entities() for text in entity.observations}
    failures, checked = sum(failed for _, failed in results), subprocess.run(["git", "-C", folder, "fsck", "--strict"])
    median, _, p95 = Timing.of(times.values())
    print(f"{clients} clients for {seconds} s: {len(times):,} writes, {len(lost)} lost, {failures} failed")
    print(f"median {median:.0f} ms, p95 {p95:.0f} ms, fsck {checked.returncode}")
    return bool(lost or failures or checked.returncode)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=Path(__file__).parents[2] / ".venv") as scratch:
        sys.exit(asyncio.run(main(Path(scratch, "store"), *map(int, sys.argv[1:]))))

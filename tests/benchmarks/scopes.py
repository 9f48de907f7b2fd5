"""A server, `sync` and `doctor` on many scopes, with the 256 descriptors that macOS allows. Linux only.

python tests/benchmarks/scopes.py [SCOPES]
"""

import os
import resource
import subprocess
import sys
import time

from workload import GITMEM, Client, Text, gitmem, scratch_folder, table

DESCRIPTORS = 256


def main(scratch, count=1000):
    resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))
    store, copy, host = scratch / "store", scratch / "copy", scratch / "host.git"
    names, text, rows = [f"project-{number}" for number in range(count)], Text("scopes"), []

    def timed(name, work):
        start = time.perf_counter()
        work()
        rows.append([name, time.perf_counter() - start])

    def serve():
        with Client([*GITMEM, "mcp", "--dir", store]) as client:
            for name in names:
                client.call("create_entities", {"entities": [text.entity(name)], "scope": name})
            for name in names:
                assert client.call("read_graph", {"scope": name})["entities"][0]["name"] == name
            print(f"The server has {len(os.listdir(f'/proc/{client.pid}/fd'))} descriptors open.\n")

    timed("A server creates each, reads each and exits", serve)
    subprocess.run(["git", "init", "--quiet", "--bare", host], check=True)
    gitmem(store, "remote", "add", "origin", host, "--all")
    timed("The first `sync`", lambda: gitmem(store, "sync"))
    timed("A `sync` with nothing to do", lambda: gitmem(store, "sync"))
    timed("`clone --all`", lambda: gitmem(copy, "clone", host, "--all"))
    timed("`doctor`", lambda: gitmem(copy, "doctor"))
    assert names[-1] in gitmem(copy, "show", names[-1], "--scope", names[-1])
    table([f"{count:,} scopes", "Seconds"], *rows)


if __name__ == "__main__":
    with scratch_folder() as folder:
        main(folder, *map(int, sys.argv[1:]))

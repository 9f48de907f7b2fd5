"""Many HTTP clients that write at once, each with its own token, against one client over stdio.

python tests/benchmarks/team.py [CLIENTS [SECONDS]]
"""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from workload import (
    GITMEM,
    Client,
    HttpClient,
    TeamServer,
    Text,
    Timing,
    gitmem,
    name_of,
    scratch_folder,
    table,
    write_graph,
)

from gitmem import Store
from gitmem.store import store, tokens

ENTITIES = 100
TURNS = 4
BETWEEN_READS = 0.1  # seconds


def write(client, text, until):
    """Returns how long each text took. All clients write to the same entities."""
    done = {}
    while time.monotonic() < until:
        item = {"entityName": name_of(text.chance.randrange(ENTITIES)), "contents": [said := text.sentence()]}
        client.call("add_observations", {"observations": [item]})
        done[said] = client.seconds
    return done


def read(client, until):
    times = []
    while time.monotonic() < until:
        client.call("open_nodes", {"names": [name_of(len(times) % ENTITIES)]})
        times.append(client.seconds)
        time.sleep(BETWEEN_READS)
    return times


def together(url, secrets, texts, until, reads=None):
    """Half of the writers speak the handshake revision, and half the current one. One more client adds to `reads`."""
    reader, *writers = [HttpClient(url, secret, number % 2) for number, secret in enumerate(secrets)]
    with ThreadPoolExecutor(len(secrets)) as threads:
        writes = threads.map(lambda client, text: write(client, text, until), writers, texts)
        if reads is not None:
            reads += read(reader, until)
        return {text: took for done in writes for text, took in done.items()}


def main(scratch, clients=32, seconds=90):
    alone, team = scratch / "alone", scratch / "team"
    write_graph(graph := scratch / "graph.jsonl", ENTITIES)
    for folder in (alone, team):
        gitmem(folder, "import", graph)
    with store.Store(team) as inner:
        secrets = [tokens.create(inner, f"client {number}", ["main"], False) for number in range(clients + 1)]
    own, *texts = [Text(number) for number in range(clients + 1)]
    written, spent, reads = [{}, {}, {}], [0, 0, 0], []
    with Client([*GITMEM, "mcp", "--dir", alone]) as client, TeamServer(team) as server:
        loads = {
            "One writer over stdio": lambda until: write(client, own, until),
            f"{clients} writers over HTTP": lambda until: together(server.url, secrets, texts, until),
            "The same, beside a reader": lambda until: together(server.url, secrets, texts, until, reads),
        }
        # In turns, so that a change in the machine's load falls on all alike.
        for number, load in [*enumerate(loads.values())] * TURNS:
            start = time.monotonic()
            written[number] |= load(start + seconds / TURNS / len(loads))
            spent[number] += time.monotonic() - start
    with Store(team) as public:
        held = {text for entity in public.scope().entities() for text in entity.observations}
    lost = (written[1].keys() | written[2].keys()) - held
    times = zip([*loads, "That reader"], [*(one.values() for one in written), reads], [*spent, spent[2]], strict=True)
    rows = [[name, len(calls), len(calls) / total, *Timing.of(calls)[1:]] for name, calls, total in times]
    table(["Clients", "Calls", "A second", "Mean ms", "p95"], *rows)
    checked = subprocess.run(["git", "-C", team, "fsck", "--strict", "--no-progress"])
    print(f"HTTP to stdio: {rows[1][2] / rows[0][2]:.2f}. A read's p95 to a write: {rows[3][4] / rows[2][3]:.3f}.")
    print(f"{len(lost)} writes lost, fsck {checked.returncode}", *server.log, sep="\n")
    return bool(lost or checked.returncode)


if __name__ == "__main__":
    with scratch_folder() as folder:
        sys.exit(main(folder, *map(int, sys.argv[1:])))
